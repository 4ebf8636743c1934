package librnnt

// From words as people type them to a vocabulary's labels. Rust's spelling.rs follows the same rules.

import "strings"

// Punctuation that readers do not say, unlike "%" or "&".
const silentMarks = "!\"'()*,-./:;?[\\]_`{}¡¿«»‹›‐‑–—―‚“”„…·،؛؟।、。「」『』（），：；？！"

// Straightens apostrophes, and drops the byte order mark, the soft hyphen, the space of no width and the marks of
// direction.
var plainMarks = strings.NewReplacer("\u2018", "'", "\u2019", "'", "\u02bc", "'",
	"\ufeff", "", "\u00ad", "", "\u200b", "", "\u200e", "", "\u200f", "")

// spellWord gives the labels of the nearest form that v can write, or no labels if there is no such form.
// Punctuation that stands alone is not said.
func (v *Vocabulary) spellWord(typed string) (labels []int32, said bool, err error) {
	bare := strings.Trim(plainMarks.Replace(typed), silentMarks)
	if bare == "" {
		return nil, false, nil
	}
	parted := strings.Map(func(character rune) rune {
		if character != '\'' && strings.ContainsRune(silentMarks, character) {
			return ' '
		}
		return character
	}, bare)
	letters := strings.ReplaceAll(parted, "'", "")
	// The last is for a vocabulary without a space.
	for _, form := range []string{typed, bare, parted, letters, strings.ReplaceAll(letters, " ", "")} {
		for _, cased := range []string{form, strings.ToLower(form), strings.ToUpper(form)} {
			if labels, spellable, err := v.Spell(cased); spellable || err != nil {
				return labels, true, err
			}
		}
	}
	return nil, true, nil
}

// spaceClass finds the class that stands between words and belongs to neither, by writing a word twice.
func (v *Vocabulary) spaceClass(word []int32) (int32, error) {
	text, err := v.Decode(word)
	if err != nil {
		return NoSpace, err
	}
	twice, _, err := v.Spell(text + " " + text)
	if len(twice) != 2*len(word)+1 {
		return NoSpace, err
	}
	return twice[len(word)], nil
}
