use crate::arguments::zeros;
use crate::callback::{catch, check_callbacks};
use crate::error::{check, invalid, Error, Result};
use crate::strings::text;
use crate::sys::*;
use std::io::{ErrorKind, Read};
use std::{ffi::CString, mem::size_of, os::raw::c_void, path::Path, ptr::null_mut, slice};

/// A word n-gram model, from ARPA text or one of KenLM's binary files.
#[derive(Debug)]
pub struct NgramModel {
    pub(crate) raw: *mut rnnt_ngram_model,
    info: rnnt_ngram_info,
}

// A model never changes.
unsafe impl Send for NgramModel {}
unsafe impl Sync for NgramModel {}

/// Whether a text follows `<s>`, and whether `</s>` follows it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Boundaries {
    pub start: bool,
    pub end: bool,
}

impl Boundaries {
    pub const BOTH: Self = Self { start: true, end: true };
    pub const NEITHER: Self = Self { start: false, end: false };
}

/// What a model makes of a text.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct NgramScore {
    /// A natural logarithm.
    pub log_probability: f64,
    /// How many words were scored as `<unk>`.
    pub unknown_words: usize,
}

impl NgramModel {
    /// Recognises the format by the content. A binary file is mapped, so it must not change while the model
    /// or a scorer of it lives. If it might, use [`read`](Self::read), which copies.
    pub fn load(path: impl AsRef<Path>) -> Result<Self> {
        let (path, mut raw) = (path.as_ref(), null_mut());
        let name = path
            .to_str()
            .and_then(|name| CString::new(name).ok())
            .ok_or_else(|| invalid(format!("the path {path:?} is not UTF-8, or holds a zero byte")))?;
        check(unsafe { rnnt_ngram_model_load(name.as_ptr(), &mut raw) })
            .map_err(|error| Error { message: format!("{path:?}: {error}"), ..error })?;
        Self::own(raw)
    }

    /// The same from any reader, such as a slice of bytes or one that decompresses.
    pub fn read(mut reader: impl Read) -> Result<Self> {
        let (mut source, mut raw): (&mut dyn Read, _) = (&mut reader, null_mut());
        let context = (&mut source as *mut &mut dyn Read).cast();
        check_callbacks(unsafe { rnnt_ngram_model_read(Some(read_source), context, &mut raw) })?;
        Self::own(raw)
    }

    fn own(raw: *mut rnnt_ngram_model) -> Result<Self> {
        let info = rnnt_ngram_info { struct_size: size_of::<rnnt_ngram_info>() as u32, ..Default::default() };
        let mut model = Self { raw, info };
        check(unsafe { rnnt_ngram_model_get_info(raw, &mut model.info) })?;
        Ok(model)
    }

    pub fn order(&self) -> usize {
        self.info.order as usize
    }

    /// `<s>`, `</s>` and `<unk>` included.
    pub fn word_count(&self) -> usize {
        self.info.words as usize
    }

    /// The n-grams of all orders.
    pub fn entry_count(&self) -> usize {
        self.info.entries as usize
    }

    /// Empty if the file has no spellings.
    pub fn words(&self) -> Result<Vec<String>> {
        let mut bytes = zeros::<u8>(&[self.info.word_bytes as usize])?;
        check(unsafe {
            rnnt_ngram_model_get_words(self.raw, bytes.as_mut_ptr().cast(), self.info.word_bytes)
        })?;
        Ok(text(&bytes).split_terminator('\n').map(String::from).collect())
    }

    /// Scores the words of `text`, which spaces, tabs and line ends separate.
    pub fn score(&self, text: &str, boundaries: Boundaries) -> Result<NgramScore> {
        let flags =
            i32::from(boundaries.start) * RNNT_SENTENCE_START + i32::from(boundaries.end) * RNNT_SENTENCE_END;
        let (bytes, mut score, mut unknown) = (text.len() as i64, 0., 0);
        check(unsafe {
            rnnt_ngram_model_score(self.raw, text.as_ptr().cast(), bytes, flags, &mut score, &mut unknown)
        })?;
        Ok(NgramScore { log_probability: score, unknown_words: unknown as usize })
    }
}

impl Drop for NgramModel {
    fn drop(&mut self) {
        unsafe { rnnt_ngram_model_destroy(self.raw) }
    }
}

unsafe extern "C" fn read_source(context: *mut c_void, buffer: *mut c_void, capacity: i64) -> i64 {
    let reader = &mut *context.cast::<&mut dyn Read>();
    // A reader may look at its buffer, which the library leaves uninitialised.
    let (buffer, length) = (buffer.cast::<u8>(), capacity.min(1 << 16) as usize);
    buffer.write_bytes(0, length);
    let buffer = slice::from_raw_parts_mut(buffer, length);
    let count = catch("the model's reader", || loop {
        match reader.read(buffer) {
            Err(error) if error.kind() == ErrorKind::Interrupted => continue,
            result => break result.map(|count| buffer[..count].len()), // panics if it claims too many
        }
    });
    count.map_or(-1, |count| count as i64)
}
