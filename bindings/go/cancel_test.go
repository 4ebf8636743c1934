package librnnt

import (
	"context"
	"runtime"
	"testing"
	"time"
)

func feedForMinutes(stream *Stream[float32]) error {
	return stream.FeedView(View[float32]{utterance, 0, []int{0, 0}}, 1<<28)
}

func searchForMinutes() error {
	stream := must(NewStream[float32](smallV, smallSearch.Search, Options{}))
	defer stream.Close()
	return feedForMinutes(stream)
}

// slowSearch lasts long enough for any context to be looked at.
func slowSearch() error {
	slow := bigrams(func(int32) error { time.Sleep(time.Millisecond); return nil })
	return errorOf(BeamSearchView(whole(noise(300*smallV, same)), []int32{300}, Shape{1, 300, 0, smallV}, Search{BeamWidth: 1}, slow, Options{}))
}

// whenCancelled runs work within a context that is cancelled once it has begun.
func whenCancelled(work func() error) error {
	ctx, cancel := context.WithCancel(context.Background())
	defer cancel()
	return WithContext(ctx, func() error { cancel(); return work() })
}

func TestADeadlineEndsASearch(t *testing.T) {
	ctx, cancel := context.WithTimeout(context.Background(), 200*time.Millisecond)
	defer cancel()
	stream := must(NewStream[float32](smallV, smallSearch.Search, Options{}))
	equal(t, WithContext(ctx, func() error { return feedForMinutes(stream) }), context.DeadlineExceeded)
	equal(t, WithContext(ctx, func() error { panic("work began") }), context.DeadlineExceeded)
	equal(t, []error{stream.Reset(), stream.Feed(utterance)}, make([]error, 2))
}

func TestAContextEndsWithItsScopeAndStaysOnItsGoroutine(t *testing.T) {
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	equal(t, whenCancelled(slowSearch), context.Canceled)
	equal(t, whenCancelled(func() error {
		result := make(chan error)
		go func() { result <- slowSearch() }()
		return <-result
	}), nil)
	equal(t, panicOf(func() { whenCancelled(func() error { panic(1) }) }), 1)
	equal(t, slowSearch(), nil)
	fails(t, whenCancelled(func() error { return errorOf(LoadNgramModel("absent.arpa")) }), "absent.arpa")
}

func TestEitherOfTwoContextsCancels(t *testing.T) {
	never := context.Background()
	equal(t, WithContext(never, func() error { return whenCancelled(searchForMinutes) }), context.Canceled)
	equal(t, whenCancelled(func() error {
		fails(t, WithContext(never, searchForMinutes), "cancelled")
		return searchForMinutes()
	}), context.Canceled)
}

func TestASearchWithAPredictorCanBeCancelled(t *testing.T) {
	model := tinyModel(nil, TransducerDesign{Predictor: ownLSTM(anyToken)})
	stream := must(NewTransducerTextStream[float64](model, tinyScorer(), beamOf(4), Options{}))
	equal(t, whenCancelled(func() error { return stream.FeedView(View[float64]{encoded, 0, []int{0, 0}}, 1<<28) }), context.Canceled)
}
