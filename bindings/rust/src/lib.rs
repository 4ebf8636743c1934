//! RNN-T and CTC losses, decoding and alignment on the CPU, over slices in C order.
//! `rnnt.h` and `rnnt_decode.h` define each option and result in full.
mod align;
mod arguments;
mod decode;
mod error;
mod loss;
pub mod sys;

pub use align::*;
pub use arguments::{Batch, Lattice, Options, Real, Shape};
pub use decode::*;
pub use error::{Error, Outcome, Result};
pub use loss::*;
