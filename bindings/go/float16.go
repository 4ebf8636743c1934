package librnnt

import (
	"math"
	"unsafe"
)

// Float16 holds the bits of IEEE 754's float16: 5 of exponent and 10 of fraction. Go's conversions and operators see
// only the bits, so compute with NewFloat16 and Float32.
type Float16 uint16

// BFloat16 holds the bits of a bfloat16, the upper half of a float32: 8 of exponent and 7 of fraction. Go's
// conversions and operators see only the bits, so compute with NewBFloat16 and Float32.
type BFloat16 uint16

// Half is a type that only stores numbers. Its costs and scales are float32.
type Half interface{ Float16 | BFloat16 }

// HalvesOf gives the same memory as numbers, without a copy: HalvesOf[Float16](bits).
func HalvesOf[T Half, Bits ~uint16](bits []Bits) []T {
	return *(*[]T)(unsafe.Pointer(&bits))
}

const (
	signBit      = 1 << 31
	infinityBits = 0xff << 23
	exponentGap  = (127 - 15) << 23 // how much larger a float32's exponent is than a float16's, in its place
)

// shiftRounded is bits >> shift, rounded to the nearest, and ties to even.
func shiftRounded(bits, shift uint32) uint32 {
	return (bits + 1<<(shift-1) - 1 + bits>>shift&1) >> shift
}

// NewFloat16 rounds to the nearest value, and ties to the even one. What is too large becomes infinite.
func NewFloat16(value float32) Float16 {
	bits := math.Float32bits(value)
	size, narrow := bits&^signBit, uint32(0)
	switch exponent := size >> 23; {
	case size > infinityBits:
		narrow = 0x7e00
	case exponent >= 127+16:
		narrow = 0x7c00
	case exponent >= 127-14:
		narrow = shiftRounded(size-exponentGap, 13)
	case exponent >= 127-25: // below 2^-14, a float16 is a multiple of 2^-24
		narrow = shiftRounded(size&0x7fffff|1<<23, 126-exponent)
	}
	return Float16(bits&signBit>>16 | narrow)
}

// Float32 is exact.
func (h Float16) Float32() float32 {
	size := uint32(h & 0x7fff)
	wide := size<<13 + exponentGap
	switch size >> 10 {
	case 0:
		wide = math.Float32bits(float32(size) / (1 << 24))
	case 31:
		wide = infinityBits | size<<13
	}
	return math.Float32frombits(uint32(h)<<16&signBit | wide)
}

// NewBFloat16 rounds as NewFloat16 does.
func NewBFloat16(value float32) BFloat16 {
	bits := math.Float32bits(value)
	if bits&^signBit > infinityBits {
		return BFloat16(bits>>16 | 0x40) // rounding would make some NaNs infinite
	}
	return BFloat16(shiftRounded(bits, 16))
}

// Float32 is exact.
func (h BFloat16) Float32() float32 { return math.Float32frombits(uint32(h) << 16) }
