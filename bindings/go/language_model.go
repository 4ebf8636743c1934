package librnnt

// #include <rnnt_decode.h>
// extern int32_t librnntGoModelStart(uintptr_t, void*);
// extern int32_t librnntGoModelAdvance(uintptr_t, void*, int32_t, void*, double*);
// extern int32_t librnntGoModelFinish(uintptr_t, void*, double*);
import "C"

import (
	"math"
	"runtime/cgo"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"unsafe"
)

// LanguageModel scores a text token by token. What it remembers of a text is a state of int32 numbers, which the
// search copies and drops freely. A state is the library's memory: do not keep it after the method returns.
//
// Scores are natural logarithms, and are added as given, so apply any weight here. -Inf forbids a text. The same
// question must always get the same answer. An error or a panic ends the search, and reaches its caller.
//
// Methods may run on the library's threads, with denormals flushed to zero. They must not end their goroutine, or use
// the stream or scorer that called them. A search, a stream, or a scorer with all that is made from it, calls one
// method at a time, unless the model is a ConcurrentLanguageModel.
type LanguageModel interface {
	// StateWidth is how many numbers a state has, at most 16384.
	StateWidth() int
	// MaxScore is at least 0. A higher score from Advance is an error, so the search need not ask about tokens that
	// could not enter the beam. 0 suits log-probabilities, and +Inf promises nothing.
	MaxScore() float64
	// Start turns zeros into the state of the empty text.
	Start(state []int32) error
	// Advance turns state into the state after token, and returns the score of token.
	Advance(state []int32, token int32) (float64, error)
	// Finish returns the score of ending the text here. It must not change state.
	Finish(state []int32) (float64, error)
}

// ConcurrentLanguageModel is a LanguageModel that several goroutines may call at once, so the threads of a batch do
// not wait for each other.
type ConcurrentLanguageModel interface {
	LanguageModel
	// SafeForConcurrentUse is only a mark, and is never called.
	SafeForConcurrentUse()
}

// sharedModel keeps a LanguageModel within the library's reach for as long as a scorer or a stream may call it. Nil
// is no model.
type sharedModel struct {
	model      LanguageModel
	stateWidth int
	concurrent bool
	turn       sync.Mutex // held during a callback, unless the model is concurrent
	context    cgo.Handle
	users      atomic.Int64
	failures   filedFailures
}

// shareModel returns a model that the caller releases, and its callbacks.
func shareModel(c *call, model LanguageModel) (*sharedModel, *C.rnnt_language_model) {
	if model == nil {
		return nil, nil
	}
	m := &sharedModel{model: model, stateWidth: model.StateWidth()}
	_, m.concurrent = model.(ConcurrentLanguageModel)
	c.require(0 <= m.stateWidth && m.stateWidth <= 16384, "StateWidth is %d; it must be in [0, 16384]", m.stateWidth)
	table := &C.rnnt_language_model{struct_size: C.sizeof_rnnt_language_model, state_bytes: C.int32_t(4 * m.stateWidth),
		max_score: C.double(model.MaxScore()), start: (*[0]byte)(C.librnntGoModelStart),
		advance: (*[0]byte)(C.librnntGoModelAdvance), finish: (*[0]byte)(C.librnntGoModelFinish)}
	m.context = cgo.NewHandle(m)
	return m.retain(), table
}

func (m *sharedModel) retain() *sharedModel {
	if m != nil {
		m.users.Add(1)
	}
	return m
}

func (m *sharedModel) release() {
	if m != nil && m.users.Add(-1) == 0 {
		m.context.Delete()
	}
}

func (m *sharedModel) state(start unsafe.Pointer) []int32 {
	return unsafe.Slice((*int32)(start), m.stateWidth)
}

// runModel returns 0, or the ticket of the failure.
func runModel(context C.uintptr_t, callback func(*sharedModel) error) C.int32_t {
	m := cgo.Handle(context).Value().(*sharedModel)
	if !m.concurrent {
		m.turn.Lock()
		defer m.turn.Unlock()
	}
	var f failure
	if f.catch(func() error { return callback(m) }) {
		return 0
	}
	return C.int32_t(m.failures.file(f))
}

//export librnntGoModelStart
func librnntGoModelStart(context C.uintptr_t, state unsafe.Pointer) C.int32_t {
	return runModel(context, func(m *sharedModel) error {
		copy(m.state(state), make([]int32, m.stateWidth))
		return m.model.Start(m.state(state))
	})
}

//export librnntGoModelAdvance
func librnntGoModelAdvance(context C.uintptr_t, state unsafe.Pointer, token C.int32_t, next unsafe.Pointer, score *C.double) C.int32_t {
	return runModel(context, func(m *sharedModel) (err error) {
		copy(m.state(next), m.state(state))
		*(*float64)(score), err = m.model.Advance(m.state(next), int32(token))
		return err
	})
}

//export librnntGoModelFinish
func librnntGoModelFinish(context C.uintptr_t, state unsafe.Pointer, score *C.double) C.int32_t {
	return runModel(context, func(m *sharedModel) (err error) {
		*(*float64)(score), err = m.model.Finish(m.state(state))
		return err
	})
}

// filedFailures holds a model's failures until their callers claim them. A callback cannot tell which of the calls
// that share the model it serves, as it may run on the library's threads. So it files its failure under a ticket and
// returns that, and the library quotes it to the right caller.
type filedFailures struct {
	mutex     sync.Mutex
	last      int
	unclaimed map[int]failure
}

// Several threads of a call may fail, and only one ticket is claimed. The rest are dropped beyond this many.
const mostUnclaimed = 4096

func (all *filedFailures) file(f failure) (ticket int) {
	all.mutex.Lock()
	defer all.mutex.Unlock()
	if all.unclaimed == nil {
		all.unclaimed = map[int]failure{}
	}
	all.last = all.last%math.MaxInt32 + 1
	all.unclaimed[all.last] = f
	delete(all.unclaimed, all.last-mostUnclaimed)
	return all.last
}

// claim returns the failure that the library's message quotes, or else the zero value.
func (all *filedFailures) claim(message string) failure {
	callback, quoted, _ := strings.Cut(message, " returned ")
	ticket, err := strconv.Atoi(quoted)
	if err != nil || !strings.HasPrefix(callback, "model.") {
		return failure{}
	}
	all.mutex.Lock()
	defer all.mutex.Unlock()
	defer delete(all.unclaimed, ticket)
	return all.unclaimed[ticket]
}
