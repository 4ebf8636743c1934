use crate::arguments::zeros;
use crate::error::{check, Outcome, Result};
use crate::strings::text;
use crate::sys::*;
use std::{fmt, mem::size_of, ops::Range};

/// A class, and when it was heard.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Token {
    pub id: i32,
    pub frames: Range<usize>,
    /// Its probability, averaged over its frames.
    pub confidence: f32,
}

/// A part of a text between spaces or, in a script without them, a character or a piece; and when it was heard.
/// Punctuation at its ends counts for neither its frames nor its confidence.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Word {
    pub text: String,
    pub frames: Range<usize>,
    /// The lowest of its tokens'.
    pub confidence: f32,
}

/// A text, with the words and tokens of its best path. Bytes that are not UTF-8 become U+FFFD.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Transcript {
    pub text: String,
    pub words: Vec<Word>,
    pub tokens: Vec<Token>,
    /// The sum of the next three.
    pub score: f64,
    pub acoustic_score: f64,
    /// Bonuses for words included.
    pub language_model_score: f64,
    pub hotword_score: f64,
}

impl fmt::Display for Transcript {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.pad(&self.text)
    }
}

/// The transcripts of one utterance, best first. If there is none, the outcome says why.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Transcription {
    pub transcripts: Vec<Transcript>,
    pub outcome: Outcome,
}

impl Transcription {
    pub fn best(&self) -> Option<&Transcript> {
        self.transcripts.first()
    }
}

/// Owns the results of a search, until they have been copied.
pub(crate) struct Results(pub *mut rnnt_transcripts);

impl Results {
    pub fn batch(&self, utterances: usize) -> Result<Vec<Transcription>> {
        (0..utterances as i64).map(|utterance| self.transcription(utterance)).collect()
    }

    pub fn transcription(&self, utterance: i64) -> Result<Transcription> {
        let (mut count, mut outcome) = (0, 0);
        check(unsafe { rnnt_transcripts_count(self.0, utterance, &mut count, &mut outcome) })?;
        let transcripts = (0..count).map(|rank| self.transcript(utterance, rank)).collect::<Result<_>>()?;
        Ok(Transcription { transcripts, outcome: Outcome::from_raw(outcome) })
    }

    fn transcript(&self, utterance: i64, rank: i32) -> Result<Transcript> {
        let struct_size = size_of::<rnnt_transcript_info>() as u32;
        let mut info = rnnt_transcript_info { struct_size, ..Default::default() };
        check(unsafe { rnnt_transcripts_get_info(self.0, utterance, rank, &mut info) })?;
        let (mut bytes, mut ids) =
            (zeros::<u8>(&[info.text_bytes as usize + 1])?, zeros(&[info.tokens as usize])?);
        let (mut tokens, mut words) = (Spans::new(ids.len())?, Spans::new(info.words as usize)?);
        check(unsafe {
            rnnt_transcripts_copy(
                self.0,
                utterance,
                rank,
                bytes.as_mut_ptr().cast(),
                ids.as_mut_ptr(),
                tokens.frames.as_mut_ptr().cast(),
                tokens.confidences.as_mut_ptr(),
                words.frames.as_mut_ptr().cast(),
                words.confidences.as_mut_ptr(),
            )
        })?;
        let mut places = zeros::<[i64; 2]>(&[info.words as usize])?;
        check(unsafe {
            rnnt_transcripts_copy_word_places(self.0, utterance, rank, places.as_mut_ptr().cast())
        })?;
        let texts = places.iter().map(|&[begin, end]| text(&bytes[begin as usize..end as usize]));
        let token = |((frames, confidence), id)| Token { id, frames, confidence };
        let word = |((frames, confidence), text)| Word { text, frames, confidence };
        Ok(Transcript {
            words: words.each().zip(texts).map(word).collect(),
            tokens: tokens.each().zip(ids).map(token).collect(),
            text: text(&bytes[..bytes.len() - 1]),
            score: info.score,
            acoustic_score: info.acoustic_score,
            language_model_score: info.language_model_score,
            hotword_score: info.hotword_score,
        })
    }
}

impl Drop for Results {
    fn drop(&mut self) {
        unsafe { rnnt_transcripts_destroy(self.0) }
    }
}

/// The times and confidences of tokens or of words, as the library writes them.
struct Spans {
    frames: Vec<[i32; 2]>,
    confidences: Vec<f32>,
}

impl Spans {
    fn new(count: usize) -> Result<Self> {
        Ok(Self { frames: zeros(&[count])?, confidences: zeros(&[count])? })
    }

    fn each(self) -> impl Iterator<Item = (Range<usize>, f32)> {
        self.frames.into_iter().map(|[start, end]| start as usize..end as usize).zip(self.confidences)
    }
}
