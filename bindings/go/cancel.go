package librnnt

// #include <rnnt.h>
// extern int32_t librnntGoIsCancelled(void*);
import "C"

import (
	"context"
	"errors"
	"runtime"
	"unsafe"
)

// WithContext runs work, and lets ctx cancel the searches, alignments and loads of n-gram models that work calls on
// this goroutine. Losses always run to their end.
//
// Each such call looks at ctx about every 50 ms, so a shorter call never does. Once ctx is done the call soon fails,
// and a stream must then be reset. If work returns that error, or ctx is done before work begins, WithContext
// returns ctx.Err(). Within another WithContext, either context can cancel.
func WithContext(ctx context.Context, work func() error) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	// The library's check belongs to a thread, which no other goroutine may use meanwhile.
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	scope := currentThreadContext()
	if len(scope.done) == 0 {
		C.rnnt_set_cancel_check(C.rnnt_cancel_check(C.librnntGoIsCancelled), nil)
		defer C.rnnt_set_cancel_check(nil, nil)
	}
	scope.done = append([]<-chan struct{}{ctx.Done()}, scope.done...)
	defer setThreadContext(scope)()
	err := work()
	if failed := (*Error)(nil); errors.As(err, &failed) && failed.Status == C.RNNT_CANCELLED && ctx.Err() != nil {
		return ctx.Err()
	}
	return err
}

//export librnntGoIsCancelled
func librnntGoIsCancelled(unsafe.Pointer) C.int32_t {
	for _, done := range currentThreadContext().done {
		select {
		case <-done:
			return 1
		default:
		}
	}
	return 0
}
