package librnnt

// #include <stdint.h>
// static _Thread_local uintptr_t context;
// static uintptr_t get_context(void) { return context; }
// static void set_context(uintptr_t value) { context = value; }
import "C"

import "runtime/cgo"

// threadContext is what the callbacks on a caller's thread need. A transducer model's own context would not do, as
// calls that share the model must each get their own failures.
type threadContext struct {
	prediction *prediction
	done       []<-chan struct{} // of each WithContext that is running
}

// setThreadContext lets callbacks find value until restore is called. The goroutine must be locked to its thread.
func setThreadContext(value threadContext) (restore func()) {
	outer, inner := C.get_context(), cgo.NewHandle(value)
	C.set_context(C.uintptr_t(inner))
	return func() {
		C.set_context(outer)
		inner.Delete()
	}
}

func currentThreadContext() (value threadContext) {
	if handle := cgo.Handle(C.get_context()); handle != 0 {
		value = handle.Value().(threadContext)
	}
	return value
}
