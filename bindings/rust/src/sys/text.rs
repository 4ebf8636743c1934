//! `rnnt_text.h`.
use super::*;
use std::os::raw::{c_char, c_void};

pub const RNNT_TOKENS_DETECT: i32 = 0;
pub const RNNT_TOKENS_CHARACTERS: i32 = 1;
pub const RNNT_TOKENS_SENTENCEPIECE: i32 = 2;
pub const RNNT_TOKENS_WORDPIECE: i32 = 3;
pub const RNNT_TOKENS_WORDS: i32 = 4;

#[repr(C)]
pub struct rnnt_vocabulary {
    _opaque: [u8; 0],
}

#[repr(C)]
#[derive(Clone, Copy, Debug, Default)]
pub struct rnnt_text_scoring {
    pub struct_size: u32,
    pub closed: i32,
    pub model_weight: f64,
    pub word_bonus: f64,
    pub unknown_word_score: f64,
    pub unknown_byte_score: f64,
    pub within_sentence: i32,
    pub reserved: i32,
}

#[repr(C)]
pub struct rnnt_text_scorer {
    _opaque: [u8; 0],
}

#[repr(C)]
pub struct rnnt_transcripts {
    _opaque: [u8; 0],
}

#[repr(C)]
#[derive(Clone, Copy, Debug, Default)]
pub struct rnnt_transcript_info {
    pub struct_size: u32,
    pub tokens: i32,
    pub words: i64,
    pub text_bytes: i64,
    pub score: f64,
    pub acoustic_score: f64,
    pub language_model_score: f64,
    pub hotword_score: f64,
}

#[repr(C)]
pub struct rnnt_text_stream {
    _opaque: [u8; 0],
}

extern "C" {
    pub fn rnnt_vocabulary_create(
        tokens: *const c_char,
        offsets: *const i64,
        special: *const i32,
        count: i64,
        blank: i32,
        style: i32,
        vocabulary: *mut *mut rnnt_vocabulary,
    ) -> rnnt_status;
    pub fn rnnt_vocabulary_destroy(vocabulary: *mut rnnt_vocabulary);
    pub fn rnnt_vocabulary_decode(
        vocabulary: *const rnnt_vocabulary,
        tokens: *const i32,
        count: i64,
        text: *mut c_char,
        capacity: i64,
        text_bytes: *mut i64,
    ) -> rnnt_status;
    pub fn rnnt_vocabulary_spell(
        vocabulary: *const rnnt_vocabulary,
        text: *const c_char,
        text_bytes: i64,
        tokens: *mut i32,
        capacity: i64,
        count: *mut i64,
    ) -> rnnt_status;
    pub fn rnnt_text_scorer_create(
        vocabulary: *const rnnt_vocabulary,
        model: *const rnnt_ngram_model,
        lexicon: *const c_char,
        lexicon_bytes: i64,
        token_scorer: *const rnnt_scorer,
        scoring: *const rnnt_text_scoring,
        scorer: *mut *mut rnnt_text_scorer,
    ) -> rnnt_status;
    pub fn rnnt_text_scorer_derive(
        base: *const rnnt_text_scorer,
        hotwords: *const c_char,
        offsets: *const i64,
        weights: *const f64,
        count: i64,
        scoring: *const rnnt_text_scoring,
        unspellable: *mut i32,
        scorer: *mut *mut rnnt_text_scorer,
    ) -> rnnt_status;
    pub fn rnnt_text_scorer_destroy(scorer: *mut rnnt_text_scorer);
    pub fn rnnt_transcripts_count(
        transcripts: *const rnnt_transcripts,
        utterance: i64,
        count: *mut i32,
        outcome: *mut i32,
    ) -> rnnt_status;
    pub fn rnnt_transcripts_get_info(
        transcripts: *const rnnt_transcripts,
        utterance: i64,
        rank: i32,
        info: *mut rnnt_transcript_info,
    ) -> rnnt_status;
    pub fn rnnt_transcripts_copy(
        transcripts: *const rnnt_transcripts,
        utterance: i64,
        rank: i32,
        text: *mut c_char,
        tokens: *mut i32,
        token_frames: *mut i32,
        token_confidences: *mut f32,
        word_frames: *mut i32,
        word_confidences: *mut f32,
    ) -> rnnt_status;
    pub fn rnnt_transcripts_destroy(transcripts: *mut rnnt_transcripts);
    pub fn rnnt_ctc_decode(
        logits: *const c_void,
        input_lengths: *const i32,
        scorer: *const rnnt_text_scorer,
        search: *const rnnt_search,
        shape: *const rnnt_shape,
        options: *const rnnt_options,
        transcripts: *mut *mut rnnt_transcripts,
    ) -> rnnt_status;
    pub fn rnnt_ctc_text_stream_create(
        scorer: *const rnnt_text_scorer,
        search: *const rnnt_search,
        options: *const rnnt_options,
        stream: *mut *mut rnnt_text_stream,
    ) -> rnnt_status;
    pub fn rnnt_text_stream_feed(
        stream: *mut rnnt_text_stream,
        rows: *const c_void,
        shape: *const rnnt_shape,
    ) -> rnnt_status;
    pub fn rnnt_text_stream_finish(stream: *mut rnnt_text_stream) -> rnnt_status;
    pub fn rnnt_text_stream_read(
        stream: *const rnnt_text_stream,
        transcripts: *mut *mut rnnt_transcripts,
    ) -> rnnt_status;
    pub fn rnnt_text_stream_reset(stream: *mut rnnt_text_stream) -> rnnt_status;
    pub fn rnnt_text_stream_destroy(stream: *mut rnnt_text_stream);
}
