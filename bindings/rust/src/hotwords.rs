use crate::error::{check, Result};
use crate::language_model::SharedModel;
use crate::sys::*;
use crate::LanguageModel;
use std::ptr::{null, null_mut};

/// What a search favours, token by token: sequences of tokens, a [`LanguageModel`], or both.
pub struct Hotwords {
    pub(crate) raw: *mut rnnt_scorer,
    model: SharedModel,
}

// A scorer never changes, and a LanguageModel is Send and Sync.
unsafe impl Send for Hotwords {}
unsafe impl Sync for Hotwords {}

impl Hotwords {
    /// Takes each word's tokens and its bonus a token.
    pub fn new(words: &[(&[i32], f64)]) -> Result<Self> {
        Self::create(words, SharedModel::default(), null())
    }

    /// The same, with a model's scores added. `words` may be empty. Streams and text scorers that are made with the
    /// result keep the model alive.
    pub fn with_model(words: &[(&[i32], f64)], model: impl LanguageModel) -> Result<Self> {
        let (model, table) = SharedModel::new(model);
        Self::create(words, model, &table)
    }

    fn create(
        words: &[(&[i32], f64)],
        model: SharedModel,
        table: *const rnnt_language_model,
    ) -> Result<Self> {
        let (mut tokens, mut offsets, mut bonuses, mut raw) = (vec![], vec![0], vec![], null_mut());
        for &(word, bonus) in words {
            tokens.extend_from_slice(word);
            offsets.push(tokens.len() as i64);
            bonuses.push(bonus);
        }
        check(unsafe {
            rnnt_scorer_create(
                tokens.as_ptr(),
                offsets.as_ptr(),
                bonuses.as_ptr(),
                words.len() as i64,
                table,
                model.context(),
                &mut raw,
            )
        })?;
        Ok(Self { raw, model })
    }

    pub(crate) fn model_of(hotwords: Option<&Self>) -> SharedModel {
        hotwords.map(|hotwords| hotwords.model.clone()).unwrap_or_default()
    }
}

impl Drop for Hotwords {
    fn drop(&mut self) {
        unsafe { rnnt_scorer_destroy(self.raw) }
    }
}
