package librnnt

// #include <rnnt_transducer.h>
// extern int32_t librnntGoAdvance(void*, int32_t, int32_t*, void*, void*, float*);
import "C"

import "unsafe"

// Predictor is a predictor that is neither an LSTM nor stateless.
type Predictor struct {
	// StateWidth is how many numbers the state of a text has. The search copies and drops states freely.
	StateWidth int
	// Advance takes one step for each of several texts. It runs on each goroutine that decodes, with denormals
	// flushed to zero, and must not use the stream that called it. Its error or panic ends the search, and
	// reaches the caller.
	Advance func(PredictorSteps) error
}

// PredictorSteps has a row for each text in each array. They are the library's: do not keep them after Advance.
type PredictorSteps struct {
	Tokens             []int32 // the first step of an utterance has the token -1, and a state of zeros
	States, NextStates []float32
	Outputs            []float32 // rows of the model's PredictorWidth, which must all be written
}

func (p *Predictor) raw(c *call) *C.rnnt_predictor {
	if p == nil {
		return nil
	}
	c.require(0 <= p.StateWidth && p.StateWidth <= 1<<22, "StateWidth is %d; it must be in [0, 2^22]", p.StateWidth)
	c.require(p.Advance != nil, "Advance is nil")
	return &C.rnnt_predictor{struct_size: C.sizeof_rnnt_predictor, state_bytes: C.int32_t(4 * p.StateWidth),
		advance: (*[0]byte)(C.librnntGoAdvance)}
}

// modelPredictor is a Predictor that belongs to a model.
type modelPredictor struct {
	Predictor
	outputWidth int
}

// prediction is one call's use of a predictor.
type prediction struct {
	*modelPredictor
	failure failure
}

//export librnntGoAdvance
func librnntGoAdvance(_ unsafe.Pointer, count C.int32_t, tokens *C.int32_t, states, nextStates unsafe.Pointer, outputs *C.float) C.int32_t {
	p, rows := currentThreadContext().prediction, int(count)
	return flag(!p.failure.catch(func() error {
		return p.Advance(PredictorSteps{
			Tokens:     unsafe.Slice((*int32)(tokens), rows),
			States:     unsafe.Slice((*float32)(states), rows*p.StateWidth),
			NextStates: unsafe.Slice((*float32)(nextStates), rows*p.StateWidth),
			Outputs:    unsafe.Slice((*float32)(outputs), rows*p.outputWidth),
		})
	}))
}
