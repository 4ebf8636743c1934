//! The half types. They only store numbers: convert them to `f32` to compute.
use std::{fmt, slice};

macro_rules! half_type {
    ($(#[$doc:meta])* $name:ident, $narrow:ident, $widen:ident) => {
        $(#[$doc])*
        #[derive(Clone, Copy, Default)]
        #[repr(transparent)]
        pub struct $name(u16);

        impl $name {
            pub const fn from_bits(bits: u16) -> Self {
                Self(bits)
            }

            pub const fn to_bits(self) -> u16 {
                self.0
            }

            /// Rounds to the nearest value, and ties to the even one. What is too large becomes infinite.
            pub fn from_f32(value: f32) -> Self {
                Self($narrow(value.to_bits()))
            }

            /// This is exact.
            pub fn to_f32(self) -> f32 {
                f32::from_bits($widen(self.0))
            }

            /// The same memory as numbers, without a copy. The `half` crate's `reinterpret_cast` gives such bits.
            pub fn from_bits_slice(bits: &[u16]) -> &[Self] {
                // The type is transparent, and any bits are a value of it.
                unsafe { slice::from_raw_parts(bits.as_ptr().cast(), bits.len()) }
            }

            /// [`from_bits_slice`](Self::from_bits_slice) for an array that is written, such as gradients.
            pub fn from_bits_slice_mut(bits: &mut [u16]) -> &mut [Self] {
                unsafe { slice::from_raw_parts_mut(bits.as_mut_ptr().cast(), bits.len()) }
            }
        }

        impl From<$name> for f32 {
            fn from(value: $name) -> f32 {
                value.to_f32()
            }
        }

        /// By value, as floats are compared.
        impl PartialEq for $name {
            fn eq(&self, other: &Self) -> bool {
                self.to_f32() == other.to_f32()
            }
        }

        impl fmt::Debug for $name {
            fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
                self.to_f32().fmt(formatter)
            }
        }
    };
}

half_type!(
    /// IEEE 754's float16: 5 bits of exponent and 10 of fraction.
    F16, narrow_to_f16, widen_f16
);
half_type!(
    /// bfloat16, the upper half of an `f32`: 8 bits of exponent and 7 of fraction.
    Bf16, narrow_to_bf16, widen_bf16
);

const SIGN: u32 = 1 << 31;
const INFINITY: u32 = 0xff << 23;
/// How much larger the exponent of an `f32` is than that of the same float16, in its place.
const EXPONENT_GAP: u32 = (127 - 15) << 23;

/// `bits >> shift`, rounded to the nearest, and ties to even.
fn shift_rounded(bits: u32, shift: u32) -> u32 {
    (bits + (1 << (shift - 1)) - 1 + (bits >> shift & 1)) >> shift
}

fn narrow_to_f16(bits: u32) -> u16 {
    let (size, exponent) = (bits & !SIGN, (bits & !SIGN) >> 23);
    let narrow = match exponent {
        _ if size > INFINITY => 0x7e00,
        113.. => shift_rounded(size - EXPONENT_GAP, 13).min(0x7c00),
        // Below 2^-14, a float16 is a multiple of 2^-24.
        102..=112 => shift_rounded(size & 0x7f_ffff | 1 << 23, 126 - exponent),
        _ => 0,
    };
    ((bits & SIGN) >> 16 | narrow) as u16
}

fn widen_f16(bits: u16) -> u32 {
    let size = u32::from(bits & 0x7fff);
    let wide = match size >> 10 {
        0 => (size as f32 / (1 << 24) as f32).to_bits(),
        31 => INFINITY | size << 13,
        _ => (size << 13) + EXPONENT_GAP,
    };
    u32::from(bits) << 16 & SIGN | wide
}

fn narrow_to_bf16(bits: u32) -> u16 {
    // Rounding would make some NaNs infinite.
    let is_nan = bits & !SIGN > INFINITY;
    (if is_nan { bits >> 16 | 0x40 } else { shift_rounded(bits, 16) }) as u16
}

fn widen_bf16(bits: u16) -> u32 {
    u32::from(bits) << 16
}
