//! The types of number that the library takes.
use crate::sys::*;
use crate::{Bf16, F16};

mod sealed {
    pub trait Sealed {
        const DTYPE: i32;
    }
}

impl sealed::Sealed for f32 {
    const DTYPE: i32 = RNNT_FLOAT32;
}
impl sealed::Sealed for f64 {
    const DTYPE: i32 = RNNT_FLOAT64;
}
impl sealed::Sealed for F16 {
    const DTYPE: i32 = RNNT_FLOAT16;
}
impl sealed::Sealed for Bf16 {
    const DTYPE: i32 = RNNT_BFLOAT16;
}

/// `f32` or `f64`.
pub trait Real: sealed::Sealed + Copy + Default {}
impl Real for f32 {}
impl Real for f64 {}

/// The type of scores and their gradients: `f32`, `f64`, [`F16`] or [`Bf16`].
pub trait Element: sealed::Sealed + Copy + Default {
    /// The type of costs and scales, which is `f32` for the half types.
    type Cost: Real;
}
impl<T: Real> Element for T {
    type Cost = T;
}
impl Element for F16 {
    type Cost = f32;
}
impl Element for Bf16 {
    type Cost = f32;
}
