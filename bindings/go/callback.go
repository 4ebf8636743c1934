package librnnt

import "fmt"

// failure carries a callback's error or panic past the library, through which neither may unwind. The first
// callback to fail ends the call.
type failure struct {
	failed   bool
	err      error
	panicked any
}

// catch reports whether callback succeeded.
func (f *failure) catch(callback func() error) (ok bool) {
	defer func() {
		if !ok {
			f.failed, f.panicked = true, recover()
		}
	}()
	f.err = callback()
	return f.err == nil
}

// report makes the failure that of the call which ran the callbacks of name. A panic goes on from here.
func (f *failure) report(c *call, name string) {
	if f.err != nil {
		c.err = fmt.Errorf("%s failed: %w", name, f.err)
	} else if f.failed {
		panic(f.panicked)
	}
}
