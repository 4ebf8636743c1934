//! `rnnt_cues.h`.
use super::*;
use std::os::raw::c_char;

extern "C" {
    pub fn rnnt_cues_to_srt(
        texts: *const c_char,
        offsets: *const i64,
        times: *const f64,
        cues: i64,
        file: *mut c_char,
        capacity: i64,
        file_bytes: *mut i64,
    ) -> rnnt_status;
    pub fn rnnt_cues_to_webvtt(
        texts: *const c_char,
        offsets: *const i64,
        times: *const f64,
        cues: i64,
        file: *mut c_char,
        capacity: i64,
        file_bytes: *mut i64,
    ) -> rnnt_status;
    pub fn rnnt_cues_to_ctm(
        texts: *const c_char,
        offsets: *const i64,
        times: *const f64,
        confidences: *const f64,
        cues: i64,
        recording: *const c_char,
        recording_bytes: i64,
        channel: i32,
        file: *mut c_char,
        capacity: i64,
        file_bytes: *mut i64,
    ) -> rnnt_status;
    pub fn rnnt_cues_to_textgrid(
        texts: *const c_char,
        offsets: *const i64,
        times: *const f64,
        tier_offsets: *const i64,
        names: *const c_char,
        name_offsets: *const i64,
        tiers: i64,
        duration: f64,
        file: *mut c_char,
        capacity: i64,
        file_bytes: *mut i64,
    ) -> rnnt_status;
}
