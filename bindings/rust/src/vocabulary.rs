use crate::arguments::{expect, input, zeros};
use crate::error::{check, Result};
use crate::strings::{text, Strings};
use crate::sys::*;
use std::ptr::null_mut;

/// How tokens mark the gaps between words. In every style white space in a token is such a gap, as is `<space>`, and
/// `<0x00>` to `<0xFF>` are single bytes.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum TokenStyle {
    /// SentencePiece or WordPiece if a token has its mark, and otherwise characters.
    #[default]
    Detect = 0,
    /// `|` is a space, unless a space or `<space>` is a token.
    Characters = 1,
    /// U+2581 is a space.
    SentencePiece = 2,
    /// A token begins a word, unless it begins with `##`.
    WordPiece = 3,
    /// Each token is a word, as phonemes are.
    Words = 4,
}

/// What each class of a model writes.
#[derive(Debug)]
pub struct Vocabulary {
    pub(crate) raw: *mut rnnt_vocabulary,
    classes: usize,
    blank: i32,
}

// A vocabulary never changes.
unsafe impl Send for Vocabulary {}
unsafe impl Sync for Vocabulary {}

impl Vocabulary {
    /// Takes the tokens in the order of the classes, and detects their style. The blank writes nothing, nor do
    /// tokens in angle or square brackets; but `<unk>` writes U+2047.
    pub fn new(tokens: &[impl AsRef<str>], blank: i32) -> Result<Self> {
        Self::with_style(tokens, blank, TokenStyle::Detect, None)
    }

    /// `special` says of each token whether it writes nothing, in place of the rule about brackets.
    pub fn with_style(
        tokens: &[impl AsRef<str>],
        blank: i32,
        style: TokenStyle,
        special: Option<&[bool]>,
    ) -> Result<Self> {
        let (classes, tokens, mut raw) = (tokens.len(), Strings::new(tokens), null_mut());
        expect("special", special, &[classes])?;
        let special: Option<Vec<i32>> = special.map(|flags| flags.iter().map(|&flag| flag.into()).collect());
        check(unsafe {
            rnnt_vocabulary_create(
                tokens.bytes(),
                tokens.offsets(),
                input(special.as_deref()),
                classes as i64,
                blank,
                style as i32,
                &mut raw,
            )
        })?;
        Ok(Self { raw, classes, blank })
    }

    /// How many tokens there are, the blank included.
    pub fn classes(&self) -> usize {
        self.classes
    }

    pub fn blank(&self) -> i32 {
        self.blank
    }

    /// The text that `tokens` write. Bytes that are not UTF-8 become U+FFFD.
    pub fn decode(&self, tokens: &[i32]) -> Result<String> {
        let (tokens, count, mut size) = (tokens.as_ptr(), tokens.len() as i64, 0);
        check(unsafe { rnnt_vocabulary_decode(self.raw, tokens, count, null_mut(), 0, &mut size) })?;
        let mut bytes = zeros::<u8>(&[size as usize])?;
        check(unsafe {
            rnnt_vocabulary_decode(self.raw, tokens, count, bytes.as_mut_ptr().cast(), size, &mut size)
        })?;
        Ok(text(&bytes))
    }

    /// The fewest tokens that write `text`, if any do.
    pub fn spell(&self, text: &str) -> Result<Option<Vec<i32>>> {
        let (bytes, mut tokens, mut count) = (text.len() as i64, zeros(&[text.len() + 1])?, 0);
        check(unsafe {
            rnnt_vocabulary_spell(
                self.raw,
                text.as_ptr().cast(),
                bytes,
                tokens.as_mut_ptr(),
                bytes + 1,
                &mut count,
            )
        })?;
        Ok(usize::try_from(count).ok().map(|count| tokens[..count].to_vec()))
    }
}

impl Drop for Vocabulary {
    fn drop(&mut self) {
        unsafe { rnnt_vocabulary_destroy(self.raw) }
    }
}
