package librnnt

// #include <rnnt_decode.h>
import "C"

import (
	"sync"
	"unsafe"
)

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

func (s Search) raw(c *call) *C.rnnt_search {
	c.require(0 <= s.NBest && s.NBest <= s.BeamWidth && s.BeamWidth <= 65536,
		"need NBest (%d) <= BeamWidth (%d), both in [0, 65536]", s.NBest, s.BeamWidth)
	if s.NBest == 0 {
		s.NBest = 1
	}
	return &C.rnnt_search{struct_size: C.sizeof_rnnt_search, beam_width: C.int32_t(s.BeamWidth), nbest: C.int32_t(s.NBest),
		max_classes: C.int32_t(s.MaxClasses), class_margin: C.double(s.ClassMargin), score_margin: C.double(s.ScoreMargin)}
}

// rawForText is for the searches over words, whose hotwords belong to their scorer.
func (s Search) rawForText(c *call) *C.rnnt_search {
	c.require(len(s.Hotwords) == 0, "a search over words takes its hotwords from the TextScorer, not the Search")
	return s.raw(c)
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

// decoderCall also returns the first row of frames.
func decoderCall[T Element](name string, frames View[T], inputLengths []int32, s Shape, options Options) (*call, unsafe.Pointer) {
	c := newCall[T](s, options)
	first := frames.asFrames(c, name, s)
	c.expect("inputLengths", len(inputLengths), s.Batch)
	return c, first
}

// chunkCall is decoderCall for what a stream is fed.
func chunkCall[T Element](name string, frames View[T], frameCount, width int) (*call, unsafe.Pointer) {
	return decoderCall(name, frames, []int32{0}, Shape{Batch: 1, MaxFrames: frameCount, Classes: width}, Options{})
}

// wholeFrames is how many frames fit in length numbers. A stream that was never made has no width.
func wholeFrames(length, width int) int {
	if width == 0 {
		return 0
	}
	return length / width
}

// GreedySearch takes the best class of each frame of logits (B, T, V), without repeats and blanks.
func GreedySearch[T Element](logits []T, inputLengths []int32, s Shape, options Options) ([]Decoding, error) {
	return GreedySearchView(whole(logits), inputLengths, s, options)
}

// GreedySearchView is GreedySearch with strides.
func GreedySearchView[T Element](logits View[T], inputLengths []int32, s Shape, options Options) ([]Decoding, error) {
	c, first := decoderCall("logits", logits, inputLengths, s, options)
	p := newPadded(c, s.Batch, 1, s.MaxFrames)
	c.run(func() C.rnnt_status {
		return C.rnnt_ctc_greedy_search(first, ints(inputLengths), ints(p.tokens), ints(p.frames),
			ints(p.lengths), doubles(p.scores), ints(p.outcomes), c.shape, c.options)
	})
	for b, outcome := range p.outcomes {
		p.counts[b] = int32(flag(outcome == OK))
	}
	return p.decodings(c)
}

// BeamSearch finds the best texts of each utterance of logits (B, T, V).
func BeamSearch[T Element](logits []T, inputLengths []int32, s Shape, search Search, options Options) ([]Decoding, error) {
	return BeamSearchView(whole(logits), inputLengths, s, search, nil, options)
}

// BeamSearchView is BeamSearch with strides, and with a language model unless that is nil.
func BeamSearchView[T Element](logits View[T], inputLengths []int32, s Shape, search Search, model LanguageModel, options Options) ([]Decoding, error) {
	c, first := decoderCall("logits", logits, inputLengths, s, options)
	raw := search.raw(c)
	scorer, release := newTokenScorer(c, search.Hotwords, model)
	defer release()
	p := newPadded(c, s.Batch, int(raw.nbest), s.MaxFrames)
	c.run(func() C.rnnt_status {
		return C.rnnt_ctc_beam_search(first, ints(inputLengths), scorer, ints(p.tokens), ints(p.frames),
			ints(p.lengths), doubles(p.scores), nil, ints(p.counts), ints(p.outcomes), raw, c.shape, c.options)
	})
	return p.decodings(c)
}

// Stream is the beam search of one utterance, as its frames arrive. After a cancelled call or a model's failure, it
// must be reset. Close it when done.
type Stream[T Element] struct {
	mutex          sync.Mutex
	raw            *C.rnnt_ctc_stream
	classes, nbest int
	model          *sharedModel
}

// NewStream begins an utterance.
func NewStream[T Element](classes int, search Search, options Options) (*Stream[T], error) {
	return NewStreamWithModel[T](classes, search, nil, options)
}

// NewStreamWithModel is NewStream with a language model, unless that is nil.
func NewStreamWithModel[T Element](classes int, search Search, model LanguageModel, options Options) (*Stream[T], error) {
	c := newCall[T](Shape{Classes: classes}, options)
	raw := search.raw(c)
	scorer, release := newTokenScorer(c, search.Hotwords, model)
	defer release()
	var stream *C.rnnt_ctc_stream
	c.run(func() C.rnnt_status {
		return C.rnnt_ctc_stream_create(c.shape.classes, scorer, raw, c.options, &stream)
	})
	if c.err != nil {
		return nil, c.err
	}
	return &Stream[T]{raw: stream, classes: classes, nbest: int(raw.nbest), model: c.model.retain()}, nil
}

func (s *Stream[T]) run(c *call, step func() C.rnnt_status) error {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	c.require(s.raw != nil, "the stream is closed")
	c.model = s.model
	c.run(step)
	return c.err
}

// Feed takes any number of whole frames.
func (s *Stream[T]) Feed(logits []T) error {
	return s.FeedView(whole(logits), wholeFrames(len(logits), s.classes))
}

// FeedView takes logits (1, frameCount, V) with strides, of which the first is not used.
func (s *Stream[T]) FeedView(logits View[T], frameCount int) error {
	c, first := chunkCall("logits", logits, frameCount, s.classes)
	return s.run(c, func() C.rnnt_status { return C.rnnt_ctc_stream_feed(s.raw, first, c.shape) })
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
	s.model.release()
	s.raw, s.model = nil, nil
}
