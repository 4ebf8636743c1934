package librnnt

// #include <rnnt_transducer.h>
import "C"

import "sync"

// CTCDecode finds the best texts of each utterance of logits (B, T, V). The blank is the vocabulary's, not that of
// options. Margins make this many times faster: 6 for classes and 12 for scores are usual.
func CTCDecode[T Real](logits []T, inputLengths []int32, s Shape, scorer *TextScorer, search Search, options Options) ([]Transcription, error) {
	c := decoderCall(logits, inputLengths, s, options)
	limits := search.rawForText(c)
	raw, release := scorer.borrow(c)
	defer release()
	return transcribe(c, s.Batch, func(results **C.rnnt_transcripts) C.rnnt_status {
		return C.rnnt_ctc_decode(data(logits), ints(inputLengths), raw, limits, c.shape, c.options, results)
	})
}

// TransducerSearch is a transducer's search. A BeamWidth of 1 is greedy; with a wider one, a ScoreMargin of 10 is usual.
type TransducerSearch struct {
	Search
	MaxSymbols int32 // the most labels on a frame; 0 means 10
}

// TransducerDecode finds the best texts of each utterance of an encoder's output (B, T, E), where s.Classes is E.
// Of options, only NumThreads is used.
func TransducerDecode[T Real](encoder []T, inputLengths []int32, s Shape, model *TransducerModel, scorer *TextScorer,
	search TransducerSearch, options Options) ([]Transcription, error) {
	c := newCall[T](s, options)
	c.expect("encoder", len(encoder), s.Batch, s.MaxFrames, s.Classes)
	c.expect("inputLengths", len(inputLengths), s.Batch)
	limits := search.rawForText(c)
	rawModel, releaseModel := model.borrow(c)
	defer releaseModel()
	rawScorer, releaseScorer := scorer.borrow(c)
	defer releaseScorer()
	return transcribe(c, s.Batch, func(results **C.rnnt_transcripts) C.rnnt_status {
		return C.rnnt_transducer_decode(data(encoder), ints(inputLengths), rawModel, rawScorer, limits,
			C.int32_t(search.MaxSymbols), c.shape, c.options, results)
	})
}

// TextStream is a search over the words of one utterance, as its frames arrive. It keeps alive what it was made
// from. Close it when done.
type TextStream[T Real] struct {
	mutex     sync.Mutex
	raw       *C.rnnt_text_stream
	width     int
	predictor *modelPredictor
}

// NewCTCTextStream begins an utterance for CTCDecode's search.
func NewCTCTextStream[T Real](scorer *TextScorer, search Search, options Options) (*TextStream[T], error) {
	c := newCall[T](Shape{Classes: 1}, options)
	limits := search.rawForText(c)
	raw, release := scorer.borrow(c)
	defer release()
	var stream *C.rnnt_text_stream
	c.run(func() C.rnnt_status { return C.rnnt_ctc_text_stream_create(raw, limits, c.options, &stream) })
	if c.err != nil {
		return nil, c.err
	}
	return &TextStream[T]{raw: stream, width: scorer.classes}, nil
}

// NewTransducerTextStream begins an utterance for TransducerDecode's search. Feed it the encoder's frames.
func NewTransducerTextStream[T Real](model *TransducerModel, scorer *TextScorer, search TransducerSearch, options Options) (*TextStream[T], error) {
	c := newCall[T](Shape{Classes: 1}, options)
	limits := search.rawForText(c)
	rawModel, releaseModel := model.borrow(c)
	defer releaseModel()
	rawScorer, releaseScorer := scorer.borrow(c)
	defer releaseScorer()
	var stream *C.rnnt_text_stream
	c.run(func() C.rnnt_status {
		return C.rnnt_transducer_stream_create(rawModel, rawScorer, limits, C.int32_t(search.MaxSymbols), c.options, &stream)
	})
	if c.err != nil {
		return nil, c.err
	}
	return &TextStream[T]{raw: stream, width: model.EncoderWidth(), predictor: model.predictor}, nil
}

func (s *TextStream[T]) run(c *call, step func() C.rnnt_status) error {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	c.require(s.raw != nil, "the stream is closed")
	c.predictor = s.predictor
	c.run(step)
	return c.err
}

// Feed takes any number of whole frames. After a predictor has failed, the stream must be reset.
func (s *TextStream[T]) Feed(frames []T) error {
	shape := Shape{Batch: 1, Classes: s.width}
	if s.width > 0 {
		shape.MaxFrames = len(frames) / s.width
	}
	c := newCall[T](shape, Options{})
	c.expect("the chunk", len(frames), shape.MaxFrames, s.width)
	return s.run(c, func() C.rnnt_status { return C.rnnt_text_stream_feed(s.raw, data(frames), c.shape) })
}

// Read returns the best so far or, after Finish, the result.
func (s *TextStream[T]) Read() (Transcription, error) {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	c := &call{predictor: s.predictor}
	c.require(s.raw != nil, "the stream is closed")
	all, err := transcribe(c, 1, func(results **C.rnnt_transcripts) C.rnnt_status { return C.rnnt_text_stream_read(s.raw, results) })
	if err != nil {
		return Transcription{}, err
	}
	return all[0], nil
}

// Finish ends the utterance.
func (s *TextStream[T]) Finish() error {
	return s.run(&call{}, func() C.rnnt_status { return C.rnnt_text_stream_finish(s.raw) })
}

// Reset begins a new utterance.
func (s *TextStream[T]) Reset() error {
	return s.run(&call{}, func() C.rnnt_status { return C.rnnt_text_stream_reset(s.raw) })
}

// Close frees the stream. Closing again does nothing.
func (s *TextStream[T]) Close() {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	C.rnnt_text_stream_destroy(s.raw)
	s.raw = nil
}
