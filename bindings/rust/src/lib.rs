//! RNN-T and CTC losses, decoding and alignment on the CPU, over slices in C order.
//! The C headers define each option and result in full.
mod align;
mod arguments;
mod callback;
mod cues;
mod decode;
mod error;
mod loss;
mod ngram;
mod predictor;
mod segments;
mod spelling;
mod strings;
pub mod sys;
mod text_alignment;
mod text_scorer;
mod text_search;
mod transcripts;
mod transducer_model;
mod vocabulary;

pub use align::*;
pub use arguments::{Batch, Lattice, Options, Real, Shape};
pub use cues::*;
pub use decode::*;
pub use error::{Error, Outcome, Result};
pub use loss::*;
pub use ngram::*;
pub use predictor::{Predictor, PredictorSteps};
pub use segments::*;
pub use text_alignment::*;
pub use text_scorer::*;
pub use text_search::*;
pub use transcripts::*;
pub use transducer_model::*;
pub use vocabulary::*;

// Runs the manual's snippets.
#[cfg(doctest)]
#[doc = include_str!("../../../docs/languages.md")]
struct Manual;
