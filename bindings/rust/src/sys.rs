// Generated from include/*.h by scripts/write_declarations.py. Do not edit: run `make declarations`.
//! The raw declarations of the C headers, which document them.
#![allow(non_camel_case_types, missing_docs)]
use std::os::raw::{c_char, c_void};

pub const RNNT_SUCCESS: i32 = 0;
pub const RNNT_INVALID_ARGUMENT: i32 = 1;
pub const RNNT_BUFFER_TOO_SMALL: i32 = 2;
pub const RNNT_UNSUPPORTED: i32 = 3;
pub const RNNT_GPU_UNAVAILABLE: i32 = 4;
pub const RNNT_GPU_ERROR: i32 = 5;
pub const RNNT_OUT_OF_MEMORY: i32 = 6;
pub const RNNT_INTERNAL_ERROR: i32 = 7;
pub const RNNT_CALLBACK_FAILED: i32 = 8;
pub const RNNT_CANCELLED: i32 = 9;
pub const RNNT_OUTCOME_OK: i32 = 0;
pub const RNNT_OUTCOME_NO_PATH: i32 = 1;
pub const RNNT_OUTCOME_NOT_FINITE: i32 = 2;
pub const RNNT_OUTCOME_BAD_INPUT: i32 = 3;
pub const RNNT_CPU: i32 = 0;
pub const RNNT_GPU: i32 = 1;
pub const RNNT_FLOAT32: i32 = 0;
pub const RNNT_FLOAT64: i32 = 1;
pub const RNNT_FLOAT16: i32 = 2;
pub const RNNT_BFLOAT16: i32 = 3;
pub const RNNT_LOGITS: i32 = 0;
pub const RNNT_LOG_PROBS: i32 = 1;
pub const RNNT_ARC_SCORES: i32 = 2;
pub const RNNT_OVERWRITE: i32 = 0;
pub const RNNT_ACCUMULATE: i32 = 1;
pub const RNNT_KERNELS_BEST: i32 = 0;
pub const RNNT_KERNELS_BASELINE: i32 = 1;
pub const RNNT_KERNELS_AVX2: i32 = 2;
pub const RNNT_KERNELS_AVX512: i32 = 3;
pub const RNNT_KERNELS_AVX512_BF16: i32 = 4;
pub const RNNT_LATTICE_REGULAR: i32 = 0;
pub const RNNT_LATTICE_MODIFIED: i32 = 1;
pub const RNNT_LATTICE_CONSTRAINED: i32 = 2;
pub const RNNT_LATTICE_TDT: i32 = 3;
pub const RNNT_LATTICE_MULTI_BLANK: i32 = 4;
pub const RNNT_NO_FLOOR: i32 = -1;
pub const RNNT_MAX_DURATIONS: i32 = 16;
pub const RNNT_ACTIVATION_TANH: i32 = 0;
pub const RNNT_ACTIVATION_RELU: i32 = 1;
pub const RNNT_ACTIVATION_IDENTITY: i32 = 2;
pub const RNNT_ACTIVATION_SIGMOID: i32 = 3;
pub const RNNT_ACTIVATION_GELU: i32 = 4;
pub const RNNT_ACTIVATION_LEAKY_RELU: i32 = 5;
pub const RNNT_PART_ACOUSTIC: i32 = 0;
pub const RNNT_PART_LANGUAGE_MODEL: i32 = 1;
pub const RNNT_PART_HOTWORDS: i32 = 2;
pub const RNNT_PARTS: i32 = 3;
pub const RNNT_STEP_SPLICE: i32 = 0;
pub const RNNT_STEP_COPY: i32 = 1;
pub const RNNT_STEP_LENGTH_NORM: i32 = 2;
pub const RNNT_STEP_ADD_SHIFT: i32 = 3;
pub const RNNT_STEP_RESCALE: i32 = 4;
pub const RNNT_FORMAT_BINARY: i32 = 0;
pub const RNNT_FORMAT_TEXT: i32 = 1;
pub const RNNT_FORMAT_SUMMARY: i32 = 2;
pub const RNNT_SENTENCE_START: i32 = 1;
pub const RNNT_SENTENCE_END: i32 = 2;
pub const RNNT_ATTRIBUTE_INT: i32 = 0;
pub const RNNT_ATTRIBUTE_FLOAT: i32 = 1;
pub const RNNT_ATTRIBUTE_BOOL: i32 = 2;
pub const RNNT_ATTRIBUTE_CHOICE: i32 = 3;
pub const RNNT_ATTRIBUTE_INTS: i32 = 4;
pub const RNNT_PORT_FLOAT: i32 = 0;
pub const RNNT_PORT_REAL: i32 = 1;
pub const RNNT_PORT_INT32: i32 = 2;
pub const RNNT_PORT_INT64: i32 = 3;
pub const RNNT_PORT_UINT8: i32 = 4;
pub const RNNT_PORT_OPTIONAL: i32 = 1;
pub const RNNT_PORT_HIDDEN: i32 = 2;
pub const RNNT_PORT_DIFFERENTIABLE: i32 = 4;
pub const RNNT_PORT_BACKWARD_READS: i32 = 8;
pub const RNNT_PORT_STRIDED: i32 = 16;
pub const RNNT_PORT_IN_PLACE: i32 = 32;
pub const RNNT_DEVICE_CPU: i32 = 1;
pub const RNNT_DEVICE_CUDA: i32 = 2;
pub const RNNT_CODE_INT: i32 = 0;
pub const RNNT_CODE_UINT: i32 = 1;
pub const RNNT_CODE_FLOAT: i32 = 2;
pub const RNNT_CODE_BFLOAT: i32 = 4;
pub const RNNT_MAX_RANK: i32 = 4;
pub const RNNT_PASS_INFERENCE: i32 = 0;
pub const RNNT_PASS_FORWARD: i32 = 1;
pub const RNNT_PASS_BACKWARD: i32 = 2;
pub const RNNT_TOKENS_DETECT: i32 = 0;
pub const RNNT_TOKENS_CHARACTERS: i32 = 1;
pub const RNNT_TOKENS_SENTENCEPIECE: i32 = 2;
pub const RNNT_TOKENS_WORDPIECE: i32 = 3;
pub const RNNT_TOKENS_WORDS: i32 = 4;
pub const RNNT_TOKEN_WRITTEN: i32 = 0;
pub const RNNT_TOKEN_SILENT: i32 = 1;
pub const RNNT_TOKEN_SPECIAL: i32 = 2;
pub const RNNT_TOKEN_BY_NAME: i32 = 3;
pub const RNNT_CASE_EITHER: i32 = 0;
pub const RNNT_CASE_LOWER: i32 = 1;
pub const RNNT_CASE_UPPER: i32 = 2;
pub const RNNT_UNLISTED_ARE_UNKNOWN: i32 = 0;
pub const RNNT_UNLISTED_KEEP_SCORES: i32 = 1;
pub const RNNT_RESCUE_DEFAULT: i32 = 0;
pub const RNNT_RESCUE_ON: i32 = 1;
pub const RNNT_RESCUE_OFF: i32 = 2;
pub const RNNT_LINE_WIDTH: i32 = 42;
pub const RNNT_CTC_BEAM_WIDTH: i32 = 25;
pub const RNNT_TRANSDUCER_MAX_SYMBOLS: i32 = 10;
pub const RNNT_FILLER_PENALTY: f64 = 1.5;
pub const RNNT_SKIP_PENALTY: f64 = 2.0;
pub const RNNT_SHORTEST_CUE: f64 = 0.7;
pub const RNNT_LONGEST_CUE: f64 = 7.0;
pub const RNNT_CTC_MODEL_WEIGHT: f64 = 0.5;
pub const RNNT_CTC_WORD_BONUS: f64 = 0.5;
pub const RNNT_CTC_UNKNOWN_WORD_SCORE: f64 = -10.0;
pub const RNNT_CTC_UNKNOWN_BYTE_SCORE: f64 = -0.5;
pub const RNNT_CTC_HOTWORD_WEIGHT: f64 = 1.0;
pub const RNNT_CTC_CLASS_MARGIN: f64 = 6.0;
pub const RNNT_CTC_SCORE_MARGIN: f64 = 12.0;
pub const RNNT_TRANSDUCER_MODEL_WEIGHT: f64 = 0.1;
pub const RNNT_TRANSDUCER_WORD_BONUS: f64 = 1.0;
pub const RNNT_TRANSDUCER_UNKNOWN_WORD_SCORE: f64 = -0.5;
pub const RNNT_TRANSDUCER_UNKNOWN_BYTE_SCORE: f64 = 0.0;
pub const RNNT_TRANSDUCER_HOTWORD_WEIGHT: f64 = 1.5;
pub const RNNT_TRANSDUCER_CLASS_MARGIN: f64 = 6.0;
pub const RNNT_TRANSDUCER_SCORE_MARGIN: f64 = 10.0;

pub type rnnt_status = i32;
pub type rnnt_cancel_check = Option<unsafe extern "C" fn(context: *mut c_void) -> i32>;
pub type rnnt_read_function = Option<unsafe extern "C" fn(context: *mut c_void, buffer: *mut c_void, capacity: i64) -> i64>;

#[repr(C)] pub struct rnnt_scorer { _opaque: [u8; 0] }
#[repr(C)] pub struct rnnt_ctc_stream { _opaque: [u8; 0] }
#[repr(C)] pub struct rnnt_transform { _opaque: [u8; 0] }
#[repr(C)] pub struct rnnt_ngram_model { _opaque: [u8; 0] }
#[repr(C)] pub struct rnnt_op { _opaque: [u8; 0] }
#[repr(C)] pub struct rnnt_vocabulary { _opaque: [u8; 0] }
#[repr(C)] pub struct rnnt_text_scorer { _opaque: [u8; 0] }
#[repr(C)] pub struct rnnt_transcripts { _opaque: [u8; 0] }
#[repr(C)] pub struct rnnt_text_stream { _opaque: [u8; 0] }
#[repr(C)] pub struct rnnt_text_alignment { _opaque: [u8; 0] }
#[repr(C)] pub struct rnnt_weights { _opaque: [u8; 0] }
#[repr(C)] pub struct rnnt_transducer_model { _opaque: [u8; 0] }

#[repr(C)]
#[derive(Clone, Copy, Debug)]
pub struct rnnt_options {
    pub struct_size: u32,
    pub loc: i32,
    pub stream: *mut c_void,
    pub blank: i32,
    pub num_threads: i32,
    pub input_kind: i32,
    pub gradient_mode: i32,
    pub zero_infinity: i32,
    pub max_kernels: i32,
    pub clamp: f64,
    pub occupancy_floor: f64,
    pub fastemit_lambda: f64,
    pub delay_penalty: f64,
    pub lattice: i32,
    pub duration_count: i32,
    pub durations: [i32; 16],
    pub sigma: f64,
}

#[repr(C)]
#[derive(Clone, Copy, Debug, Default)]
pub struct rnnt_shape {
    pub struct_size: u32,
    pub dtype: i32,
    pub batch: i64,
    pub max_frames: i64,
    pub max_labels: i64,
    pub classes: i64,
    pub strides: [i64; 3],
    pub gradient_strides: [i64; 3],
    pub total_rows: i64,
    pub total_labels: i64,
    pub band_width: i64,
}

#[repr(C)]
#[derive(Clone, Copy, Debug, Default)]
pub struct rnnt_joiner {
    pub struct_size: u32,
    pub activation: i32,
    pub width: i64,
    pub dropout: f64,
}

/// `rnnt_joiner` as of 1.1. Set `struct_size` to the size of this one, and cast a
/// pointer to it.
#[repr(C)]
#[derive(Clone, Copy, Debug, Default)]
pub struct rnnt_joiner_1_1 {
    pub first: rnnt_joiner,
    pub every_row: i32,
    pub allow_tf32: i32,
}

#[repr(C)]
#[derive(Clone, Copy, Debug)]
pub struct rnnt_capabilities {
    pub struct_size: u32,
    pub kernels: i32,
    pub kernels_name: *const c_char,
    pub threads: i32,
    pub has_openmp: i32,
    pub cuda_version: i32,
    pub gpu_count: i32,
}

#[repr(C)]
#[derive(Clone, Copy, Debug, Default)]
pub struct rnnt_cue_layout {
    pub struct_size: u32,
    pub line_width: i32,
    pub shortest: f64,
    pub longest: f64,
}

#[repr(C)]
#[derive(Clone, Copy, Debug, Default)]
pub struct rnnt_language_model {
    pub struct_size: u32,
    pub state_bytes: i32,
    pub max_score: f64,
    pub start: Option<unsafe extern "C" fn(context: *mut c_void, state: *mut c_void) -> i32>,
    pub advance: Option<unsafe extern "C" fn(context: *mut c_void, state: *const c_void, token: i32, next_state: *mut c_void, score: *mut f64) -> i32>,
    pub finish: Option<unsafe extern "C" fn(context: *mut c_void, state: *const c_void, score: *mut f64) -> i32>,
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
#[derive(Clone, Copy, Debug, Default)]
pub struct rnnt_step {
    pub struct_size: u32,
    pub kind: i32,
    pub count: i32,
    pub learn_rate_coef: f32,
}

#[repr(C)]
#[derive(Clone, Copy, Debug, Default)]
pub struct rnnt_transform_info {
    pub struct_size: u32,
    pub input_dim: i32,
    pub output_dim: i32,
    pub step_count: i32,
    pub parameter_count: i64,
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

#[repr(C)]
#[derive(Clone, Copy, Debug)]
pub struct rnnt_attribute_info {
    pub struct_size: u32,
    pub r#type: i32,
    pub name: *const c_char,
    pub default_value: *const c_char,
    pub choices: *const c_char,
    pub help: *const c_char,
}

#[repr(C)]
#[derive(Clone, Copy, Debug)]
pub struct rnnt_port_info {
    pub struct_size: u32,
    pub r#type: i32,
    pub flags: u64,
    pub name: *const c_char,
    pub axes: *const c_char,
    pub help: *const c_char,
}

#[repr(C)]
#[derive(Clone, Copy, Debug)]
pub struct rnnt_op_info {
    pub struct_size: u32,
    pub attribute_count: i32,
    pub input_count: i32,
    pub output_count: i32,
    pub name: *const c_char,
    pub description: *const c_char,
    pub attributes: *const *const rnnt_attribute_info,
    pub inputs: *const *const rnnt_port_info,
    pub outputs: *const *const rnnt_port_info,
    pub formulas: *const c_char,
}

#[repr(C)]
#[derive(Clone, Copy, Debug)]
pub struct rnnt_tensor {
    pub data: *mut c_void,
    pub device_type: i32,
    pub device_id: i32,
    pub ndim: i32,
    pub code: u8,
    pub bits: u8,
    pub lanes: u16,
    pub shape: *mut i64,
    pub strides: *mut i64,
    pub byte_offset: u64,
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

/// `rnnt_text_scoring` as of 1.2. Set `struct_size` to the size of this one, and cast a
/// pointer to it.
#[repr(C)]
#[derive(Clone, Copy, Debug, Default)]
pub struct rnnt_text_scoring_1_2 {
    pub first: rnnt_text_scoring,
    pub unlisted_words: i64,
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
#[derive(Clone, Copy, Debug, Default)]
pub struct rnnt_segment_scoring {
    pub struct_size: u32,
    pub space: i32,
    pub filler_penalty: f64,
    pub skip_penalty: f64,
}

#[repr(C)]
#[derive(Clone, Copy, Debug, Default)]
pub struct rnnt_text_alignment_info {
    pub struct_size: u32,
    pub outcome: i32,
    pub words: i64,
    pub score: f64,
}

#[repr(C)]
#[derive(Clone, Copy, Debug, Default)]
pub struct rnnt_predictor {
    pub struct_size: u32,
    pub state_bytes: i32,
    pub advance: Option<unsafe extern "C" fn(context: *mut c_void, count: i32, tokens: *const i32, states: *const c_void, next_states: *mut c_void, outputs: *mut f32) -> i32>,
}

#[repr(C)]
#[derive(Clone, Copy, Debug, Default)]
pub struct rnnt_transducer_design {
    pub struct_size: u32,
    pub activation: i32,
    pub starts_from_zeros: i32,
    pub weight_bits: i32,
}

/// `rnnt_transducer_design` as of 1.2. Set `struct_size` to the size of this one, and cast a
/// pointer to it.
#[repr(C)]
#[derive(Clone, Copy, Debug)]
pub struct rnnt_transducer_design_1_2 {
    pub first: rnnt_transducer_design,
    pub rescue: i32,
    pub suppress_count: i32,
    pub suppress: *const i32,
    pub blank_penalty: f64,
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
    pub fn get_workspace_size(shape: *const rnnt_shape, options: *const rnnt_options, bytes: *mut usize) -> rnnt_status;
    pub fn compute_rnnt_loss(logits: *const c_void, gradients: *mut c_void, labels: *const i32, input_lengths: *const i32, label_lengths: *const i32, costs: *mut c_void, outcomes: *mut i32, workspace: *mut c_void, workspace_bytes: usize, shape: *const rnnt_shape, options: *const rnnt_options) -> rnnt_status;
    pub fn rnnt_transducer_sizes(shape: *const rnnt_shape, options: *const rnnt_options, saved_bytes: *mut usize, scratch_bytes: *mut usize) -> rnnt_status;
    pub fn rnnt_transducer_loss(logits: *const c_void, gradients: *mut c_void, scales: *const c_void, labels: *const i32, input_lengths: *const i32, label_lengths: *const i32, label_offsets: *const i64, row_offsets: *const i64, band_starts: *const i32, label_windows: *const i32, costs: *mut c_void, outcomes: *mut i32, workspace: *mut c_void, workspace_bytes: usize, shape: *const rnnt_shape, options: *const rnnt_options) -> rnnt_status;
    pub fn rnnt_transducer_forward(logits: *const c_void, labels: *const i32, input_lengths: *const i32, label_lengths: *const i32, label_offsets: *const i64, row_offsets: *const i64, band_starts: *const i32, label_windows: *const i32, costs: *mut c_void, outcomes: *mut i32, saved: *mut c_void, saved_bytes: usize, scratch: *mut c_void, scratch_bytes: usize, shape: *const rnnt_shape, options: *const rnnt_options) -> rnnt_status;
    pub fn rnnt_transducer_backward(logits: *const c_void, gradients: *mut c_void, scales: *const c_void, saved: *const c_void, saved_bytes: usize, shape: *const rnnt_shape, options: *const rnnt_options) -> rnnt_status;
    pub fn rnnt_lattice(arc_scores: *const c_void, posteriors: *mut c_void, input_lengths: *const i32, label_lengths: *const i32, row_offsets: *const i64, band_starts: *const i32, label_windows: *const i32, costs: *mut c_void, outcomes: *mut i32, workspace: *mut c_void, workspace_bytes: usize, shape: *const rnnt_shape, options: *const rnnt_options) -> rnnt_status;
    pub fn rnnt_choose_bands(posteriors: *const c_void, input_lengths: *const i32, label_lengths: *const i32, band_starts: *mut i32, shape: *const rnnt_shape, options: *const rnnt_options) -> rnnt_status;
    pub fn rnnt_joint_sizes(joiner: *const rnnt_joiner, shape: *const rnnt_shape, options: *const rnnt_options, saved_bytes: *mut usize, scratch_bytes: *mut usize) -> rnnt_status;
    pub fn rnnt_joint_forward(encoder: *const c_void, predictor: *const c_void, weight: *const c_void, bias: *const c_void, seed: *const u32, labels: *const i32, input_lengths: *const i32, label_lengths: *const i32, label_offsets: *const i64, band_starts: *const i32, label_windows: *const i32, costs: *mut c_void, outcomes: *mut i32, kept_cells: *mut i32, saved: *mut c_void, saved_bytes: usize, scratch: *mut c_void, scratch_bytes: usize, joiner: *const rnnt_joiner, shape: *const rnnt_shape, options: *const rnnt_options) -> rnnt_status;
    pub fn rnnt_joint_backward(encoder: *const c_void, predictor: *const c_void, weight: *const c_void, bias: *const c_void, seed: *const u32, encoder_gradient: *mut c_void, predictor_gradient: *mut c_void, weight_gradient: *mut c_void, bias_gradient: *mut c_void, scales: *const c_void, saved: *const c_void, saved_bytes: usize, scratch: *mut c_void, scratch_bytes: usize, joiner: *const rnnt_joiner, shape: *const rnnt_shape, options: *const rnnt_options) -> rnnt_status;
    pub fn rnnt_ctc_sizes(shape: *const rnnt_shape, options: *const rnnt_options, saved_bytes: *mut usize, scratch_bytes: *mut usize) -> rnnt_status;
    pub fn rnnt_ctc_costs_workspace_size(shape: *const rnnt_shape, options: *const rnnt_options, bytes: *mut usize) -> rnnt_status;
    pub fn rnnt_ctc_loss(logits: *const c_void, gradients: *mut c_void, scales: *const c_void, labels: *const i32, input_lengths: *const i32, label_lengths: *const i32, label_offsets: *const i64, costs: *mut c_void, outcomes: *mut i32, workspace: *mut c_void, workspace_bytes: usize, shape: *const rnnt_shape, options: *const rnnt_options) -> rnnt_status;
    pub fn rnnt_ctc_forward(logits: *const c_void, labels: *const i32, input_lengths: *const i32, label_lengths: *const i32, label_offsets: *const i64, costs: *mut c_void, outcomes: *mut i32, saved: *mut c_void, saved_bytes: usize, scratch: *mut c_void, scratch_bytes: usize, shape: *const rnnt_shape, options: *const rnnt_options) -> rnnt_status;
    pub fn rnnt_ctc_backward(logits: *const c_void, gradients: *mut c_void, scales: *const c_void, saved: *const c_void, saved_bytes: usize, shape: *const rnnt_shape, options: *const rnnt_options) -> rnnt_status;
    pub fn rnnt_ctc_align_workspace_size(shape: *const rnnt_shape, options: *const rnnt_options, bytes: *mut usize) -> rnnt_status;
    pub fn rnnt_ctc_align(logits: *const c_void, labels: *const i32, input_lengths: *const i32, label_lengths: *const i32, label_offsets: *const i64, paths: *mut i32, frame_scores: *mut f64, spans: *mut i32, confidences: *mut f64, scores: *mut f64, outcomes: *mut i32, workspace: *mut c_void, workspace_bytes: usize, shape: *const rnnt_shape, options: *const rnnt_options) -> rnnt_status;
    pub fn rnnt_transducer_align_workspace_size(shape: *const rnnt_shape, options: *const rnnt_options, bytes: *mut usize) -> rnnt_status;
    pub fn rnnt_transducer_align(logits: *const c_void, labels: *const i32, input_lengths: *const i32, label_lengths: *const i32, label_offsets: *const i64, row_offsets: *const i64, band_starts: *const i32, label_windows: *const i32, label_frames: *mut i32, scores: *mut f64, outcomes: *mut i32, workspace: *mut c_void, workspace_bytes: usize, shape: *const rnnt_shape, options: *const rnnt_options) -> rnnt_status;
    pub fn rnnt_check_labels(labels: *const i32, input_lengths: *const i32, label_lengths: *const i32, label_offsets: *const i64, shape: *const rnnt_shape, options: *const rnnt_options) -> rnnt_status;
    pub fn rnnt_version() -> i32;
    pub fn rnnt_status_string(status: rnnt_status) -> *const c_char;
    pub fn rnnt_last_error() -> *const c_char;
    pub fn rnnt_set_cancel_check(check: rnnt_cancel_check, context: *mut c_void);
    pub fn rnnt_get_capabilities(options: *const rnnt_options, capabilities: *mut rnnt_capabilities) -> rnnt_status;
    pub fn rnnt_cues_lay_out(texts: *const c_char, offsets: *const i64, passages: i64, word_offsets: *const i64, word_places: *const i64, word_times: *const f64, layout: *const rnnt_cue_layout, cue_texts: *mut c_char, cue_offsets: *mut i64, cue_times: *mut f64, cues: *mut i64) -> rnnt_status;
    pub fn rnnt_cues_to_srt(texts: *const c_char, offsets: *const i64, times: *const f64, cues: i64, file: *mut c_char, capacity: i64, file_bytes: *mut i64) -> rnnt_status;
    pub fn rnnt_cues_to_webvtt(texts: *const c_char, offsets: *const i64, times: *const f64, cues: i64, file: *mut c_char, capacity: i64, file_bytes: *mut i64) -> rnnt_status;
    pub fn rnnt_cues_to_ctm(texts: *const c_char, offsets: *const i64, times: *const f64, confidences: *const f64, cues: i64, recording: *const c_char, recording_bytes: i64, channel: i32, file: *mut c_char, capacity: i64, file_bytes: *mut i64) -> rnnt_status;
    pub fn rnnt_cues_to_textgrid(texts: *const c_char, offsets: *const i64, times: *const f64, tier_offsets: *const i64, names: *const c_char, name_offsets: *const i64, tiers: i64, duration: f64, file: *mut c_char, capacity: i64, file_bytes: *mut i64) -> rnnt_status;
    pub fn rnnt_ctc_greedy_search(logits: *const c_void, input_lengths: *const i32, tokens: *mut i32, frames: *mut i32, lengths: *mut i32, scores: *mut f64, outcomes: *mut i32, shape: *const rnnt_shape, options: *const rnnt_options) -> rnnt_status;
    pub fn rnnt_scorer_create(hotword_tokens: *const i32, hotword_offsets: *const i64, hotword_bonuses: *const f64, hotword_count: i64, model: *const rnnt_language_model, context: *mut c_void, scorer: *mut *mut rnnt_scorer) -> rnnt_status;
    pub fn rnnt_scorer_destroy(scorer: *mut rnnt_scorer);
    pub fn rnnt_ctc_beam_search(logits: *const c_void, input_lengths: *const i32, scorer: *const rnnt_scorer, tokens: *mut i32, frames: *mut i32, lengths: *mut i32, scores: *mut f64, score_parts: *mut f64, counts: *mut i32, outcomes: *mut i32, search: *const rnnt_search, shape: *const rnnt_shape, options: *const rnnt_options) -> rnnt_status;
    pub fn rnnt_ctc_stream_create(classes: i64, scorer: *const rnnt_scorer, search: *const rnnt_search, options: *const rnnt_options, stream: *mut *mut rnnt_ctc_stream) -> rnnt_status;
    pub fn rnnt_ctc_stream_feed(stream: *mut rnnt_ctc_stream, logits: *const c_void, shape: *const rnnt_shape) -> rnnt_status;
    pub fn rnnt_ctc_stream_finish(stream: *mut rnnt_ctc_stream) -> rnnt_status;
    pub fn rnnt_ctc_stream_read(stream: *const rnnt_ctc_stream, max_tokens: i64, tokens: *mut i32, frames: *mut i32, lengths: *mut i32, scores: *mut f64, score_parts: *mut f64, counts: *mut i32, outcomes: *mut i32) -> rnnt_status;
    pub fn rnnt_ctc_stream_reset(stream: *mut rnnt_ctc_stream) -> rnnt_status;
    pub fn rnnt_ctc_stream_destroy(stream: *mut rnnt_ctc_stream);
    pub fn rnnt_transform_create(input_dim: i32, transform: *mut *mut rnnt_transform) -> rnnt_status;
    pub fn rnnt_transform_append(transform: *mut rnnt_transform, step: *const rnnt_step, indices: *const i32, values: *const f32) -> rnnt_status;
    pub fn rnnt_transform_read(bytes: *const c_void, size: usize, transform: *mut *mut rnnt_transform) -> rnnt_status;
    pub fn rnnt_transform_destroy(transform: *mut rnnt_transform);
    pub fn rnnt_transform_write(transform: *const rnnt_transform, format: i32, buffer: *mut c_void, capacity: usize, size: *mut usize) -> rnnt_status;
    pub fn rnnt_transform_get_info(transform: *const rnnt_transform, info: *mut rnnt_transform_info) -> rnnt_status;
    pub fn rnnt_transform_get_step(transform: *const rnnt_transform, index: i32, step: *mut rnnt_step, indices: *mut i32) -> rnnt_status;
    pub fn rnnt_transform_get_parameters(transform: *const rnnt_transform, parameters: *mut f32, count: i64) -> rnnt_status;
    pub fn rnnt_transform_set_parameters(transform: *mut rnnt_transform, parameters: *const f32, count: i64) -> rnnt_status;
    pub fn rnnt_transform_update(transform: *mut rnnt_transform, gradient: *const f32, count: i64, learn_rate: f64) -> rnnt_status;
    pub fn rnnt_transform_sizes(transform: *const rnnt_transform, batch: i64, max_frames: i64, options: *const rnnt_options, forward_bytes: *mut usize, backward_bytes: *mut usize) -> rnnt_status;
    pub fn rnnt_transform_forward(transform: *const rnnt_transform, parameters: *const f32, input: *const f32, lengths: *const i32, output: *mut f32, batch: i64, max_frames: i64, workspace: *mut c_void, workspace_bytes: usize, options: *const rnnt_options) -> rnnt_status;
    pub fn rnnt_transform_backward(transform: *const rnnt_transform, parameters: *const f32, input: *const f32, lengths: *const i32, output_gradient: *const f32, input_gradient: *mut f32, parameter_gradient: *mut f32, batch: i64, max_frames: i64, workspace: *mut c_void, workspace_bytes: usize, options: *const rnnt_options) -> rnnt_status;
    pub fn rnnt_ngram_model_load(path: *const c_char, model: *mut *mut rnnt_ngram_model) -> rnnt_status;
    pub fn rnnt_ngram_model_read(read: rnnt_read_function, context: *mut c_void, model: *mut *mut rnnt_ngram_model) -> rnnt_status;
    pub fn rnnt_ngram_model_destroy(model: *mut rnnt_ngram_model);
    pub fn rnnt_ngram_model_get_info(model: *const rnnt_ngram_model, info: *mut rnnt_ngram_info) -> rnnt_status;
    pub fn rnnt_ngram_model_get_words(model: *const rnnt_ngram_model, words: *mut c_char, capacity: i64) -> rnnt_status;
    pub fn rnnt_ngram_model_score(model: *const rnnt_ngram_model, text: *const c_char, text_bytes: i64, boundaries: i32, score: *mut f64, unknown_words: *mut i64) -> rnnt_status;
    pub fn rnnt_op_describe(index: i32) -> *const rnnt_op_info;
    pub fn rnnt_op_create(name: *const c_char, keys: *const *const c_char, values: *const *const c_char, count: i32, op: *mut *mut rnnt_op) -> rnnt_status;
    pub fn rnnt_op_destroy(op: *mut rnnt_op);
    pub fn rnnt_op_infer(op: *const rnnt_op, inputs: *const *const rnnt_tensor, input_count: i32, outputs: *const *mut rnnt_tensor, output_count: i32) -> rnnt_status;
    pub fn rnnt_op_check_labels(op: *const rnnt_op, inputs: *const *const rnnt_tensor, input_count: i32) -> rnnt_status;
    pub fn rnnt_op_workspace_size(op: *const rnnt_op, pass: i32, inputs: *const *const rnnt_tensor, input_count: i32, num_threads: i32, bytes: *mut usize) -> rnnt_status;
    pub fn rnnt_op_forward(op: *const rnnt_op, inputs: *const *const rnnt_tensor, input_count: i32, outputs: *const *const rnnt_tensor, output_count: i32, workspace: *mut c_void, workspace_bytes: usize, stream: *mut c_void, num_threads: i32) -> rnnt_status;
    pub fn rnnt_op_backward(op: *const rnnt_op, inputs: *const *const rnnt_tensor, input_gradients: *const *const rnnt_tensor, modes: *const i32, input_count: i32, outputs: *const *const rnnt_tensor, output_gradients: *const *const rnnt_tensor, output_count: i32, workspace: *mut c_void, workspace_bytes: usize, stream: *mut c_void, num_threads: i32) -> rnnt_status;
    pub fn rnnt_vocabulary_create(tokens: *const c_char, offsets: *const i64, special: *const i32, count: i64, blank: i32, style: i32, vocabulary: *mut *mut rnnt_vocabulary) -> rnnt_status;
    pub fn rnnt_vocabulary_destroy(vocabulary: *mut rnnt_vocabulary);
    pub fn rnnt_vocabulary_decode(vocabulary: *const rnnt_vocabulary, tokens: *const i32, count: i64, text: *mut c_char, capacity: i64, text_bytes: *mut i64) -> rnnt_status;
    pub fn rnnt_vocabulary_get_case(vocabulary: *const rnnt_vocabulary, letter_case: *mut i32) -> rnnt_status;
    pub fn rnnt_vocabulary_normalize(vocabulary: *const rnnt_vocabulary, typed: *const c_char, typed_bytes: i64, text: *mut c_char, capacity: i64, text_bytes: *mut i64) -> rnnt_status;
    pub fn rnnt_vocabulary_spell(vocabulary: *const rnnt_vocabulary, text: *const c_char, text_bytes: i64, tokens: *mut i32, capacity: i64, count: *mut i64) -> rnnt_status;
    pub fn rnnt_find_words(text: *const c_char, text_bytes: i64, word_places: *mut i64, capacity: i64, words: *mut i64) -> rnnt_status;
    pub fn rnnt_text_scorer_create(vocabulary: *const rnnt_vocabulary, model: *const rnnt_ngram_model, lexicon: *const c_char, lexicon_bytes: i64, token_scorer: *const rnnt_scorer, scoring: *const rnnt_text_scoring, scorer: *mut *mut rnnt_text_scorer) -> rnnt_status;
    pub fn rnnt_text_scorer_derive(base: *const rnnt_text_scorer, hotwords: *const c_char, offsets: *const i64, weights: *const f64, count: i64, scoring: *const rnnt_text_scoring, unspellable: *mut i32, scorer: *mut *mut rnnt_text_scorer) -> rnnt_status;
    pub fn rnnt_text_scorer_destroy(scorer: *mut rnnt_text_scorer);
    pub fn rnnt_transcripts_count(transcripts: *const rnnt_transcripts, utterance: i64, count: *mut i32, outcome: *mut i32) -> rnnt_status;
    pub fn rnnt_transcripts_get_info(transcripts: *const rnnt_transcripts, utterance: i64, rank: i32, info: *mut rnnt_transcript_info) -> rnnt_status;
    pub fn rnnt_transcripts_copy(transcripts: *const rnnt_transcripts, utterance: i64, rank: i32, text: *mut c_char, tokens: *mut i32, token_frames: *mut i32, token_confidences: *mut f32, word_frames: *mut i32, word_confidences: *mut f32) -> rnnt_status;
    pub fn rnnt_transcripts_copy_word_places(transcripts: *const rnnt_transcripts, utterance: i64, rank: i32, word_places: *mut i64) -> rnnt_status;
    pub fn rnnt_transcripts_destroy(transcripts: *mut rnnt_transcripts);
    pub fn rnnt_ctc_decode(logits: *const c_void, input_lengths: *const i32, scorer: *const rnnt_text_scorer, search: *const rnnt_search, shape: *const rnnt_shape, options: *const rnnt_options, transcripts: *mut *mut rnnt_transcripts) -> rnnt_status;
    pub fn rnnt_ctc_text_stream_create(scorer: *const rnnt_text_scorer, search: *const rnnt_search, options: *const rnnt_options, stream: *mut *mut rnnt_text_stream) -> rnnt_status;
    pub fn rnnt_text_stream_feed(stream: *mut rnnt_text_stream, rows: *const c_void, shape: *const rnnt_shape) -> rnnt_status;
    pub fn rnnt_text_stream_finish(stream: *mut rnnt_text_stream) -> rnnt_status;
    pub fn rnnt_text_stream_read(stream: *const rnnt_text_stream, transcripts: *mut *mut rnnt_transcripts) -> rnnt_status;
    pub fn rnnt_text_stream_settled(stream: *mut rnnt_text_stream, first_word: i64, transcripts: *mut *mut rnnt_transcripts) -> rnnt_status;
    pub fn rnnt_text_stream_reset(stream: *mut rnnt_text_stream) -> rnnt_status;
    pub fn rnnt_text_stream_destroy(stream: *mut rnnt_text_stream);
    pub fn rnnt_ctc_align_segments(logits: *const c_void, labels: *const i32, word_offsets: *const i64, segment_offsets: *const i64, segments: i64, skip_penalties: *const f64, word_frames: *mut i32, word_confidences: *mut f64, segment_frames: *mut i32, segment_confidences: *mut f64, score: *mut f64, outcome: *mut i32, scoring: *const rnnt_segment_scoring, shape: *const rnnt_shape, options: *const rnnt_options) -> rnnt_status;
    pub fn rnnt_ctc_align_text(logits: *const c_void, texts: *const c_char, offsets: *const i64, segments: i64, skip_penalties: *const f64, vocabulary: *const rnnt_vocabulary, scoring: *const rnnt_segment_scoring, shape: *const rnnt_shape, options: *const rnnt_options, alignment: *mut *mut rnnt_text_alignment) -> rnnt_status;
    pub fn rnnt_align_recognised_text(tokens: *const i32, token_frames: *const i32, confidences: *const f32, count: i64, frames: i64, texts: *const c_char, offsets: *const i64, segments: i64, skip_penalties: *const f64, vocabulary: *const rnnt_vocabulary, scoring: *const rnnt_segment_scoring, alignment: *mut *mut rnnt_text_alignment) -> rnnt_status;
    pub fn rnnt_text_alignment_get_info(alignment: *const rnnt_text_alignment, info: *mut rnnt_text_alignment_info) -> rnnt_status;
    pub fn rnnt_text_alignment_copy(alignment: *const rnnt_text_alignment, segment_frames: *mut i32, segment_confidences: *mut f64, word_offsets: *mut i64, word_places: *mut i64, word_frames: *mut i32, word_confidences: *mut f64) -> rnnt_status;
    pub fn rnnt_text_alignment_destroy(alignment: *mut rnnt_text_alignment);
    pub fn rnnt_transducer_align_labels(logits: *const c_void, labels: *const i32, input_lengths: *const i32, label_lengths: *const i32, label_offsets: *const i64, row_offsets: *const i64, band_starts: *const i32, label_windows: *const i32, label_frames: *mut i32, label_durations: *mut i32, confidences: *mut f64, scores: *mut f64, outcomes: *mut i32, workspace: *mut c_void, workspace_bytes: usize, shape: *const rnnt_shape, options: *const rnnt_options) -> rnnt_status;
    pub fn rnnt_tdt_align(logits: *const c_void, labels: *const i32, input_lengths: *const i32, label_lengths: *const i32, label_offsets: *const i64, row_offsets: *const i64, label_frames: *mut i32, label_durations: *mut i32, scores: *mut f64, outcomes: *mut i32, workspace: *mut c_void, workspace_bytes: usize, shape: *const rnnt_shape, options: *const rnnt_options) -> rnnt_status;
    pub fn rnnt_joint_align_workspace_size(joiner: *const rnnt_joiner, shape: *const rnnt_shape, options: *const rnnt_options, bytes: *mut usize) -> rnnt_status;
    pub fn rnnt_joint_align_labels(encoder: *const c_void, predictor: *const c_void, weight: *const c_void, bias: *const c_void, labels: *const i32, input_lengths: *const i32, label_lengths: *const i32, label_offsets: *const i64, band_starts: *const i32, label_windows: *const i32, label_frames: *mut i32, label_durations: *mut i32, confidences: *mut f64, scores: *mut f64, outcomes: *mut i32, full_rows: *mut i32, workspace: *mut c_void, workspace_bytes: usize, joiner: *const rnnt_joiner, shape: *const rnnt_shape, options: *const rnnt_options) -> rnnt_status;
    pub fn rnnt_joint_align(encoder: *const c_void, predictor: *const c_void, weight: *const c_void, bias: *const c_void, labels: *const i32, input_lengths: *const i32, label_lengths: *const i32, label_offsets: *const i64, band_starts: *const i32, label_windows: *const i32, label_frames: *mut i32, label_durations: *mut i32, scores: *mut f64, outcomes: *mut i32, full_rows: *mut i32, workspace: *mut c_void, workspace_bytes: usize, joiner: *const rnnt_joiner, shape: *const rnnt_shape, options: *const rnnt_options) -> rnnt_status;
    pub fn rnnt_weights_create(weights: *mut *mut rnnt_weights) -> rnnt_status;
    pub fn rnnt_weights_set(weights: *mut rnnt_weights, name: *const c_char, tensor: *const c_void, dtype: i32, extents: *const i64, rank: i32) -> rnnt_status;
    pub fn rnnt_weights_destroy(weights: *mut rnnt_weights);
    pub fn rnnt_transducer_model_create(weights: *const rnnt_weights, predictor: *const rnnt_predictor, context: *mut c_void, design: *const rnnt_transducer_design, options: *const rnnt_options, model: *mut *mut rnnt_transducer_model) -> rnnt_status;
    pub fn rnnt_transducer_model_get_info(model: *const rnnt_transducer_model, info: *mut rnnt_transducer_info) -> rnnt_status;
    pub fn rnnt_transducer_model_destroy(model: *mut rnnt_transducer_model);
    pub fn rnnt_transducer_decode(encoder: *const c_void, input_lengths: *const i32, model: *const rnnt_transducer_model, scorer: *const rnnt_text_scorer, search: *const rnnt_search, max_symbols: i32, shape: *const rnnt_shape, options: *const rnnt_options, transcripts: *mut *mut rnnt_transcripts) -> rnnt_status;
    pub fn rnnt_transducer_stream_create(model: *const rnnt_transducer_model, scorer: *const rnnt_text_scorer, search: *const rnnt_search, max_symbols: i32, options: *const rnnt_options, stream: *mut *mut rnnt_text_stream) -> rnnt_status;
}
