//! The raw declarations of the C headers, which document them.
#![allow(non_camel_case_types, missing_docs)]

mod align;
mod base;
mod cues;
mod decode;
mod ngram;
mod text;
mod transducer;

pub use align::*;
pub use base::*;
pub use cues::*;
pub use decode::*;
pub use ngram::*;
pub use text::*;
pub use transducer::*;
