//! `rnnt_ngram.h`.
use super::*;
use std::os::raw::{c_char, c_void};

pub type rnnt_read_function =
    Option<unsafe extern "C" fn(context: *mut c_void, buffer: *mut c_void, capacity: i64) -> i64>;

pub const RNNT_SENTENCE_START: i32 = 1;
pub const RNNT_SENTENCE_END: i32 = 2;

#[repr(C)]
pub struct rnnt_ngram_model {
    _opaque: [u8; 0],
}

#[repr(C)]
#[derive(Clone, Copy, Debug, Default)]
pub struct rnnt_ngram_info {
    pub struct_size: u32,
    pub order: i32,
    pub words: i64,
    pub entries: i64,
    pub word_bytes: i64,
}

extern "C" {
    pub fn rnnt_ngram_model_load(path: *const c_char, model: *mut *mut rnnt_ngram_model) -> rnnt_status;
    pub fn rnnt_ngram_model_read(
        read: rnnt_read_function,
        context: *mut c_void,
        model: *mut *mut rnnt_ngram_model,
    ) -> rnnt_status;
    pub fn rnnt_ngram_model_destroy(model: *mut rnnt_ngram_model);
    pub fn rnnt_ngram_model_get_info(
        model: *const rnnt_ngram_model,
        info: *mut rnnt_ngram_info,
    ) -> rnnt_status;
    pub fn rnnt_ngram_model_get_words(
        model: *const rnnt_ngram_model,
        words: *mut c_char,
        capacity: i64,
    ) -> rnnt_status;
    pub fn rnnt_ngram_model_score(
        model: *const rnnt_ngram_model,
        text: *const c_char,
        text_bytes: i64,
        boundaries: i32,
        score: *mut f64,
        unknown_words: *mut i64,
    ) -> rnnt_status;
}
