package librnnt

// #include <rnnt_transducer.h>
import "C"

import "sync"

// CTCDecode finds the best texts of each utterance of logits (B, T, V). The blank is the vocabulary's, not that of
// options. Margins make this many times faster; rnnt_text.h has the usual ones.
func CTCDecode[T Element](logits []T, inputLengths []int32, s Shape, scorer *TextScorer, search Search, options Options) ([]Transcription, error) {
	return CTCDecodeView(whole(logits), inputLengths, s, scorer, search, options)
}

// CTCDecodeView is CTCDecode with strides.
func CTCDecodeView[T Element](logits View[T], inputLengths []int32, s Shape, scorer *TextScorer, search Search, options Options) ([]Transcription, error) {
	c, first := decoderCall("logits", logits, inputLengths, s, options)
	limits := search.rawForText(c)
	raw, release := scorer.borrow(c)
	defer release()
	return transcribe(c, s.Batch, func(results **C.rnnt_transcripts) C.rnnt_status {
		return C.rnnt_ctc_decode(first, ints(inputLengths), raw, limits, c.shape, c.options, results)
	})
}

// TransducerSearch is a transducer's search. A BeamWidth of 1 is greedy; rnnt_transducer.h has the usual margins.
type TransducerSearch struct {
	Search
	MaxSymbols int32 // the most labels on a frame; 0 means RNNT_TRANSDUCER_MAX_SYMBOLS
}

// TransducerDecode finds the best texts of each utterance of an encoder's output (B, T, E), where s.Classes is E.
// Of options, only NumThreads is used.
func TransducerDecode[T Element](encoder []T, inputLengths []int32, s Shape, model *TransducerModel, scorer *TextScorer,
	search TransducerSearch, options Options) ([]Transcription, error) {
	return TransducerDecodeView(whole(encoder), inputLengths, s, model, scorer, search, options)
}

// TransducerDecodeView is TransducerDecode with strides.
func TransducerDecodeView[T Element](encoder View[T], inputLengths []int32, s Shape, model *TransducerModel, scorer *TextScorer,
	search TransducerSearch, options Options) ([]Transcription, error) {
	c, first := decoderCall("encoder", encoder, inputLengths, s, options)
	limits := search.rawForText(c)
	rawModel, releaseModel := model.borrow(c)
	defer releaseModel()
	rawScorer, releaseScorer := scorer.borrow(c)
	defer releaseScorer()
	return transcribe(c, s.Batch, func(results **C.rnnt_transcripts) C.rnnt_status {
		return C.rnnt_transducer_decode(first, ints(inputLengths), rawModel, rawScorer, limits,
			C.int32_t(search.MaxSymbols), c.shape, c.options, results)
	})
}

// TextStream is a search over the words of one utterance, as its frames arrive. It keeps alive what it was made
// from. After a cancelled call or a callback's failure, it must be reset. Close it when done.
type TextStream[T Element] struct {
	mutex     sync.Mutex
	raw       *C.rnnt_text_stream
	width     int
	predictor *modelPredictor
	model     *sharedModel
}

// NewCTCTextStream begins an utterance for CTCDecode's search.
func NewCTCTextStream[T Element](scorer *TextScorer, search Search, options Options) (*TextStream[T], error) {
	c := newCall[T](Shape{Classes: 1}, options)
	limits := search.rawForText(c)
	raw, release := scorer.borrow(c)
	defer release()
	var stream *C.rnnt_text_stream
	c.run(func() C.rnnt_status { return C.rnnt_ctc_text_stream_create(raw, limits, c.options, &stream) })
	if c.err != nil {
		return nil, c.err
	}
	return &TextStream[T]{raw: stream, width: scorer.classes, model: c.model.retain()}, nil
}

// NewTransducerTextStream begins an utterance for TransducerDecode's search. Feed it the encoder's frames.
func NewTransducerTextStream[T Element](model *TransducerModel, scorer *TextScorer, search TransducerSearch, options Options) (*TextStream[T], error) {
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
	return &TextStream[T]{raw: stream, width: model.EncoderWidth(), predictor: model.predictor, model: c.model.retain()}, nil
}

func (s *TextStream[T]) run(c *call, step func() C.rnnt_status) error {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	c.require(s.raw != nil, "the stream is closed")
	c.predictor, c.model = s.predictor, s.model
	c.run(step)
	return c.err
}

// Feed takes any number of whole frames.
func (s *TextStream[T]) Feed(frames []T) error {
	return s.FeedView(whole(frames), wholeFrames(len(frames), s.width))
}

// FeedView takes frames (1, frameCount, V or E) with strides, of which the first is not used.
func (s *TextStream[T]) FeedView(frames View[T], frameCount int) error {
	c, first := chunkCall("the chunk", frames, frameCount, s.width)
	return s.run(c, func() C.rnnt_status { return C.rnnt_text_stream_feed(s.raw, first, c.shape) })
}

// Read returns the best so far or, after Finish, the result.
func (s *TextStream[T]) Read() (Transcription, error) {
	return s.read(func(results **C.rnnt_transcripts) C.rnnt_status { return C.rnnt_text_stream_read(s.raw, results) })
}

// Settled returns the words that later frames cannot change, without the first firstWord of them. They only grow,
// and after Finish are all the words of the best text. If the search has no text there are none, and Read says why.
func (s *TextStream[T]) Settled(firstWord int) ([]Word, error) {
	found, err := s.read(func(results **C.rnnt_transcripts) C.rnnt_status {
		return C.rnnt_text_stream_settled(s.raw, C.int64_t(firstWord), results)
	})
	if len(found.Transcripts) == 0 {
		return nil, err
	}
	return found.Transcripts[0].Words, nil
}

func (s *TextStream[T]) read(get func(**C.rnnt_transcripts) C.rnnt_status) (Transcription, error) {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	c := &call{predictor: s.predictor, model: s.model}
	c.require(s.raw != nil, "the stream is closed")
	all, err := transcribe(c, 1, get)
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
	s.model.release()
	s.raw, s.model = nil, nil
}
