package librnnt

// #include <rnnt_transducer.h>
import "C"

// Scoring holds the fields of rnnt_text_scoring. Its zero value leaves a new scorer's weights to each search. To
// change one, start from UsualScoring.
type Scoring struct {
	ModelWeight, WordBonus             float64
	UnknownWordScore, UnknownByteScore float64
	Closed                             bool // a text may hold no unknown word
	WithinSentence                     bool // the text neither follows <s> nor is followed by </s>
}

// UsualScoring gives weights that suit most n-gram models in a CTC search.
func UsualScoring() Scoring {
	return Scoring{ModelWeight: C.RNNT_CTC_MODEL_WEIGHT, WordBonus: C.RNNT_CTC_WORD_BONUS,
		UnknownWordScore: C.RNNT_CTC_UNKNOWN_WORD_SCORE, UnknownByteScore: C.RNNT_CTC_UNKNOWN_BYTE_SCORE}
}

// TransducerScoring gives those for a transducer, whose beam leaves words out unless the bonus repays their cost.
func TransducerScoring() Scoring {
	return Scoring{ModelWeight: C.RNNT_TRANSDUCER_MODEL_WEIGHT, WordBonus: C.RNNT_TRANSDUCER_WORD_BONUS,
		UnknownWordScore: C.RNNT_TRANSDUCER_UNKNOWN_WORD_SCORE, UnknownByteScore: C.RNNT_TRANSDUCER_UNKNOWN_BYTE_SCORE}
}

func (s Scoring) raw() *C.rnnt_text_scoring {
	return &C.rnnt_text_scoring{struct_size: C.sizeof_rnnt_text_scoring, closed: flag(s.Closed),
		model_weight: C.double(s.ModelWeight), word_bonus: C.double(s.WordBonus), within_sentence: flag(s.WithinSentence),
		unknown_word_score: C.double(s.UnknownWordScore), unknown_byte_score: C.double(s.UnknownByteScore)}
}

// Language is what a TextScorer knows of the language. Each part is optional.
type Language struct {
	Model         *NgramModel
	Lexicon       string        // the known words, between spaces or line ends; empty means those of the model
	TokenHotwords []Hotword     // with them, the spellings of a text stay apart
	TokenModel    LanguageModel // likewise
	Scoring       Scoring
}

// TextHotword is a word or a phrase to favour.
type TextHotword struct {
	Text   string
	Weight float64 // 0 means RNNT_CTC_HOTWORD_WEIGHT, and a negative one discourages
}

// TextScorer is what a search over words adds to the acoustic score. It keeps alive what it was made from.
// Goroutines may share one. Close it when done.
type TextScorer struct {
	handle   handle[*C.rnnt_text_scorer]
	classes  int
	hotwords []TextHotword
	model    *sharedModel
}

// NewTextScorer indexes the known words, so make one and derive others from it.
func NewTextScorer(vocabulary *Vocabulary, language Language) (*TextScorer, error) {
	c := &call{}
	tokens, release := vocabulary.borrow(c)
	defer release()
	var model *C.rnnt_ngram_model
	if language.Model != nil {
		model, release = language.Model.handle.borrow(c, "model")
		defer release()
	}
	tokenScorer, release := newTokenScorer(c, language.TokenHotwords, language.TokenModel)
	defer release()
	lexicon := []byte(language.Lexicon)
	var scoring *C.rnnt_text_scoring
	if language.Scoring != (Scoring{}) {
		scoring = language.Scoring.raw()
	}
	var raw *C.rnnt_text_scorer
	c.run(func() C.rnnt_status {
		return C.rnnt_text_scorer_create(tokens, model, chars(lexicon), C.int64_t(len(lexicon)), tokenScorer, scoring, &raw)
	})
	if c.err != nil {
		return nil, c.err
	}
	return ownTextScorer(raw, vocabulary.classes, nil, c.model), nil
}

func ownTextScorer(raw *C.rnnt_text_scorer, classes int, hotwords []TextHotword, model *sharedModel) *TextScorer {
	destroy := func(raw *C.rnnt_text_scorer) {
		C.rnnt_text_scorer_destroy(raw)
		model.release()
	}
	return &TextScorer{own(raw, destroy), classes, hotwords, model.retain()}
}

// borrow also lends the scorer's token model to c.
func (s *TextScorer) borrow(c *call) (raw *C.rnnt_text_scorer, release func()) {
	if s == nil {
		return nil, absent(c, "scorer")
	}
	c.model = s.model
	return s.handle.borrow(c, "scorer")
}

// WithHotwords makes a scorer like s, with these hotwords in place of its own. It also returns the indices of those
// that the vocabulary cannot spell, which are left out. A match earns its weight for each of its first seven
// characters, and a weight above 3 counts as 3.
func (s *TextScorer) WithHotwords(hotwords []TextHotword) (scorer *TextScorer, unspellable []int, err error) {
	return s.derive(append([]TextHotword(nil), hotwords...), nil)
}

// WithScoring makes a scorer like s, with other weights and the same hotwords.
func (s *TextScorer) WithScoring(scoring Scoring) (*TextScorer, error) {
	scorer, _, err := s.derive(s.hotwords, scoring.raw())
	return scorer, err
}

func (s *TextScorer) derive(hotwords []TextHotword, scoring *C.rnnt_text_scoring) (*TextScorer, []int, error) {
	c, count := &call{}, len(hotwords)
	base, release := s.borrow(c)
	defer release()
	texts, weights, leftOut := make([]string, count), make([]float64, count), make([]int32, count)
	for i, hotword := range hotwords {
		if texts[i], weights[i] = hotword.Text, hotword.Weight; weights[i] == 0 {
			weights[i] = C.RNNT_CTC_HOTWORD_WEIGHT
		}
	}
	bytes, offsets := joined(texts)
	var raw *C.rnnt_text_scorer
	c.run(func() C.rnnt_status {
		return C.rnnt_text_scorer_derive(base, chars(bytes), &offsets[0], doubles(weights), C.int64_t(count), scoring, ints(leftOut), &raw)
	})
	if c.err != nil {
		return nil, nil, c.err
	}
	var unspellable []int
	for i, set := range leftOut {
		if set != 0 {
			unspellable = append(unspellable, i)
		}
	}
	return ownTextScorer(raw, s.classes, hotwords, s.model), unspellable, nil
}

// Close frees the scorer. Scorers and streams made from it keep working, and closing again does nothing.
func (s *TextScorer) Close() { s.handle.close() }
