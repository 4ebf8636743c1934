package librnnt

// #include <rnnt_decode.h>
import "C"

import "unsafe"

// Loss is the cost, -log P(labels), and the outcome of each utterance.
type Loss[T Real] struct {
	Costs    []T
	Outcomes []int32
}

func newLoss[T Real](c *call, scales []T, b Batch) Loss[T] {
	optional(c, "scales", scales, b.Shape.Batch)
	return Loss[T]{zeros[T](c, b.Shape.Batch), zeros[int32](c, b.Shape.Batch)}
}

// TransducerLoss takes logits (B, T, U + 1, V), or pruned ones. Gradients and their scales, (B), are optional.
func TransducerLoss[T Real](logits, gradients, scales []T, b Batch, options Options) (Loss[T], error) {
	return TransducerLossView(whole(logits), whole(gradients), scales, b, options)
}

// TransducerLossView is TransducerLoss with strides.
func TransducerLossView[T Real](logits, gradients View[T], scales []T, b Batch, options Options) (Loss[T], error) {
	return runTransducerLoss(logits, gradients, scales, b, options)
}

// TransducerLossHalf is TransducerLossView for the half types.
func TransducerLossHalf[T Half](logits, gradients View[T], scales []float32, b Batch, options Options) (Loss[float32], error) {
	return runTransducerLoss(logits, gradients, scales, b, options)
}

func runTransducerLoss[T Element, Cost Real](logits, gradients View[T], scales []Cost, b Batch, options Options) (Loss[Cost], error) {
	c, extents := transducerCall[T](b, options)
	in := logits.asInput(c, "logits", extents...)
	out := gradients.asGradients(c, in, extents...)
	loss := newLoss(c, scales, b)
	var bytes C.size_t
	c.run(func() C.rnnt_status { return C.get_workspace_size(c.shape, c.options, &bytes) })
	c.runWith(bytes, func(workspace unsafe.Pointer) C.rnnt_status {
		return C.rnnt_transducer_loss(in.first, out, data(scales), ints(b.Labels),
			ints(b.InputLengths), ints(b.LabelLengths), nil, nil, ints(b.BandStarts), ints(b.LabelWindows),
			data(loss.Costs), ints(loss.Outcomes), workspace, bytes, c.shape, c.options)
	})
	return loss, c.err
}

// CTCLoss takes logits (B, T, V). Gradients and their scales, (B), are optional.
func CTCLoss[T Real](logits, gradients, scales []T, b Batch, options Options) (Loss[T], error) {
	return CTCLossView(whole(logits), whole(gradients), scales, b, options)
}

// CTCLossView is CTCLoss with strides.
func CTCLossView[T Real](logits, gradients View[T], scales []T, b Batch, options Options) (Loss[T], error) {
	return runCTCLoss(logits, gradients, scales, b, options)
}

// CTCLossHalf is CTCLossView for the half types.
func CTCLossHalf[T Half](logits, gradients View[T], scales []float32, b Batch, options Options) (Loss[float32], error) {
	return runCTCLoss(logits, gradients, scales, b, options)
}

func runCTCLoss[T Element, Cost Real](logits, gradients View[T], scales []Cost, b Batch, options Options) (Loss[Cost], error) {
	c, extents := ctcCall[T](b, options)
	in := logits.asInput(c, "logits", extents...)
	out := gradients.asGradients(c, in, extents...)
	loss := newLoss(c, scales, b)
	var saved, scratch C.size_t
	c.run(func() C.rnnt_status {
		if out == nil {
			return C.rnnt_ctc_costs_workspace_size(c.shape, c.options, &scratch)
		}
		return C.rnnt_ctc_sizes(c.shape, c.options, &saved, &scratch)
	})
	c.runWith(saved+scratch, func(workspace unsafe.Pointer) C.rnnt_status {
		return C.rnnt_ctc_loss(in.first, out, data(scales), ints(b.Labels), ints(b.InputLengths),
			ints(b.LabelLengths), nil, data(loss.Costs), ints(loss.Outcomes), workspace, saved+scratch, c.shape, c.options)
	})
	return loss, c.err
}

// The joiner's activations.
const (
	Tanh      = C.RNNT_ACTIVATION_TANH
	ReLU      = C.RNNT_ACTIVATION_RELU
	Identity  = C.RNNT_ACTIVATION_IDENTITY
	Sigmoid   = C.RNNT_ACTIVATION_SIGMOID
	GELU      = C.RNNT_ACTIVATION_GELU
	LeakyReLU = C.RNNT_ACTIVATION_LEAKY_RELU
)

// Joiner describes logits as Weight * dropout(activation(Encoder[t] + Predictor[u])) + Bias.
type Joiner struct {
	Width      int
	Activation int32
	Dropout    float64
	Seed       [2]uint32
}

// JoinerArrays are (B, T, Width), (B, U + 1, Width), (V, Width) and, optionally, (V).
type JoinerArrays[T Element] struct{ Encoder, Predictor, Weight, Bias []T }

// JointLoss fuses the joiner and the transducer loss. Gradients, and each array in them, are optional.
// It takes any lattice. Forward computes only the rows that matter in full, and the loss is still exact.
func JointLoss[T Real](j Joiner, in JoinerArrays[T], gradients *JoinerArrays[T], scales []T, b Batch, options Options) (Loss[T], error) {
	return runJoiner(j, in, gradients, scales, b, options, 0)
}

// JointLossEveryRow is JointLoss with every_row: forward computes every row in full, and uses no bounds.
func JointLossEveryRow[T Real](j Joiner, in JoinerArrays[T], gradients *JoinerArrays[T], scales []T, b Batch, options Options) (Loss[T], error) {
	return runJoiner(j, in, gradients, scales, b, options, 1)
}

// JointLossHalf is JointLoss for the half types.
func JointLossHalf[T Half](j Joiner, in JoinerArrays[T], gradients *JoinerArrays[T], scales []float32, b Batch, options Options) (Loss[float32], error) {
	return runJoiner(j, in, gradients, scales, b, options, 0)
}

// JointLossEveryRowHalf is JointLossEveryRow for the half types.
func JointLossEveryRowHalf[T Half](j Joiner, in JoinerArrays[T], gradients *JoinerArrays[T], scales []float32, b Batch, options Options) (Loss[float32], error) {
	return runJoiner(j, in, gradients, scales, b, options, 1)
}

func joinerCall[T Element](j Joiner, in JoinerArrays[T], b Batch, options Options) (*call, *C.rnnt_joiner) {
	s, c := b.Shape, batchCall[T](b, options)
	c.expect("Encoder", len(in.Encoder), s.Batch, s.MaxFrames, j.Width)
	c.expect("Predictor", len(in.Predictor), s.Batch, s.MaxLabels+1, j.Width)
	c.expect("Weight", len(in.Weight), s.Classes, j.Width)
	optional(c, "Bias", in.Bias, s.Classes)
	return c, &C.rnnt_joiner{struct_size: C.sizeof_rnnt_joiner, activation: C.int32_t(j.Activation),
		width: C.int64_t(j.Width), dropout: C.double(j.Dropout)}
}

func runJoiner[T Element, Cost Real](j Joiner, in JoinerArrays[T], gradients *JoinerArrays[T], scales []Cost, b Batch, options Options, everyRow C.int32_t) (Loss[Cost], error) {
	c, joiner := joinerCall(j, in, b, options)
	joiner.every_row = everyRow
	if gradients != nil {
		optional(c, "the gradient of Encoder", gradients.Encoder, len(in.Encoder))
		optional(c, "the gradient of Predictor", gradients.Predictor, len(in.Predictor))
		optional(c, "the gradient of Weight", gradients.Weight, len(in.Weight))
		optional(c, "the gradient of Bias", gradients.Bias, b.Shape.Classes)
	}
	loss, seed := newLoss(c, scales, b), (*C.uint32_t)(data(j.Seed[:]))
	var savedBytes, scratchBytes C.size_t
	c.run(func() C.rnnt_status {
		return C.rnnt_joint_sizes(joiner, c.shape, c.options, &savedBytes, &scratchBytes)
	})
	c.runWith(savedBytes+scratchBytes, func(saved unsafe.Pointer) C.rnnt_status {
		scratch := unsafe.Add(saved, savedBytes)
		status := C.rnnt_joint_forward(data(in.Encoder), data(in.Predictor), data(in.Weight), data(in.Bias), seed,
			ints(b.Labels), ints(b.InputLengths), ints(b.LabelLengths), nil, ints(b.BandStarts), ints(b.LabelWindows),
			data(loss.Costs), ints(loss.Outcomes), nil, saved, savedBytes, scratch, scratchBytes, joiner, c.shape, c.options)
		if status != C.RNNT_SUCCESS || gradients == nil {
			return status
		}
		return C.rnnt_joint_backward(data(in.Encoder), data(in.Predictor), data(in.Weight), data(in.Bias), seed,
			data(gradients.Encoder), data(gradients.Predictor), data(gradients.Weight), data(gradients.Bias),
			data(scales), saved, savedBytes, scratch, scratchBytes, joiner, c.shape, c.options)
	})
	return loss, c.err
}
