package librnnt

// #include <rnnt.h>
import "C"

import "unsafe"

// View is scores or gradients in a slice, in any order of their rows. A row is the V numbers of one frame or cell,
// side by side. Row (b, t, u) begins at Values[Offset + b*Strides[0] + t*Strides[1] + u*Strides[2]].
//
// The call that takes a view knows its extents, and fails if a row would lie outside Values. Rows of gradients may
// not overlap, and what lies between them is left alone. The zero View omits the gradients.
type View[T Element] struct {
	Values []T
	Offset int
	// Strides has two elements for (B, T, V), and three for a transducer's (B, T, U + 1, V). They may be negative or
	// zero, except that a transducer's may not all be zero. Nil means the whole of Values, in C order.
	Strides []int
}

func whole[T Element](values []T) View[T] { return View[T]{Values: values} }

// rows is a view whose rows all lie within its slice.
type rows struct {
	first     unsafe.Pointer
	strides   [3]C.int64_t   // all zero in C order
	low, high unsafe.Pointer // the elements with the least and the greatest address
}

// locate checks the view against its extents, of which the last is the length of a row.
func (v View[T]) locate(c *call, name string, extents ...int) rows {
	if v.Strides == nil {
		c.require(v.Offset == 0, "%s has an Offset, but no Strides", name)
		c.expect(name, len(v.Values), extents...)
		if c.err != nil || len(v.Values) == 0 {
			return rows{}
		}
		return rows{first: data(v.Values), low: data(v.Values), high: data(v.Values[len(v.Values)-1:])}
	}
	axes := len(extents) - 1
	c.require(len(v.Strides) == axes, "%s has %d Strides, but its extents %v need %d", name, len(v.Strides), extents, axes)
	if c.product(name, extents...) == 0 {
		return rows{}
	}
	// An axis with one row takes no step. 1 stands for its stride, as all zeros would mean C order.
	strides := [3]C.int64_t{1, 1, 1}
	// Each reach is compared with the room that is left before it is multiplied out, so nothing overflows.
	inside := v.Offset >= 0 && v.Offset <= len(v.Values)-extents[axes]
	low, high := v.Offset, v.Offset+extents[axes]-1
	for axis, stride := range v.Strides {
		steps := extents[axis] - 1
		if !inside || steps == 0 {
			continue
		}
		inside, strides[axis] = -(low/steps) <= stride && stride <= (len(v.Values)-1-high)/steps, C.int64_t(stride)
		if stride < 0 {
			low += steps * stride
		} else {
			high += steps * stride
		}
	}
	c.require(inside, "%s has %d elements, but Offset %d, Strides %v and extents %v reach outside them",
		name, len(v.Values), v.Offset, v.Strides, extents)
	c.require(strides != [3]C.int64_t{}, "the Strides of %s are all 0", name)
	if c.err != nil {
		return rows{}
	}
	return rows{data(v.Values[v.Offset:]), strides, data(v.Values[low:]), data(v.Values[high:])}
}

// asInput gives c the strides of the view, and returns its rows.
func (v View[T]) asInput(c *call, name string, extents ...int) rows {
	found := v.locate(c, name, extents...)
	c.shape.strides = found.strides
	return found
}

// asFrames is asInput for a view (B, T, V), and returns its first row.
func (v View[T]) asFrames(c *call, name string, s Shape) unsafe.Pointer {
	return v.asInput(c, name, s.Batch, s.MaxFrames, s.Classes).first
}

// asGradients gives c the strides of the view, and returns its first row, or nil for the zero View.
func (v View[T]) asGradients(c *call, logits rows, extents ...int) unsafe.Pointer {
	if v.Values == nil && v.Strides == nil {
		return nil
	}
	found := v.locate(c, "gradients", extents...)
	c.shape.gradient_strides = found.strides
	// The library refuses gradients that overlap each other, but it can compare them with the logits only in C order
	// or from the same first row.
	apart := uintptr(found.high) < uintptr(logits.low) || uintptr(logits.high) < uintptr(found.low)
	judged := found.first == logits.first || (found.strides == [3]C.int64_t{} && logits.strides == found.strides)
	c.require(apart || judged, "gradients lie among the logits; they must be the same view, or lie apart")
	return found.first
}
