//! Timed text as the content of a file. No text can end its cue or be read as markup.
use crate::arguments::{input, zeros};
use crate::error::{check, invalid, Result};
use crate::strings::{text, Strings};
use crate::sys::*;
use std::{os::raw::c_char, ptr::null_mut};

/// A subtitle, a sentence or a word. Times are seconds. Writers take cues in the order of their starts.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Cue {
    pub text: String,
    pub start: f64,
    pub end: f64,
    /// In [0, 1]. Only CTM has a place for it.
    pub confidence: Option<f64>,
}

impl Cue {
    pub fn new(text: impl Into<String>, start: f64, end: f64) -> Self {
        Self { text: text.into(), start, end, confidence: None }
    }
}

/// SubRip subtitles.
pub fn to_srt(cues: &[Cue]) -> Result<String> {
    write(cues.iter(), |texts, offsets, times, file, capacity, size| unsafe {
        rnnt_cues_to_srt(texts, offsets, times, cues.len() as i64, file, capacity, size)
    })
}

/// WebVTT subtitles.
pub fn to_webvtt(cues: &[Cue]) -> Result<String> {
    write(cues.iter(), |texts, offsets, times, file, capacity, size| unsafe {
        rnnt_cues_to_webvtt(texts, offsets, times, cues.len() as i64, file, capacity, size)
    })
}

/// NIST's CTM, with a line for each cue. All cues have a confidence, or none does. The first channel is usually 1.
pub fn to_ctm(cues: &[Cue], recording: &str, channel: i32) -> Result<String> {
    let confidences: Option<Vec<f64>> = cues.iter().map(|cue| cue.confidence).collect();
    if confidences.is_none() && cues.iter().any(|cue| cue.confidence.is_some()) {
        return Err(invalid("only some cues have a confidence; give one to all or to none".into()));
    }
    write(cues.iter(), |texts, offsets, times, file, capacity, size| unsafe {
        rnnt_cues_to_ctm(
            texts,
            offsets,
            times,
            input(confidences.as_deref()),
            cues.len() as i64,
            recording.as_ptr().cast(),
            recording.len() as i64,
            channel,
            file,
            capacity,
            size,
        )
    })
}

/// Praat's TextGrid, from the name and the cues of each tier. It lasts `duration` seconds, or until the last cue
/// ends if that is later.
pub fn to_textgrid(tiers: &[(impl AsRef<str>, impl AsRef<[Cue]>)], duration: f64) -> Result<String> {
    let names = Strings::new(tiers.iter().map(|(name, _)| name));
    let (mut cues, mut tier_offsets) = (Vec::new(), vec![0]);
    for (_, tier) in tiers {
        cues.extend(tier.as_ref());
        tier_offsets.push(cues.len() as i64);
    }
    write(cues.into_iter(), |texts, offsets, times, file, capacity, size| unsafe {
        rnnt_cues_to_textgrid(
            texts,
            offsets,
            times,
            tier_offsets.as_ptr(),
            names.bytes(),
            names.offsets(),
            tiers.len() as i64,
            duration,
            file,
            capacity,
            size,
        )
    })
}

/// Calls `writer` for the file's size, and again for its content.
fn write<'a>(
    cues: impl Iterator<Item = &'a Cue>,
    writer: impl Fn(*const c_char, *const i64, *const f64, *mut c_char, i64, &mut i64) -> rnnt_status,
) -> Result<String> {
    let (texts, times): (Vec<_>, Vec<_>) = cues.map(|cue| (&cue.text, [cue.start, cue.end])).unzip();
    let (texts, times, mut size) = (Strings::new(texts), times.as_ptr().cast(), 0);
    check(writer(texts.bytes(), texts.offsets(), times, null_mut(), 0, &mut size))?;
    let mut file = zeros::<u8>(&[size as usize])?;
    check(writer(texts.bytes(), texts.offsets(), times, file.as_mut_ptr().cast(), size, &mut size))?;
    Ok(text(&file))
}
