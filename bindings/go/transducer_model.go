package librnnt

// #include <rnnt_transducer.h>
// #include <stdlib.h>
import "C"

import (
	"fmt"
	"sort"
	"strings"
	"unsafe"
)

// Tensor holds values in C order.
type Tensor[T Element] struct {
	Values  []T
	Extents []int
}

// Whether a transducer's search guards against losing and inventing speech.
const (
	RescueDefault = C.RNNT_RESCUE_DEFAULT // as suits the kind of model
	RescueOn      = C.RNNT_RESCUE_ON
	RescueOff     = C.RNNT_RESCUE_OFF // the textbook search
)

// TransducerDesign is what the weights do not show, and how every search treats them.
type TransducerDesign struct {
	Activation      int32
	StartsFromZeros bool       // the predictor's first step takes zeros, not the blank's embedding
	WeightBits      int32      // 16 or 8 rounds the matrices, which is faster and smaller but can change a result
	Predictor       *Predictor // optional: the weights then hold no embedding, LSTM or convolution
	Rescue          int32
	BlankPenalty    float64 // subtracted from the blank's logit
	Suppress        []int32 // tokens that are never written
}

// TransducerModel is a transducer's predictor and joiner, packed for decoding. Goroutines may share one. Close it
// when done.
type TransducerModel struct {
	handle    handle[*C.rnnt_transducer_model]
	info      C.rnnt_transducer_info
	predictor *modelPredictor
}

// NewTransducerModel copies the weights, whose names and shapes rnnt_transducer.h gives. Options has the blank,
// lattice and durations of the model's loss.
func NewTransducerModel[T Element](weights map[string]Tensor[T], design TransducerDesign, options Options) (*TransducerModel, error) {
	c := newCall[T](Shape{Classes: 1}, options)
	tensors := copyWeights(c, weights)
	defer C.rnnt_weights_destroy(tensors)
	predictor := design.Predictor.raw(c)
	// C may not be given a Go pointer inside a Go struct.
	suppress := (*C.int32_t)(C.malloc(C.size_t(4 * len(design.Suppress))))
	defer C.free(unsafe.Pointer(suppress))
	copy(unsafe.Slice((*int32)(suppress), len(design.Suppress)), design.Suppress)
	rawDesign := &C.rnnt_transducer_design{struct_size: C.sizeof_rnnt_transducer_design, activation: C.int32_t(design.Activation),
		starts_from_zeros: flag(design.StartsFromZeros), weight_bits: C.int32_t(design.WeightBits), rescue: C.int32_t(design.Rescue),
		suppress_count: C.int32_t(len(design.Suppress)), suppress: suppress, blank_penalty: C.double(design.BlankPenalty)}
	var raw *C.rnnt_transducer_model
	info := C.rnnt_transducer_info{struct_size: C.sizeof_rnnt_transducer_info}
	c.run(func() C.rnnt_status {
		return C.rnnt_transducer_model_create(tensors, predictor, nil, rawDesign, c.options, &raw)
	})
	c.run(func() C.rnnt_status { return C.rnnt_transducer_model_get_info(raw, &info) })
	if c.err != nil {
		destroyTransducerModel(raw)
		return nil, c.err
	}
	model := &TransducerModel{handle: own(raw, destroyTransducerModel), info: info}
	if design.Predictor != nil {
		model.predictor = &modelPredictor{*design.Predictor, model.PredictorWidth()}
	}
	return model, nil
}

func destroyTransducerModel(raw *C.rnnt_transducer_model) { C.rnnt_transducer_model_destroy(raw) }

// copyWeights returns tensors that the caller destroys.
func copyWeights[T Element](c *call, weights map[string]Tensor[T]) (raw *C.rnnt_weights) {
	c.run(func() C.rnnt_status { return C.rnnt_weights_create(&raw) })
	var names []string
	for name := range weights {
		names = append(names, name)
	}
	sort.Strings(names) // so that every run reports the same fault
	for _, name := range names {
		tensor := weights[name]
		c.require(!strings.Contains(name, "\x00"), "the name %q holds a zero byte", name)
		c.expect(fmt.Sprintf("the tensor %q", name), len(tensor.Values), tensor.Extents...)
		extents := make([]C.int64_t, len(tensor.Extents))
		for i, extent := range tensor.Extents {
			extents[i] = C.int64_t(extent)
		}
		c.run(func() C.rnnt_status {
			return C.rnnt_weights_set(raw, chars([]byte(name+"\x00")), data(tensor.Values), c.shape.dtype,
				(*C.int64_t)(data(extents)), C.int32_t(len(extents)))
		})
	}
	return raw
}

// borrow also lends the model's predictor to c.
func (m *TransducerModel) borrow(c *call) (raw *C.rnnt_transducer_model, release func()) {
	if m == nil {
		return nil, absent(c, "model")
	}
	c.predictor = m.predictor
	return m.handle.borrow(c, "model")
}

// Tokens is V, which counts the blanks but not TDT's durations.
func (m *TransducerModel) Tokens() int { return int(m.info.tokens) }

// EncoderWidth is E, the numbers in each of the encoder's frames.
func (m *TransducerModel) EncoderWidth() int { return int(m.info.encoder_width) }

// PredictorWidth is H, the numbers that the predictor gives for each text.
func (m *TransducerModel) PredictorWidth() int { return int(m.info.predictor_width) }

// Bytes is the size of the packed weights.
func (m *TransducerModel) Bytes() int64 { return int64(m.info.bytes) }

// Close frees the model. Streams made with it keep working, and closing again does nothing.
func (m *TransducerModel) Close() { m.handle.close() }
