//! The raw declarations of the C headers, which document them.
#![allow(non_camel_case_types, missing_docs)]

mod base;
mod decode;
mod ngram;
mod text;
mod transducer;

pub use base::*;
pub use decode::*;
pub use ngram::*;
pub use text::*;
pub use transducer::*;
