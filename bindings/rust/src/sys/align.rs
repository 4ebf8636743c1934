//! `rnnt_align.h`.
use super::*;
use std::os::raw::c_void;

#[repr(C)]
#[derive(Clone, Copy, Debug, Default)]
pub struct rnnt_segment_scoring {
    pub struct_size: u32,
    pub space: i32,
    pub filler_penalty: f64,
    pub skip_penalty: f64,
}

extern "C" {
    pub fn rnnt_ctc_align_segments(
        logits: *const c_void,
        labels: *const i32,
        word_offsets: *const i64,
        segment_offsets: *const i64,
        segments: i64,
        skip_penalties: *const f64,
        word_frames: *mut i32,
        word_confidences: *mut f64,
        segment_frames: *mut i32,
        segment_confidences: *mut f64,
        score: *mut f64,
        outcome: *mut i32,
        scoring: *const rnnt_segment_scoring,
        shape: *const rnnt_shape,
        options: *const rnnt_options,
    ) -> rnnt_status;
    pub fn rnnt_tdt_align(
        logits: *const c_void,
        labels: *const i32,
        input_lengths: *const i32,
        label_lengths: *const i32,
        label_offsets: *const i64,
        row_offsets: *const i64,
        label_frames: *mut i32,
        label_durations: *mut i32,
        scores: *mut f64,
        outcomes: *mut i32,
        workspace: *mut c_void,
        workspace_bytes: usize,
        shape: *const rnnt_shape,
        options: *const rnnt_options,
    ) -> rnnt_status;
    pub fn rnnt_joint_align_workspace_size(
        joiner: *const rnnt_joiner,
        shape: *const rnnt_shape,
        options: *const rnnt_options,
        bytes: *mut usize,
    ) -> rnnt_status;
    pub fn rnnt_joint_align(
        encoder: *const c_void,
        predictor: *const c_void,
        weight: *const c_void,
        bias: *const c_void,
        labels: *const i32,
        input_lengths: *const i32,
        label_lengths: *const i32,
        label_offsets: *const i64,
        band_starts: *const i32,
        label_windows: *const i32,
        label_frames: *mut i32,
        label_durations: *mut i32,
        scores: *mut f64,
        outcomes: *mut i32,
        full_rows: *mut i32,
        workspace: *mut c_void,
        workspace_bytes: usize,
        joiner: *const rnnt_joiner,
        shape: *const rnnt_shape,
        options: *const rnnt_options,
    ) -> rnnt_status;
}
