//! `rnnt_decode.h`.
use super::*;
use std::os::raw::c_void;

pub const RNNT_PART_ACOUSTIC: i32 = 0;
pub const RNNT_PART_LANGUAGE_MODEL: i32 = 1;
pub const RNNT_PART_HOTWORDS: i32 = 2;
pub const RNNT_PARTS: i32 = 3;

#[repr(C)]
#[derive(Clone, Copy, Debug, Default)]
pub struct rnnt_language_model {
    pub struct_size: u32,
    pub state_bytes: i32,
    pub max_score: f64,
    pub start: Option<unsafe extern "C" fn(context: *mut c_void, state: *mut c_void) -> i32>,
    pub advance: Option<
        unsafe extern "C" fn(
            context: *mut c_void,
            state: *const c_void,
            token: i32,
            next_state: *mut c_void,
            score: *mut f64,
        ) -> i32,
    >,
    pub finish:
        Option<unsafe extern "C" fn(context: *mut c_void, state: *const c_void, score: *mut f64) -> i32>,
}

#[repr(C)]
#[derive(Clone, Copy, Debug, Default)]
pub struct rnnt_search {
    pub struct_size: u32,
    pub beam_width: i32,
    pub nbest: i32,
    pub max_classes: i32,
    pub class_margin: f64,
    pub score_margin: f64,
}

#[repr(C)]
pub struct rnnt_scorer {
    _opaque: [u8; 0],
}

#[repr(C)]
pub struct rnnt_ctc_stream {
    _opaque: [u8; 0],
}

extern "C" {
    pub fn rnnt_ctc_greedy_search(
        logits: *const c_void,
        input_lengths: *const i32,
        tokens: *mut i32,
        frames: *mut i32,
        lengths: *mut i32,
        scores: *mut f64,
        outcomes: *mut i32,
        shape: *const rnnt_shape,
        options: *const rnnt_options,
    ) -> rnnt_status;
    pub fn rnnt_scorer_create(
        hotword_tokens: *const i32,
        hotword_offsets: *const i64,
        hotword_bonuses: *const f64,
        hotword_count: i64,
        model: *const rnnt_language_model,
        context: *mut c_void,
        scorer: *mut *mut rnnt_scorer,
    ) -> rnnt_status;
    pub fn rnnt_scorer_destroy(scorer: *mut rnnt_scorer);
    pub fn rnnt_ctc_beam_search(
        logits: *const c_void,
        input_lengths: *const i32,
        scorer: *const rnnt_scorer,
        tokens: *mut i32,
        frames: *mut i32,
        lengths: *mut i32,
        scores: *mut f64,
        score_parts: *mut f64,
        counts: *mut i32,
        outcomes: *mut i32,
        search: *const rnnt_search,
        shape: *const rnnt_shape,
        options: *const rnnt_options,
    ) -> rnnt_status;
    pub fn rnnt_ctc_stream_create(
        classes: i64,
        scorer: *const rnnt_scorer,
        search: *const rnnt_search,
        options: *const rnnt_options,
        stream: *mut *mut rnnt_ctc_stream,
    ) -> rnnt_status;
    pub fn rnnt_ctc_stream_feed(
        stream: *mut rnnt_ctc_stream,
        logits: *const c_void,
        shape: *const rnnt_shape,
    ) -> rnnt_status;
    pub fn rnnt_ctc_stream_finish(stream: *mut rnnt_ctc_stream) -> rnnt_status;
    pub fn rnnt_ctc_stream_read(
        stream: *const rnnt_ctc_stream,
        max_tokens: i64,
        tokens: *mut i32,
        frames: *mut i32,
        lengths: *mut i32,
        scores: *mut f64,
        score_parts: *mut f64,
        counts: *mut i32,
        outcomes: *mut i32,
    ) -> rnnt_status;
    pub fn rnnt_ctc_stream_reset(stream: *mut rnnt_ctc_stream) -> rnnt_status;
    pub fn rnnt_ctc_stream_destroy(stream: *mut rnnt_ctc_stream);
}
