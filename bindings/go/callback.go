package librnnt

import (
	"fmt"
	"sync"
)

// failure carries the first error or panic of a call's callbacks past the library, through which neither may unwind.
type failure struct {
	mutex    sync.Mutex
	failed   bool
	err      error
	panicked any
}

// catch reports whether callback succeeded.
func (f *failure) catch(callback func() error) (ok bool) {
	var err error
	defer func() {
		if ok {
			return
		}
		panicked := recover()
		f.mutex.Lock()
		defer f.mutex.Unlock()
		if !f.failed {
			f.failed, f.err, f.panicked = true, err, panicked
		}
	}()
	err = callback()
	return err == nil
}

// report makes the failure that of the call which ran the callbacks of name. A panic goes on from here.
func (f *failure) report(c *call, name string) {
	f.mutex.Lock()
	defer f.mutex.Unlock()
	if !f.failed {
		return
	}
	if f.failed = false; f.err == nil {
		panic(f.panicked)
	}
	c.err = fmt.Errorf("%s failed: %w", name, f.err)
}
