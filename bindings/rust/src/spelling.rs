//! From words as people type them to a vocabulary's labels. Go's spelling.go follows the same rules.
use crate::error::Result;
use crate::Vocabulary;

/// Punctuation that readers do not say, unlike "%" or "&".
const SILENT_MARKS: &str = "!\"'()*,-./:;?[\\]_`{}¡¿«»‹›‐‑–—―‚“”„…·،؛؟।、。「」『』（），：；？！";
const APOSTROPHES: [char; 3] = ['\u{2018}', '\u{2019}', '\u{2bc}'];
/// The byte order mark, the soft hyphen, the space of no width and the marks of direction.
const INVISIBLE: [char; 5] = ['\u{feff}', '\u{ad}', '\u{200b}', '\u{200e}', '\u{200f}'];

/// The labels of the nearest form that the vocabulary can write, or no labels if there is no such form. `None`
/// for punctuation that stands alone.
pub(crate) fn spell_word(vocabulary: &Vocabulary, typed: &str) -> Result<Option<Vec<i32>>> {
    let is_silent = |character| SILENT_MARKS.contains(character);
    let plain = typed.replace(INVISIBLE, "").replace(APOSTROPHES, "'");
    let bare = plain.trim_matches(is_silent);
    if bare.is_empty() {
        return Ok(None);
    }
    let parted = bare.replace(|character| character != '\'' && is_silent(character), " ");
    // The last is for a vocabulary without a space.
    for form in [typed, bare, &parted, &parted.replace('\'', ""), &parted.replace(['\'', ' '], "")] {
        for cased in [form, &form.to_lowercase(), &form.to_uppercase()] {
            if let Some(labels) = vocabulary.spell(cased)? {
                return Ok(Some(labels));
            }
        }
    }
    Ok(Some(Vec::new()))
}

/// The class that stands between words and belongs to neither, found by writing a word twice.
pub(crate) fn space_class(vocabulary: &Vocabulary, word: &[i32]) -> Result<Option<i32>> {
    let text = vocabulary.decode(word)?;
    let twice = vocabulary.spell(&format!("{text} {text}"))?.unwrap_or_default();
    Ok((twice.len() == 2 * word.len() + 1).then(|| twice[word.len()]))
}
