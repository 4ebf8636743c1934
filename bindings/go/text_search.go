package librnnt

// #include <rnnt_text.h>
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

// TextStream is a search over the words of one utterance, as its frames arrive. It keeps alive what it was made
// from. Close it when done.
type TextStream[T Real] struct {
	mutex sync.Mutex
	raw   *C.rnnt_text_stream
	width int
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

func (s *TextStream[T]) run(c *call, step func() C.rnnt_status) error {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	c.require(s.raw != nil, "the stream is closed")
	c.run(step)
	return c.err
}

// Feed takes any number of whole frames.
func (s *TextStream[T]) Feed(frames []T) error {
	shape := Shape{Batch: 1, Classes: s.width}
	if s.width > 0 {
		shape.MaxFrames = len(frames) / s.width
	}
	c := decoderCall(frames, []int32{0}, shape, Options{})
	return s.run(c, func() C.rnnt_status { return C.rnnt_text_stream_feed(s.raw, data(frames), c.shape) })
}

// Read returns the best so far or, after Finish, the result.
func (s *TextStream[T]) Read() (Transcription, error) {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	c := &call{}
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
