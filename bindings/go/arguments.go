// Package librnnt computes RNN-T and CTC losses, decodes and aligns on the CPU, over slices.
// A slice is in C order; each function whose name ends in View takes a View, which may have strides.
// The C headers define each option and result in full. A nil slice omits an optional array.
package librnnt

// #cgo !nopkgconfig pkg-config: rnnt
// #cgo nopkgconfig LDFLAGS: -lrnnt
// #include <rnnt_decode.h>
// #include <stdlib.h>
import "C"

import (
	"fmt"
	"math"
	"runtime"
	"unsafe"
)

// Real is the type of costs, and of any logits and gradients that are not Half.
type Real interface{ float32 | float64 }

// Element is the type of scores and their gradients.
type Element interface{ Real | Half }

// Error is a failed call: an RNNT_ status, and the reason.
type Error struct {
	Status  int
	Message string
}

func (e *Error) Error() string { return e.Message }

// What became of one utterance.
const (
	OK        = C.RNNT_OUTCOME_OK
	NoPath    = C.RNNT_OUTCOME_NO_PATH
	NotFinite = C.RNNT_OUTCOME_NOT_FINITE
)

// Lattice says which paths a transducer has.
type Lattice int32

const (
	Regular     Lattice = C.RNNT_LATTICE_REGULAR
	Modified    Lattice = C.RNNT_LATTICE_MODIFIED
	Constrained Lattice = C.RNNT_LATTICE_CONSTRAINED
	TDT         Lattice = C.RNNT_LATTICE_TDT
	MultiBlank  Lattice = C.RNNT_LATTICE_MULTI_BLANK
)

// Shape is B, T, U and V. Decoders ignore MaxLabels.
type Shape struct{ Batch, MaxFrames, MaxLabels, Classes int }

// Batch holds the transcripts and lengths.
type Batch struct {
	Shape                      Shape
	Labels                     []int32 // (B, U)
	InputLengths, LabelLengths []int32
	BandWidth                  int     // nonzero selects pruned logits, (B, T, BandWidth, V)
	BandStarts                 []int32 // (B, T), for pruned logits
	LabelWindows               []int32 // (B, U, 2), optional
}

// Options holds the fields of rnnt_options. Zero is every default.
type Options struct {
	Blank, NumThreads                                          int32
	LogProbs, Accumulate, ZeroInfinity                         bool
	Clamp, OccupancyFloor, FastEmitLambda, DelayPenalty, Sigma float64
	Lattice                                                    Lattice
	Durations                                                  []int32
}

// call keeps the first error of a series of steps, and skips the steps after it.
type call struct {
	shape     *C.rnnt_shape
	options   *C.rnnt_options
	err       error
	predictor *modelPredictor // optional: what the steps may call back
	model     *sharedModel    // likewise
}

func (c *call) require(condition bool, format string, values ...any) {
	if c.err == nil && !condition {
		c.err = &Error{C.RNNT_INVALID_ARGUMENT, fmt.Sprintf(format, values...)}
	}
}

func (c *call) run(step func() C.rnnt_status) {
	if c.err != nil {
		return
	}
	// The message belongs to the thread that failed.
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	if c.predictor != nil {
		context := currentThreadContext()
		context.prediction = &prediction{modelPredictor: c.predictor}
		defer setThreadContext(context)()
		defer context.prediction.failure.report(c, "the predictor")
	}
	if status := step(); status != C.RNNT_SUCCESS {
		c.err = &Error{int(status), C.GoString(C.rnnt_last_error())}
		if c.model != nil {
			failure := c.model.failures.claim(c.err.Error())
			failure.report(c, "the language model")
		}
	}
}

// runWith lends step a workspace from C, where running out of memory is not fatal.
func (c *call) runWith(bytes C.size_t, step func(unsafe.Pointer) C.rnnt_status) {
	if c.err != nil {
		return
	}
	workspace := C.realloc(nil, bytes+1)
	if workspace == nil {
		c.err = &Error{C.RNNT_OUT_OF_MEMORY, fmt.Sprintf("cannot allocate %d bytes", bytes)}
		return
	}
	defer C.free(workspace)
	c.run(func() C.rnnt_status { return step(workspace) })
}

func (c *call) product(name string, extents ...int) int {
	count := 1
	for _, extent := range extents {
		c.require(extent >= 0 && (extent == 0 || count <= math.MaxInt/extent), "the extents %v of %s are negative or overflow", extents, name)
		if c.err != nil {
			return 0
		}
		count *= extent
	}
	return count
}

func (c *call) expect(name string, length int, extents ...int) {
	c.require(length == c.product(name, extents...), "%s has %d elements, but its extents are %v", name, length, extents)
}

func optional[T any](c *call, name string, slice []T, extents ...int) {
	if slice != nil {
		c.expect(name, len(slice), extents...)
	}
}

func zeros[T any](c *call, extents ...int) []T {
	count := c.product("the result", extents...)
	c.require(count <= math.MaxInt32, "a result of extents %v has 2^31 elements or more", extents)
	if c.err != nil {
		return nil
	}
	return make([]T, count)
}

func data[T any](slice []T) unsafe.Pointer {
	if len(slice) == 0 {
		return nil
	}
	return unsafe.Pointer(&slice[0])
}

func ints(slice []int32) *C.int32_t     { return (*C.int32_t)(data(slice)) }
func floats(slice []float32) *C.float   { return (*C.float)(data(slice)) }
func doubles(slice []float64) *C.double { return (*C.double)(data(slice)) }

func flag(set bool) C.int32_t {
	if set {
		return 1
	}
	return 0
}

func newCall[T Element](s Shape, o Options) *call {
	c := &call{shape: &C.rnnt_shape{struct_size: C.sizeof_rnnt_shape, batch: C.int64_t(s.Batch), max_frames: C.int64_t(s.MaxFrames),
		max_labels: C.int64_t(s.MaxLabels), classes: C.int64_t(s.Classes)}}
	switch any(T(0)).(type) {
	case float64:
		c.shape.dtype = C.RNNT_FLOAT64
	case Float16:
		c.shape.dtype = C.RNNT_FLOAT16
	case BFloat16:
		c.shape.dtype = C.RNNT_BFLOAT16
	}
	c.options = &C.rnnt_options{struct_size: C.sizeof_rnnt_options, blank: C.int32_t(o.Blank), num_threads: C.int32_t(o.NumThreads),
		input_kind: flag(o.LogProbs), gradient_mode: flag(o.Accumulate), zero_infinity: flag(o.ZeroInfinity),
		clamp: C.double(o.Clamp), occupancy_floor: C.double(o.OccupancyFloor), sigma: C.double(o.Sigma),
		fastemit_lambda: C.double(o.FastEmitLambda), delay_penalty: C.double(o.DelayPenalty),
		lattice: C.int32_t(o.Lattice), duration_count: C.int32_t(len(o.Durations))}
	c.require(s.Classes > 0, "Classes is %d", s.Classes)
	c.require(len(o.Durations) <= C.RNNT_MAX_DURATIONS, "Durations has %d elements, above 16", len(o.Durations))
	for i := 0; c.err == nil && i < len(o.Durations); i++ {
		c.options.durations[i] = C.int32_t(o.Durations[i])
	}
	return c
}

func batchCall[T Element](b Batch, options Options) *call {
	s, c := b.Shape, newCall[T](b.Shape, options)
	c.shape.band_width = C.int64_t(b.BandWidth)
	c.expect("Labels", len(b.Labels), s.Batch, s.MaxLabels)
	c.expect("InputLengths", len(b.InputLengths), s.Batch)
	c.expect("LabelLengths", len(b.LabelLengths), s.Batch)
	optional(c, "BandStarts", b.BandStarts, s.Batch, s.MaxFrames)
	optional(c, "LabelWindows", b.LabelWindows, s.Batch, s.MaxLabels, 2)
	return c
}

// transducerCall also returns the extents of the logits.
func transducerCall[T Element](b Batch, options Options) (*call, []int) {
	rows := b.BandWidth
	if rows == 0 {
		rows = b.Shape.MaxLabels + 1
	}
	return batchCall[T](b, options), []int{b.Shape.Batch, b.Shape.MaxFrames, rows, b.Shape.Classes}
}

// ctcCall also returns the extents of the logits.
func ctcCall[T Element](b Batch, options Options) (*call, []int) {
	c := batchCall[T](b, options)
	c.require(b.BandWidth == 0 && b.BandStarts == nil && b.LabelWindows == nil, "CTC takes no band or windows")
	return c, []int{b.Shape.Batch, b.Shape.MaxFrames, b.Shape.Classes}
}
