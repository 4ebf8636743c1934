package librnnt

import "sync"

// handle owns an object of the library that goroutines share. Closing it waits for nobody: the last call that
// uses the object frees it. The zero value is closed.
type handle[Pointer any] struct {
	mutex   sync.Mutex
	raw     Pointer
	destroy func(Pointer)
	open    bool
	users   int // the calls in progress, and the owner while it is open
}

func own[Pointer any](raw Pointer, destroy func(Pointer)) handle[Pointer] {
	return handle[Pointer]{raw: raw, destroy: destroy, open: true, users: 1}
}

// borrow keeps the object alive until release is called. If it is closed, c fails.
func (h *handle[Pointer]) borrow(c *call, name string) (raw Pointer, release func()) {
	h.mutex.Lock()
	defer h.mutex.Unlock()
	if c.require(h.open, "the %s is closed", name); !h.open {
		return raw, func() {}
	}
	h.users++
	return h.raw, h.release
}

func (h *handle[Pointer]) release() {
	h.mutex.Lock()
	defer h.mutex.Unlock()
	if h.users--; h.users == 0 {
		h.destroy(h.raw)
	}
}

func (h *handle[Pointer]) close() {
	h.mutex.Lock()
	wasOpen := h.open
	h.open = false
	h.mutex.Unlock()
	if wasOpen {
		h.release()
	}
}

// absent fails c for a nil argument, in place of borrowing it.
func absent(c *call, name string) (release func()) {
	c.require(false, "the %s is nil", name)
	return func() {}
}
