package librnnt

// #include <stdint.h>
import "C"

func chars(bytes []byte) *C.char { return (*C.char)(data(bytes)) }

func longs(values []int64) *C.int64_t { return (*C.int64_t)(data(values)) }

// joined gives a list of strings as rnnt_text.h takes it.
func joined(strings []string) (bytes []byte, offsets []C.int64_t) {
	offsets = make([]C.int64_t, len(strings)+1)
	for i, text := range strings {
		bytes = append(bytes, text...)
		offsets[i+1] = C.int64_t(len(bytes))
	}
	return bytes, offsets
}
