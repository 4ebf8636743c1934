//! RNN-T and CTC losses, decoding and alignment on the CPU, over slices.
//! A slice is in C order; each function whose name ends in `_view` takes a [`View`], which may have strides.
//! The C headers define each option and result in full.
mod align;
mod arguments;
mod callback;
mod cancel;
mod cues;
mod decode;
mod element;
mod error;
mod float16;
mod hotwords;
mod language_model;
mod loss;
mod ngram;
mod predictor;
mod segments;
mod strings;
#[rustfmt::skip]
pub mod sys;
mod text_alignment;
mod text_scorer;
mod text_search;
mod transcripts;
mod transducer_model;
mod view;
mod vocabulary;

pub use align::*;
pub use arguments::{Batch, Lattice, Options, Shape};
pub use cancel::with_cancel_check;
pub use cues::*;
pub use decode::*;
pub use element::{Element, Real};
pub use error::{Error, Outcome, Result};
pub use float16::{Bf16, F16};
pub use hotwords::Hotwords;
pub use language_model::{LanguageModel, ModelResult};
pub use loss::*;
pub use ngram::*;
pub use predictor::{Predictor, PredictorSteps};
pub use segments::*;
pub use text_alignment::*;
pub use text_scorer::*;
pub use text_search::*;
pub use transcripts::*;
pub use transducer_model::*;
pub use view::{View, ViewMut};
pub use vocabulary::*;

// Runs the manual's snippets.
#[cfg(doctest)]
#[doc = include_str!("../../../docs/languages.md")]
struct Manual;
