package librnnt

// #include <rnnt_ngram.h>
// extern int64_t librnntGoRead(void* context, void* buffer, int64_t capacity);
import "C"

import (
	"fmt"
	"io"
	"runtime/cgo"
	"strings"
	"unsafe"
)

// NgramModel is a word n-gram model, from ARPA text or one of KenLM's binary files. Goroutines may share one.
// Close it when done.
type NgramModel struct {
	handle handle[*C.rnnt_ngram_model]
	info   C.rnnt_ngram_info
}

// Boundaries says whether a text follows <s>, and whether </s> follows it.
type Boundaries int32

const (
	SentenceStart Boundaries = C.RNNT_SENTENCE_START
	SentenceEnd   Boundaries = C.RNNT_SENTENCE_END
)

// LoadNgramModel recognises the format by the content. A binary file is mapped, so it must not change while the
// model or a scorer of it lives.
func LoadNgramModel(path string) (*NgramModel, error) {
	c := &call{}
	c.require(!strings.Contains(path, "\x00"), "the path holds a zero byte")
	var raw *C.rnnt_ngram_model
	c.run(func() C.rnnt_status { return C.rnnt_ngram_model_load(chars([]byte(path+"\x00")), &raw) })
	if cause, failed := c.err.(*Error); failed {
		cause.Message = fmt.Sprintf("%q: %s", path, cause.Message)
	}
	return ownModel(c, raw)
}

// ReadNgramModel copies a model from any reader, such as one that decompresses. It wraps the reader's error.
func ReadNgramModel(reader io.Reader) (*NgramModel, error) {
	c, from := &call{}, &source{reader: reader}
	c.require(reader != nil, "the reader is nil")
	context := cgo.NewHandle(from)
	defer context.Delete()
	var raw *C.rnnt_ngram_model
	c.run(func() C.rnnt_status {
		return C.rnnt_ngram_model_read(C.rnnt_read_function(C.librnntGoRead), unsafe.Pointer(&context), &raw)
	})
	from.failure.report(c, "the model's reader")
	return ownModel(c, raw)
}

func ownModel(c *call, raw *C.rnnt_ngram_model) (*NgramModel, error) {
	info := C.rnnt_ngram_info{struct_size: C.sizeof_rnnt_ngram_info}
	c.run(func() C.rnnt_status { return C.rnnt_ngram_model_get_info(raw, &info) })
	if c.err != nil {
		C.rnnt_ngram_model_destroy(raw)
		return nil, c.err
	}
	return &NgramModel{own(raw, func(raw *C.rnnt_ngram_model) { C.rnnt_ngram_model_destroy(raw) }), info}, nil
}

// Order is the length of the longest n-grams.
func (m *NgramModel) Order() int { return int(m.info.order) }

// WordCount includes <s>, </s> and <unk>.
func (m *NgramModel) WordCount() int { return int(m.info.words) }

// EntryCount is the number of n-grams of all orders.
func (m *NgramModel) EntryCount() int { return int(m.info.entries) }

// Words is empty if the file has no spellings.
func (m *NgramModel) Words() ([]string, error) {
	c := &call{}
	raw, release := m.handle.borrow(c, "model")
	defer release()
	bytes := zeros[byte](c, int(m.info.word_bytes))
	c.run(func() C.rnnt_status { return C.rnnt_ngram_model_get_words(raw, chars(bytes), m.info.word_bytes) })
	if c.err != nil || len(bytes) == 0 {
		return nil, c.err
	}
	return strings.Split(string(bytes[:len(bytes)-1]), "\n"), nil
}

// NgramScore is what a model makes of a text.
type NgramScore struct {
	LogProbability float64 // a natural logarithm
	UnknownWords   int     // how many were scored as <unk>
}

// Score scores the words of text, which spaces, tabs and line ends separate.
func (m *NgramModel) Score(text string, boundaries Boundaries) (NgramScore, error) {
	c := &call{}
	raw, release := m.handle.borrow(c, "model")
	defer release()
	var score C.double
	var unknown C.int64_t
	c.run(func() C.rnnt_status {
		return C.rnnt_ngram_model_score(raw, chars([]byte(text)), C.int64_t(len(text)), C.int32_t(boundaries), &score, &unknown)
	})
	return NgramScore{float64(score), int(unknown)}, c.err
}

// Close frees the model. Scorers made with it keep working, and closing again does nothing.
func (m *NgramModel) Close() { m.handle.close() }

// source turns the rules of io.Reader into those of rnnt_read_function.
type source struct {
	reader  io.Reader
	ended   bool
	failure failure
}

func (s *source) read(buffer []byte) (int, error) {
	// As many empty reads as bufio allows.
	for tries := 0; !s.ended; tries++ {
		if tries == 100 {
			return 0, io.ErrNoProgress
		}
		count, err := s.reader.Read(buffer)
		if s.ended = err == io.EOF; err != nil && !s.ended {
			return 0, err
		}
		if count != 0 {
			return count, nil
		}
	}
	return 0, nil
}

//export librnntGoRead
func librnntGoRead(context, buffer unsafe.Pointer, capacity C.int64_t) C.int64_t {
	from, count := (*cgo.Handle)(context).Value().(*source), 0
	ok := from.failure.catch(func() (err error) {
		count, err = from.read(unsafe.Slice((*byte)(buffer), capacity))
		return err
	})
	if !ok {
		return -1
	}
	return C.int64_t(count)
}
