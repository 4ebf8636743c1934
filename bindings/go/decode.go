package librnnt

// #include <rnnt_decode.h>
import "C"

import "sync"

// Hypothesis is a text, and the frame at which each of its tokens begins.
type Hypothesis struct {
	Tokens, Frames []int32
	Score          float64
}

// Decoding holds the hypotheses of one utterance, best first.
type Decoding struct {
	Hypotheses []Hypothesis
	Outcome    int32
}

// Hotword is a token sequence that earns Bonus for each of its tokens.
type Hotword struct {
	Tokens []int32
	Bonus  float64
}

// Search holds the fields of rnnt_search, and what it favours. BeamWidth has no default.
type Search struct {
	BeamWidth, NBest, MaxClasses int32
	ClassMargin, ScoreMargin     float64
	Hotwords                     []Hotword
}

// raw returns a scorer that the caller destroys.
func (s Search) raw(c *call) (search *C.rnnt_search, scorer *C.rnnt_scorer) {
	c.require(0 <= s.NBest && s.NBest <= s.BeamWidth && s.BeamWidth <= 65536,
		"need NBest (%d) <= BeamWidth (%d), both in [0, 65536]", s.NBest, s.BeamWidth)
	if s.NBest == 0 {
		s.NBest = 1
	}
	return &C.rnnt_search{struct_size: C.sizeof_rnnt_search, beam_width: C.int32_t(s.BeamWidth), nbest: C.int32_t(s.NBest),
			max_classes: C.int32_t(s.MaxClasses), class_margin: C.double(s.ClassMargin), score_margin: C.double(s.ScoreMargin)},
		newTokenScorer(c, s.Hotwords)
}

// rawForText is for the searches over words, whose hotwords belong to their scorer.
func (s Search) rawForText(c *call) *C.rnnt_search {
	c.require(len(s.Hotwords) == 0, "a search over words takes its hotwords from the TextScorer, not the Search")
	search, _ := s.raw(c)
	return search
}

// newTokenScorer returns a scorer that the caller destroys, or nil if there are no hotwords.
func newTokenScorer(c *call, hotwords []Hotword) (scorer *C.rnnt_scorer) {
	tokens, offsets, bonuses := []int32{}, []C.int64_t{0}, []float64{}
	for _, word := range hotwords {
		tokens, bonuses = append(tokens, word.Tokens...), append(bonuses, word.Bonus)
		offsets = append(offsets, C.int64_t(len(tokens)))
	}
	if len(bonuses) > 0 {
		c.run(func() C.rnnt_status {
			return C.rnnt_scorer_create(ints(tokens), &offsets[0], doubles(bonuses), C.int64_t(len(bonuses)), nil, nil, &scorer)
		})
	}
	return scorer
}

// padded holds the arrays that decoders fill.
type padded struct {
	nbest, width                              int
	tokens, frames, lengths, counts, outcomes []int32
	scores                                    []float64
}

func newPadded(c *call, batch, nbest, width int) padded {
	return padded{nbest, width, zeros[int32](c, batch, nbest, width), zeros[int32](c, batch, nbest, width),
		zeros[int32](c, batch, nbest), zeros[int32](c, batch), zeros[int32](c, batch), zeros[float64](c, batch, nbest)}
}

func (p padded) decodings(c *call) ([]Decoding, error) {
	if c.err != nil {
		return nil, c.err
	}
	all := make([]Decoding, len(p.counts))
	for b, count := range p.counts {
		all[b].Outcome = p.outcomes[b]
		for i := b * p.nbest; i < b*p.nbest+int(count); i++ {
			start, end := i*p.width, i*p.width+int(p.lengths[i])
			all[b].Hypotheses = append(all[b].Hypotheses, Hypothesis{p.tokens[start:end:end], p.frames[start:end:end], p.scores[i]})
		}
	}
	return all, nil
}

func decoderCall[T Real](logits []T, inputLengths []int32, s Shape, options Options) *call {
	c := newCall[T](s, options)
	c.expect("logits", len(logits), s.Batch, s.MaxFrames, s.Classes)
	c.expect("inputLengths", len(inputLengths), s.Batch)
	return c
}

// GreedySearch takes the best class of each frame of logits (B, T, V), without repeats and blanks.
func GreedySearch[T Real](logits []T, inputLengths []int32, s Shape, options Options) ([]Decoding, error) {
	c := decoderCall(logits, inputLengths, s, options)
	p := newPadded(c, s.Batch, 1, s.MaxFrames)
	c.run(func() C.rnnt_status {
		return C.rnnt_ctc_greedy_search(data(logits), ints(inputLengths), ints(p.tokens), ints(p.frames),
			ints(p.lengths), doubles(p.scores), ints(p.outcomes), c.shape, c.options)
	})
	for b, outcome := range p.outcomes {
		p.counts[b] = int32(flag(outcome == OK))
	}
	return p.decodings(c)
}

// BeamSearch finds the best texts of each utterance of logits (B, T, V).
func BeamSearch[T Real](logits []T, inputLengths []int32, s Shape, search Search, options Options) ([]Decoding, error) {
	c := decoderCall(logits, inputLengths, s, options)
	raw, scorer := search.raw(c)
	defer C.rnnt_scorer_destroy(scorer)
	p := newPadded(c, s.Batch, int(raw.nbest), s.MaxFrames)
	c.run(func() C.rnnt_status {
		return C.rnnt_ctc_beam_search(data(logits), ints(inputLengths), scorer, ints(p.tokens), ints(p.frames),
			ints(p.lengths), doubles(p.scores), nil, ints(p.counts), ints(p.outcomes), raw, c.shape, c.options)
	})
	return p.decodings(c)
}

// Stream is the beam search of one utterance, as its frames arrive. Close it when done.
type Stream[T Real] struct {
	mutex          sync.Mutex
	raw            *C.rnnt_ctc_stream
	classes, nbest int
}

// NewStream begins an utterance.
func NewStream[T Real](classes int, search Search, options Options) (*Stream[T], error) {
	c := newCall[T](Shape{Classes: classes}, options)
	raw, scorer := search.raw(c)
	defer C.rnnt_scorer_destroy(scorer)
	var stream *C.rnnt_ctc_stream
	c.run(func() C.rnnt_status {
		return C.rnnt_ctc_stream_create(c.shape.classes, scorer, raw, c.options, &stream)
	})
	if c.err != nil {
		return nil, c.err
	}
	return &Stream[T]{raw: stream, classes: classes, nbest: int(raw.nbest)}, nil
}

func (s *Stream[T]) run(c *call, step func() C.rnnt_status) error {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	c.require(s.raw != nil, "the stream is closed")
	c.run(step)
	return c.err
}

// Feed takes any number of whole frames.
func (s *Stream[T]) Feed(logits []T) error {
	shape := Shape{Batch: 1, Classes: s.classes}
	if s.classes > 0 {
		shape.MaxFrames = len(logits) / s.classes
	}
	c := decoderCall(logits, []int32{0}, shape, Options{})
	return s.run(c, func() C.rnnt_status { return C.rnnt_ctc_stream_feed(s.raw, data(logits), c.shape) })
}

// Read returns the best so far or, after Finish, the result.
func (s *Stream[T]) Read() (Decoding, error) {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	c := &call{}
	c.require(s.raw != nil, "the stream is closed")
	p := newPadded(c, 1, s.nbest, 0)
	read := func() C.rnnt_status {
		return C.rnnt_ctc_stream_read(s.raw, C.int64_t(p.width), ints(p.tokens), ints(p.frames), ints(p.lengths),
			doubles(p.scores), nil, ints(p.counts), ints(p.outcomes))
	}
	c.run(read) // with no room for tokens, to learn the lengths
	longest := 0
	for _, length := range p.lengths {
		if int(length) > longest {
			longest = int(length)
		}
	}
	p = newPadded(c, 1, s.nbest, longest)
	c.run(read)
	all, err := p.decodings(c)
	if err != nil {
		return Decoding{}, err
	}
	return all[0], nil
}

// Finish ends the utterance.
func (s *Stream[T]) Finish() error {
	return s.run(&call{}, func() C.rnnt_status { return C.rnnt_ctc_stream_finish(s.raw) })
}

// Reset begins a new utterance.
func (s *Stream[T]) Reset() error {
	return s.run(&call{}, func() C.rnnt_status { return C.rnnt_ctc_stream_reset(s.raw) })
}

// Close frees the stream. Closing again does nothing.
func (s *Stream[T]) Close() {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	C.rnnt_ctc_stream_destroy(s.raw)
	s.raw = nil
}
