//! `rnnt.h`.
use std::os::raw::{c_char, c_void};

pub type rnnt_status = i32;
pub type rnnt_cancel_check = Option<unsafe extern "C" fn(context: *mut c_void) -> i32>;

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
    pub durations: [i32; RNNT_MAX_DURATIONS as usize],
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

/// All of the header's `rnnt_joiner`. Rust code may write every field of a struct, so one that has been released
/// never gains any. Set `first.struct_size` to the size of this one, and cast a pointer to it.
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

extern "C" {
    pub fn get_workspace_size(
        shape: *const rnnt_shape,
        options: *const rnnt_options,
        bytes: *mut usize,
    ) -> rnnt_status;
    pub fn compute_rnnt_loss(
        logits: *const c_void,
        gradients: *mut c_void,
        labels: *const i32,
        input_lengths: *const i32,
        label_lengths: *const i32,
        costs: *mut c_void,
        outcomes: *mut i32,
        workspace: *mut c_void,
        workspace_bytes: usize,
        shape: *const rnnt_shape,
        options: *const rnnt_options,
    ) -> rnnt_status;
    pub fn rnnt_transducer_sizes(
        shape: *const rnnt_shape,
        options: *const rnnt_options,
        saved_bytes: *mut usize,
        scratch_bytes: *mut usize,
    ) -> rnnt_status;
    pub fn rnnt_transducer_loss(
        logits: *const c_void,
        gradients: *mut c_void,
        scales: *const c_void,
        labels: *const i32,
        input_lengths: *const i32,
        label_lengths: *const i32,
        label_offsets: *const i64,
        row_offsets: *const i64,
        band_starts: *const i32,
        label_windows: *const i32,
        costs: *mut c_void,
        outcomes: *mut i32,
        workspace: *mut c_void,
        workspace_bytes: usize,
        shape: *const rnnt_shape,
        options: *const rnnt_options,
    ) -> rnnt_status;
    pub fn rnnt_transducer_forward(
        logits: *const c_void,
        labels: *const i32,
        input_lengths: *const i32,
        label_lengths: *const i32,
        label_offsets: *const i64,
        row_offsets: *const i64,
        band_starts: *const i32,
        label_windows: *const i32,
        costs: *mut c_void,
        outcomes: *mut i32,
        saved: *mut c_void,
        saved_bytes: usize,
        scratch: *mut c_void,
        scratch_bytes: usize,
        shape: *const rnnt_shape,
        options: *const rnnt_options,
    ) -> rnnt_status;
    pub fn rnnt_transducer_backward(
        logits: *const c_void,
        gradients: *mut c_void,
        scales: *const c_void,
        saved: *const c_void,
        saved_bytes: usize,
        shape: *const rnnt_shape,
        options: *const rnnt_options,
    ) -> rnnt_status;
    pub fn rnnt_lattice(
        arc_scores: *const c_void,
        posteriors: *mut c_void,
        input_lengths: *const i32,
        label_lengths: *const i32,
        row_offsets: *const i64,
        band_starts: *const i32,
        label_windows: *const i32,
        costs: *mut c_void,
        outcomes: *mut i32,
        workspace: *mut c_void,
        workspace_bytes: usize,
        shape: *const rnnt_shape,
        options: *const rnnt_options,
    ) -> rnnt_status;
    pub fn rnnt_choose_bands(
        posteriors: *const c_void,
        input_lengths: *const i32,
        label_lengths: *const i32,
        band_starts: *mut i32,
        shape: *const rnnt_shape,
        options: *const rnnt_options,
    ) -> rnnt_status;
    pub fn rnnt_joint_sizes(
        joiner: *const rnnt_joiner,
        shape: *const rnnt_shape,
        options: *const rnnt_options,
        saved_bytes: *mut usize,
        scratch_bytes: *mut usize,
    ) -> rnnt_status;
    pub fn rnnt_joint_forward(
        encoder: *const c_void,
        predictor: *const c_void,
        weight: *const c_void,
        bias: *const c_void,
        seed: *const u32,
        labels: *const i32,
        input_lengths: *const i32,
        label_lengths: *const i32,
        label_offsets: *const i64,
        band_starts: *const i32,
        label_windows: *const i32,
        costs: *mut c_void,
        outcomes: *mut i32,
        kept_cells: *mut i32,
        saved: *mut c_void,
        saved_bytes: usize,
        scratch: *mut c_void,
        scratch_bytes: usize,
        joiner: *const rnnt_joiner,
        shape: *const rnnt_shape,
        options: *const rnnt_options,
    ) -> rnnt_status;
    pub fn rnnt_joint_backward(
        encoder: *const c_void,
        predictor: *const c_void,
        weight: *const c_void,
        bias: *const c_void,
        seed: *const u32,
        encoder_gradient: *mut c_void,
        predictor_gradient: *mut c_void,
        weight_gradient: *mut c_void,
        bias_gradient: *mut c_void,
        scales: *const c_void,
        saved: *const c_void,
        saved_bytes: usize,
        scratch: *mut c_void,
        scratch_bytes: usize,
        joiner: *const rnnt_joiner,
        shape: *const rnnt_shape,
        options: *const rnnt_options,
    ) -> rnnt_status;
    pub fn rnnt_ctc_sizes(
        shape: *const rnnt_shape,
        options: *const rnnt_options,
        saved_bytes: *mut usize,
        scratch_bytes: *mut usize,
    ) -> rnnt_status;
    pub fn rnnt_ctc_loss(
        logits: *const c_void,
        gradients: *mut c_void,
        scales: *const c_void,
        labels: *const i32,
        input_lengths: *const i32,
        label_lengths: *const i32,
        label_offsets: *const i64,
        costs: *mut c_void,
        outcomes: *mut i32,
        workspace: *mut c_void,
        workspace_bytes: usize,
        shape: *const rnnt_shape,
        options: *const rnnt_options,
    ) -> rnnt_status;
    pub fn rnnt_ctc_forward(
        logits: *const c_void,
        labels: *const i32,
        input_lengths: *const i32,
        label_lengths: *const i32,
        label_offsets: *const i64,
        costs: *mut c_void,
        outcomes: *mut i32,
        saved: *mut c_void,
        saved_bytes: usize,
        scratch: *mut c_void,
        scratch_bytes: usize,
        shape: *const rnnt_shape,
        options: *const rnnt_options,
    ) -> rnnt_status;
    pub fn rnnt_ctc_backward(
        logits: *const c_void,
        gradients: *mut c_void,
        scales: *const c_void,
        saved: *const c_void,
        saved_bytes: usize,
        shape: *const rnnt_shape,
        options: *const rnnt_options,
    ) -> rnnt_status;
    pub fn rnnt_ctc_align_workspace_size(
        shape: *const rnnt_shape,
        options: *const rnnt_options,
        bytes: *mut usize,
    ) -> rnnt_status;
    pub fn rnnt_ctc_align(
        logits: *const c_void,
        labels: *const i32,
        input_lengths: *const i32,
        label_lengths: *const i32,
        label_offsets: *const i64,
        paths: *mut i32,
        frame_scores: *mut f64,
        spans: *mut i32,
        confidences: *mut f64,
        scores: *mut f64,
        outcomes: *mut i32,
        workspace: *mut c_void,
        workspace_bytes: usize,
        shape: *const rnnt_shape,
        options: *const rnnt_options,
    ) -> rnnt_status;
    pub fn rnnt_transducer_align_workspace_size(
        shape: *const rnnt_shape,
        options: *const rnnt_options,
        bytes: *mut usize,
    ) -> rnnt_status;
    pub fn rnnt_transducer_align(
        logits: *const c_void,
        labels: *const i32,
        input_lengths: *const i32,
        label_lengths: *const i32,
        label_offsets: *const i64,
        row_offsets: *const i64,
        band_starts: *const i32,
        label_windows: *const i32,
        label_frames: *mut i32,
        scores: *mut f64,
        outcomes: *mut i32,
        workspace: *mut c_void,
        workspace_bytes: usize,
        shape: *const rnnt_shape,
        options: *const rnnt_options,
    ) -> rnnt_status;
    pub fn rnnt_check_labels(
        labels: *const i32,
        input_lengths: *const i32,
        label_lengths: *const i32,
        label_offsets: *const i64,
        shape: *const rnnt_shape,
        options: *const rnnt_options,
    ) -> rnnt_status;
    pub fn rnnt_version() -> i32;
    pub fn rnnt_status_string(status: rnnt_status) -> *const c_char;
    pub fn rnnt_last_error() -> *const c_char;
    pub fn rnnt_set_cancel_check(check: rnnt_cancel_check, context: *mut c_void);
    pub fn rnnt_get_capabilities(
        options: *const rnnt_options,
        capabilities: *mut rnnt_capabilities,
    ) -> rnnt_status;
}
