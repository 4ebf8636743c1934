package librnnt

// #include <rnnt_align.h>
import "C"

import "unsafe"

// CTCAlignment holds Paths and FrameScores (B, T), Spans (B, U, 2), Confidences (B, U) and Scores (B).
type CTCAlignment struct {
	Paths, Spans, Outcomes           []int32
	FrameScores, Confidences, Scores []float64
}

// CTCAlign finds the most probable CTC path of each transcript.
func CTCAlign[T Element](logits []T, b Batch, options Options) (CTCAlignment, error) {
	return CTCAlignView(whole(logits), b, options)
}

// CTCAlignView is CTCAlign with strides.
func CTCAlignView[T Element](logits View[T], b Batch, options Options) (CTCAlignment, error) {
	c, extents := ctcCall[T](b, options)
	s, in := b.Shape, logits.asInput(c, "logits", extents...)
	a := CTCAlignment{zeros[int32](c, s.Batch, s.MaxFrames), zeros[int32](c, len(b.Labels), 2), zeros[int32](c, s.Batch),
		zeros[float64](c, s.Batch, s.MaxFrames), zeros[float64](c, len(b.Labels)), zeros[float64](c, s.Batch)}
	var bytes C.size_t
	c.run(func() C.rnnt_status { return C.rnnt_ctc_align_workspace_size(c.shape, c.options, &bytes) })
	c.runWith(bytes, func(workspace unsafe.Pointer) C.rnnt_status {
		return C.rnnt_ctc_align(in.first, ints(b.Labels), ints(b.InputLengths), ints(b.LabelLengths), nil,
			ints(a.Paths), doubles(a.FrameScores), ints(a.Spans), doubles(a.Confidences), doubles(a.Scores),
			ints(a.Outcomes), workspace, bytes, c.shape, c.options)
	})
	return a, c.err
}

// TransducerAlignment holds, in LabelFrames (B, U), the frame at which each label is emitted, or -1.
type TransducerAlignment struct {
	LabelFrames, Outcomes []int32
	Scores                []float64
}

// TransducerAlign finds the best path through each lattice.
func TransducerAlign[T Element](logits []T, b Batch, options Options) (TransducerAlignment, error) {
	return TransducerAlignView(whole(logits), b, options)
}

// TransducerAlignView is TransducerAlign with strides.
func TransducerAlignView[T Element](logits View[T], b Batch, options Options) (TransducerAlignment, error) {
	c, extents := transducerCall[T](b, options)
	s, in := b.Shape, logits.asInput(c, "logits", extents...)
	a := TransducerAlignment{zeros[int32](c, len(b.Labels)), zeros[int32](c, s.Batch), zeros[float64](c, s.Batch)}
	var bytes C.size_t
	c.run(func() C.rnnt_status { return C.rnnt_transducer_align_workspace_size(c.shape, c.options, &bytes) })
	c.runWith(bytes, func(workspace unsafe.Pointer) C.rnnt_status {
		return C.rnnt_transducer_align(in.first, ints(b.Labels), ints(b.InputLengths), ints(b.LabelLengths),
			nil, nil, ints(b.BandStarts), ints(b.LabelWindows), ints(a.LabelFrames), doubles(a.Scores),
			ints(a.Outcomes), workspace, bytes, c.shape, c.options)
	})
	return a, c.err
}

// DurationAlignment also holds, in LabelDurations (B, U), the frames that each label lasts: TDT's choice, which may
// be 0, and 1 in other lattices. It is -1 where LabelFrames is.
type DurationAlignment struct {
	LabelFrames, LabelDurations, Outcomes []int32
	Scores                                []float64
}

func newDurationAlignment(c *call, b Batch) DurationAlignment {
	return DurationAlignment{zeros[int32](c, len(b.Labels)), zeros[int32](c, len(b.Labels)),
		zeros[int32](c, b.Shape.Batch), zeros[float64](c, b.Shape.Batch)}
}

// TDTAlign is TransducerAlign with durations, for TDT, multi-blank or any other lattice. It takes no band or windows.
func TDTAlign[T Element](logits []T, b Batch, options Options) (DurationAlignment, error) {
	return TDTAlignView(whole(logits), b, options)
}

// TDTAlignView is TDTAlign with strides.
func TDTAlignView[T Element](logits View[T], b Batch, options Options) (DurationAlignment, error) {
	c, extents := transducerCall[T](b, options)
	in := logits.asInput(c, "logits", extents...)
	c.require(b.BandWidth == 0 && b.BandStarts == nil && b.LabelWindows == nil, "TDTAlign takes no band or windows")
	a := newDurationAlignment(c, b)
	var bytes C.size_t
	c.run(func() C.rnnt_status { return C.rnnt_transducer_align_workspace_size(c.shape, c.options, &bytes) })
	c.runWith(bytes, func(workspace unsafe.Pointer) C.rnnt_status {
		return C.rnnt_tdt_align(in.first, ints(b.Labels), ints(b.InputLengths), ints(b.LabelLengths), nil, nil,
			ints(a.LabelFrames), ints(a.LabelDurations), doubles(a.Scores), ints(a.Outcomes), workspace, bytes,
			c.shape, c.options)
	})
	return a, c.err
}

// JointAlign finds the best path of any lattice, through a joiner without dropout, so that the logits are never all
// in memory.
func JointAlign[T Element](j Joiner, in JoinerArrays[T], b Batch, options Options) (DurationAlignment, error) {
	c, joiner := joinerCall(j, in, b, options)
	a := newDurationAlignment(c, b)
	var bytes C.size_t
	c.run(func() C.rnnt_status { return C.rnnt_joint_align_workspace_size(joiner, c.shape, c.options, &bytes) })
	c.runWith(bytes, func(workspace unsafe.Pointer) C.rnnt_status {
		return C.rnnt_joint_align(data(in.Encoder), data(in.Predictor), data(in.Weight), data(in.Bias), ints(b.Labels),
			ints(b.InputLengths), ints(b.LabelLengths), nil, ints(b.BandStarts), ints(b.LabelWindows), ints(a.LabelFrames),
			ints(a.LabelDurations), doubles(a.Scores), ints(a.Outcomes), nil, workspace, bytes, joiner, c.shape, c.options)
	})
	return a, c.err
}
