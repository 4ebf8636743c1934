use crate::error::{check, Result};
use crate::language_model::SharedModel;
use crate::strings::Strings;
use crate::sys::*;
use crate::{Hotwords, NgramModel, Vocabulary};
use std::ptr::{null, null_mut};
use std::{mem::size_of, sync::Arc};

/// The fields of `rnnt_text_scoring`. The default, all zeros, leaves a new scorer's weights to each search.
/// To change one, start from [`Scoring::USUAL`].
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Scoring {
    pub model_weight: f64,
    pub word_bonus: f64,
    pub unknown_word_score: f64,
    /// For each byte of an unknown word.
    pub unknown_byte_score: f64,
    /// A text may hold no unknown word.
    pub closed: bool,
    /// The text neither follows `<s>` nor is followed by `</s>`.
    pub within_sentence: bool,
}

impl Scoring {
    /// Weights that suit most n-gram models in a CTC search.
    pub const USUAL: Self = Self {
        model_weight: RNNT_CTC_MODEL_WEIGHT,
        word_bonus: RNNT_CTC_WORD_BONUS,
        unknown_word_score: RNNT_CTC_UNKNOWN_WORD_SCORE,
        unknown_byte_score: RNNT_CTC_UNKNOWN_BYTE_SCORE,
        closed: false,
        within_sentence: false,
    };

    /// Those for a transducer, whose beam leaves words out unless the bonus repays their cost.
    pub const FOR_TRANSDUCERS: Self = Self {
        model_weight: RNNT_TRANSDUCER_MODEL_WEIGHT,
        word_bonus: RNNT_TRANSDUCER_WORD_BONUS,
        unknown_word_score: RNNT_TRANSDUCER_UNKNOWN_WORD_SCORE,
        unknown_byte_score: RNNT_TRANSDUCER_UNKNOWN_BYTE_SCORE,
        ..Self::USUAL
    };

    fn raw(&self) -> rnnt_text_scoring {
        rnnt_text_scoring {
            struct_size: size_of::<rnnt_text_scoring>() as u32,
            closed: self.closed.into(),
            model_weight: self.model_weight,
            word_bonus: self.word_bonus,
            unknown_word_score: self.unknown_word_score,
            unknown_byte_score: self.unknown_byte_score,
            within_sentence: self.within_sentence.into(),
            reserved: 0,
        }
    }
}

/// What a [`TextScorer`] knows of the language. Each part is optional.
#[derive(Clone, Copy, Default)]
pub struct Language<'a> {
    pub model: Option<&'a NgramModel>,
    /// The known words, between spaces or line ends. Empty means those of the model.
    pub lexicon: &'a str,
    /// Hotwords as tokens, and your own [`LanguageModel`](crate::LanguageModel). With either, the spellings of a text stay apart.
    pub token_hotwords: Option<&'a Hotwords>,
    pub scoring: Scoring,
}

/// What a search over words adds to the acoustic score. It keeps alive what it was made from.
pub struct TextScorer {
    pub(crate) raw: *mut rnnt_text_scorer,
    pub(crate) classes: usize,
    pub(crate) token_model: SharedModel,
    hotwords: Arc<Phrases>,
}

// A scorer never changes, and a LanguageModel is Send and Sync.
unsafe impl Send for TextScorer {}
unsafe impl Sync for TextScorer {}

struct Phrases {
    texts: Strings,
    weights: Vec<f64>,
}

impl Phrases {
    fn new(hotwords: &[(impl AsRef<str>, f64)]) -> Arc<Self> {
        Arc::new(Self {
            texts: Strings::new(hotwords.iter().map(|(text, _)| text)),
            weights: hotwords.iter().map(|&(_, weight)| weight).collect(),
        })
    }
}

impl TextScorer {
    /// This indexes the known words, so make one and derive others from it.
    pub fn new(vocabulary: &Vocabulary, language: &Language) -> Result<Self> {
        let (lexicon, scoring, mut raw) = (language.lexicon, language.scoring.raw(), null_mut());
        check(unsafe {
            rnnt_text_scorer_create(
                vocabulary.raw,
                language.model.map_or(null(), |model| model.raw),
                lexicon.as_ptr().cast(),
                lexicon.len() as i64,
                language.token_hotwords.map_or(null(), |hotwords| hotwords.raw),
                if language.scoring == Scoring::default() { null() } else { &scoring },
                &mut raw,
            )
        })?;
        Ok(Self {
            raw,
            classes: vocabulary.classes(),
            token_model: Hotwords::model_of(language.token_hotwords),
            hotwords: Phrases::new(&[] as &[(&str, f64)]),
        })
    }

    /// This scorer with these words or phrases in place of its own, each with a weight, such as
    /// [`RNNT_CTC_HOTWORD_WEIGHT`].
    /// A match earns it for each of its first seven characters, and a weight above 3 counts as 3.
    /// Also returns the indices of those that the vocabulary cannot spell, which are left out.
    pub fn with_hotwords(&self, hotwords: &[(impl AsRef<str>, f64)]) -> Result<(Self, Vec<usize>)> {
        self.derive(Phrases::new(hotwords), None)
    }

    /// This scorer with other weights, and the same hotwords.
    pub fn with_scoring(&self, scoring: &Scoring) -> Result<Self> {
        Ok(self.derive(self.hotwords.clone(), Some(&scoring.raw()))?.0)
    }

    fn derive(
        &self,
        hotwords: Arc<Phrases>,
        scoring: Option<&rnnt_text_scoring>,
    ) -> Result<(Self, Vec<usize>)> {
        let count = hotwords.texts.count();
        let (mut unspellable, mut raw) = (vec![0; count], null_mut());
        check(unsafe {
            rnnt_text_scorer_derive(
                self.raw,
                hotwords.texts.bytes(),
                hotwords.texts.offsets(),
                hotwords.weights.as_ptr(),
                count as i64,
                scoring.map_or(null(), |scoring| scoring),
                unspellable.as_mut_ptr(),
                &mut raw,
            )
        })?;
        let left_out = (0..count).filter(|&index| unspellable[index] != 0).collect();
        Ok((Self { raw, classes: self.classes, token_model: self.token_model.clone(), hotwords }, left_out))
    }
}

impl Drop for TextScorer {
    fn drop(&mut self) {
        unsafe { rnnt_text_scorer_destroy(self.raw) }
    }
}
