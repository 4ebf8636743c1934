//! `rnnt_transducer.h`.
use super::*;
use std::os::raw::{c_char, c_void};

#[repr(C)]
pub struct rnnt_weights {
    _opaque: [u8; 0],
}

#[repr(C)]
#[derive(Clone, Copy, Debug, Default)]
pub struct rnnt_predictor {
    pub struct_size: u32,
    pub state_bytes: i32,
    pub advance: Option<
        unsafe extern "C" fn(
            context: *mut c_void,
            count: i32,
            tokens: *const i32,
            states: *const c_void,
            next_states: *mut c_void,
            outputs: *mut f32,
        ) -> i32,
    >,
}

#[repr(C)]
#[derive(Clone, Copy, Debug, Default)]
pub struct rnnt_transducer_design {
    pub struct_size: u32,
    pub activation: i32,
    pub starts_from_zeros: i32,
    pub weight_bits: i32,
}

#[repr(C)]
pub struct rnnt_transducer_model {
    _opaque: [u8; 0],
}

#[repr(C)]
#[derive(Clone, Copy, Debug, Default)]
pub struct rnnt_transducer_info {
    pub struct_size: u32,
    pub tokens: i32,
    pub encoder_width: i32,
    pub predictor_width: i32,
    pub bytes: i64,
}

extern "C" {
    pub fn rnnt_weights_create(weights: *mut *mut rnnt_weights) -> rnnt_status;
    pub fn rnnt_weights_set(
        weights: *mut rnnt_weights,
        name: *const c_char,
        tensor: *const c_void,
        dtype: i32,
        extents: *const i64,
        rank: i32,
    ) -> rnnt_status;
    pub fn rnnt_weights_destroy(weights: *mut rnnt_weights);
    pub fn rnnt_transducer_model_create(
        weights: *const rnnt_weights,
        predictor: *const rnnt_predictor,
        context: *mut c_void,
        design: *const rnnt_transducer_design,
        options: *const rnnt_options,
        model: *mut *mut rnnt_transducer_model,
    ) -> rnnt_status;
    pub fn rnnt_transducer_model_get_info(
        model: *const rnnt_transducer_model,
        info: *mut rnnt_transducer_info,
    ) -> rnnt_status;
    pub fn rnnt_transducer_model_destroy(model: *mut rnnt_transducer_model);
    pub fn rnnt_transducer_decode(
        encoder: *const c_void,
        input_lengths: *const i32,
        model: *const rnnt_transducer_model,
        scorer: *const rnnt_text_scorer,
        search: *const rnnt_search,
        max_symbols: i32,
        shape: *const rnnt_shape,
        options: *const rnnt_options,
        transcripts: *mut *mut rnnt_transcripts,
    ) -> rnnt_status;
    pub fn rnnt_transducer_stream_create(
        model: *const rnnt_transducer_model,
        scorer: *const rnnt_text_scorer,
        search: *const rnnt_search,
        max_symbols: i32,
        options: *const rnnt_options,
        stream: *mut *mut rnnt_text_stream,
    ) -> rnnt_status;
}
