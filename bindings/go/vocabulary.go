package librnnt

// #include <rnnt_text.h>
import "C"

// TokenStyle says how tokens mark the gaps between words. In every style white space in a token is such a gap,
// as is "<space>", and "<0x00>" to "<0xFF>" are single bytes.
type TokenStyle int32

const (
	DetectTokens        TokenStyle = C.RNNT_TOKENS_DETECT        // pieces if a token has their mark; else characters
	CharacterTokens     TokenStyle = C.RNNT_TOKENS_CHARACTERS    // "|" is a space, unless " " or "<space>" is a token
	SentencePieceTokens TokenStyle = C.RNNT_TOKENS_SENTENCEPIECE // U+2581 is a space
	WordPieceTokens     TokenStyle = C.RNNT_TOKENS_WORDPIECE     // a token begins a word, unless it begins with "##"
	WordTokens          TokenStyle = C.RNNT_TOKENS_WORDS         // each token is a word, as phonemes are
)

// Vocabulary says what each class of a model writes. Goroutines may share one. Close it when done.
type Vocabulary struct {
	handle  handle[*C.rnnt_vocabulary]
	classes int
	blank   int32
}

// NewVocabulary takes the tokens in the order of the classes, and detects their style. The blank writes nothing,
// nor do tokens in angle or square brackets; but "<unk>" writes U+2047.
func NewVocabulary(tokens []string, blank int32) (*Vocabulary, error) {
	return NewVocabularyWithStyle(tokens, blank, DetectTokens, nil)
}

// NewVocabularyWithStyle also takes special, which is optional. It says of each token whether it writes nothing,
// in place of the rule about brackets.
func NewVocabularyWithStyle(tokens []string, blank int32, style TokenStyle, special []bool) (*Vocabulary, error) {
	c, flags := &call{}, make([]int32, len(special))
	optional(c, "special", special, len(tokens))
	for i, set := range special {
		flags[i] = int32(flag(set))
	}
	bytes, offsets := joined(tokens)
	var raw *C.rnnt_vocabulary
	c.run(func() C.rnnt_status {
		return C.rnnt_vocabulary_create(chars(bytes), &offsets[0], ints(flags), C.int64_t(len(tokens)), C.int32_t(blank),
			C.int32_t(style), &raw)
	})
	if c.err != nil {
		return nil, c.err
	}
	return &Vocabulary{own(raw, func(raw *C.rnnt_vocabulary) { C.rnnt_vocabulary_destroy(raw) }), len(tokens), blank}, nil
}

func (v *Vocabulary) borrow(c *call) (raw *C.rnnt_vocabulary, release func()) {
	if v == nil {
		return nil, absent(c, "vocabulary")
	}
	return v.handle.borrow(c, "vocabulary")
}

// Classes is the number of tokens, the blank included.
func (v *Vocabulary) Classes() int { return v.classes }

// Blank is the blank's class.
func (v *Vocabulary) Blank() int32 { return v.blank }

// Decode gives the text that tokens write. Byte tokens may make it invalid UTF-8.
func (v *Vocabulary) Decode(tokens []int32) (string, error) {
	c := &call{}
	raw, release := v.borrow(c)
	defer release()
	var text []byte
	var size C.int64_t
	decode := func() C.rnnt_status {
		return C.rnnt_vocabulary_decode(raw, ints(tokens), C.int64_t(len(tokens)), chars(text), C.int64_t(len(text)), &size)
	}
	c.run(decode) // with no room, to learn the size
	text = zeros[byte](c, int(size))
	c.run(decode)
	return string(text), c.err
}

// Spell gives the fewest tokens that write text, and whether any do.
func (v *Vocabulary) Spell(text string) (tokens []int32, spellable bool, err error) {
	c := &call{}
	raw, release := v.borrow(c)
	defer release()
	tokens = zeros[int32](c, len(text)+1)
	var count C.int64_t
	c.run(func() C.rnnt_status {
		return C.rnnt_vocabulary_spell(raw, chars([]byte(text)), C.int64_t(len(text)), ints(tokens), C.int64_t(len(tokens)), &count)
	})
	if c.err != nil || count < 0 {
		return nil, false, c.err
	}
	return tokens[:count], true, nil
}

// Close frees the vocabulary. Scorers made with it keep working, and closing again does nothing.
func (v *Vocabulary) Close() { v.handle.close() }
