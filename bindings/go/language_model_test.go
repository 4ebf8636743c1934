package librnnt

import (
	"errors"
	"fmt"
	"math"
	"sync"
	"sync/atomic"
	"testing"
	"time"
)

// bigrams is a model that first sees each token itself: -1 at the start of a text, and -2 at its end.
type bigrams func(token int32) error

func bigram(last, token int32) float64 { return -float64((3*last+token)%5) / 4 }

func (bigrams) StateWidth() int   { return 1 }
func (bigrams) MaxScore() float64 { return 0 }

func (check bigrams) Start(last []int32) error {
	last[0] += 7
	return check(-1)
}

func (check bigrams) Advance(last []int32, token int32) (score float64, err error) {
	score, last[0] = bigram(last[0], token), token
	return score, check(token)
}

func (check bigrams) Finish(last []int32) (float64, error) { return bigram(last[0], 0), check(-2) }

type concurrentBigrams struct{ bigrams }

func (concurrentBigrams) SafeForConcurrentUse() {}

func bigramsOf(tokens []int32) (score float64) {
	last := int32(7)
	for _, token := range tokens {
		score, last = score+bigram(last, token), token
	}
	return score + bigram(last, 0)
}

type anyStream[Result any] interface {
	Feed([]float32) error
	Finish() error
	Read() (Result, error)
	Close()
}

var utterance = noise(smallT*smallV, same)

func streamed[Result any](stream anyStream[Result], err error) (any, error) {
	if err != nil {
		return nil, err
	}
	defer stream.Close()
	if err = stream.Feed(utterance); err == nil {
		err = stream.Finish()
	}
	if err != nil {
		return nil, err
	}
	return []Result{must(stream.Read())}, nil
}

// searchWith runs one of the six searches. Each odd one is the stream of the one before.
func searchWith(which int, model LanguageModel) (any, error) {
	base, transducer, lengths := smallScorer(model), smallTransducer(same), []int32{smallT}
	scorer := must(base.WithScoring(Scoring{ModelWeight: 0.5}))
	base.Close()
	defer scorer.Close()
	switch which {
	case 0:
		return BeamSearchView(whole(utterance), lengths, smallOne, smallSearch.Search, model, Options{})
	case 1:
		return streamed[Decoding](NewStreamWithModel[float32](smallV, smallSearch.Search, model, Options{}))
	case 2:
		return CTCDecode(utterance, lengths, smallOne, scorer, smallSearch.Search, Options{})
	case 3:
		return streamed[Transcription](NewCTCTextStream[float32](scorer, smallSearch.Search, Options{}))
	case 4:
		return TransducerDecode(utterance, lengths, smallOne, transducer, scorer, smallSearch, Options{})
	}
	return streamed[Transcription](NewTransducerTextStream[float32](transducer, scorer, smallSearch, Options{}))
}

func TestAModelAddsItsScoreToEveryText(t *testing.T) {
	all := func(model LanguageModel) []Hypothesis {
		search := Search{BeamWidth: 400, NBest: 400, Hotwords: []Hotword{{[]int32{2}, 0.5}}}
		return must(BeamSearchView(whole(utterance), []int32{smallT}, smallOne, search, model, Options{}))[0].Hypotheses
	}
	plain, scored := map[string]float64{}, all(bigrams(anyToken))
	for _, text := range all(nil) {
		plain[fmt.Sprint(text.Tokens)] = text.Score
	}
	equal(t, len(plain) > 100 && len(plain) == len(scored), true)
	for _, text := range scored {
		near(t, text.Score, plain[fmt.Sprint(text.Tokens)]+bigramsOf(text.Tokens))
	}
}

func TestEverySearchAndStreamTakesAModel(t *testing.T) {
	for _, offline := range []int{0, 2, 4} {
		found := must(searchWith(offline, bigrams(anyToken)))
		equal(t, must(searchWith(offline+1, bigrams(anyToken))), found)
		if offline > 0 {
			best, tokens := found.([]Transcription)[0].Transcripts[0], []int32{}
			for _, token := range best.Tokens {
				tokens = append(tokens, token.ID)
			}
			near(t, best.LanguageModelScore, bigramsOf(tokens))
		}
	}
}

func TestAModelsErrorOrPanicReachesTheCaller(t *testing.T) {
	cause := errors.New("no such token")
	for which := 0; which < 6; which++ {
		for _, bad := range []int32{-1, 2, -2} {
			failing := bigrams(func(token int32) error { return map[int32]error{bad: cause}[token] })
			equal(t, errors.Is(errorOf(searchWith(which, failing)), cause), true)
			panicking := bigrams(func(token int32) error {
				if token == bad {
					panic(bad)
				}
				return nil
			})
			equal(t, panicOf(func() { searchWith(which, panicking) }), bad)
		}
	}
}

// decodeOnThreads decodes a batch that is large enough to be shared out, and in which only token is heard.
func decodeOnThreads(scorer *TextScorer, token int) error {
	row, lengths := []float32{-99, -99, -99, -99}, make([]int32, 16)
	row[token] = 0
	for i := range lengths {
		lengths[i] = 4096
	}
	shape, search := Shape{16, 4096, 0, smallV}, Search{BeamWidth: 2, ClassMargin: 6}
	return errorOf(CTCDecodeView(View[float32]{row, 0, []int{0, 0}}, lengths, shape, scorer, search, Options{NumThreads: 4}))
}

func TestCallsThatShareAModelGetTheirOwnFailures(t *testing.T) {
	var running atomic.Int32
	var overlapped, onHelpers atomic.Bool
	model := bigrams(func(token int32) error {
		defer running.Add(-1)
		if now := running.Add(1); now > 1 {
			overlapped.Store(true)
			onHelpers.CompareAndSwap(false, now > 3) // more than there are callers
		}
		if time.Sleep(time.Millisecond); token > 0 {
			return fmt.Errorf("no %d", token)
		}
		return nil
	})
	for _, model := range []LanguageModel{model, concurrentBigrams{model}} {
		scorer, callers := smallScorer(model), sync.WaitGroup{}
		for token := 1; token < smallV; token++ {
			callers.Add(1)
			go func(token int) {
				defer callers.Done()
				for i := 0; i < 10; i++ {
					fails(t, decodeOnThreads(scorer, token), fmt.Sprintf("the language model failed: no %d", token))
				}
			}(token)
		}
		callers.Wait()
		_, concurrent := model.(ConcurrentLanguageModel)
		equal(t, []bool{overlapped.Load(), onHelpers.Load()}, []bool{concurrent, concurrent})
	}
}

func TestAStreamKeepsItsModelAlive(t *testing.T) {
	scorer := smallScorer(bigrams(func(token int32) error { return map[int32]error{-2: errors.New("no end")}[token] }))
	stream := must(NewCTCTextStream[float32](scorer, smallSearch.Search, Options{}))
	scorer.Close()
	fails(t, stream.Finish(), "no end")
	fails(t, stream.Feed(utterance), "must be reset")
	equal(t, []error{stream.Reset(), stream.Feed(utterance)}, make([]error, 2))
	stream.Close()
	stream.Close()
	equal(t, scorer.model.users.Load(), int64(0))
}

// flat gives every token one score.
type flat struct {
	width           int
	score, maxScore float64
}

func (f flat) StateWidth() int                         { return f.width }
func (f flat) MaxScore() float64                       { return f.maxScore }
func (f flat) Start([]int32) error                     { return nil }
func (f flat) Advance([]int32, int32) (float64, error) { return f.score, nil }
func (f flat) Finish([]int32) (float64, error)         { return 0, nil }

func TestLimitsOnScoresAndStates(t *testing.T) {
	search := func(model flat) ([]Decoding, error) {
		return BeamSearchView(whole(utterance), []int32{smallT}, smallOne, smallSearch.Search, model, Options{})
	}
	equal(t, len(must(search(flat{0, math.Inf(-1), 0}))[0].Hypotheses[0].Tokens), 0)
	equal(t, len(must(search(flat{16384, 50, 50}))[0].Hypotheses[0].Tokens), smallT)
	for cause, model := range map[string]flat{"above model.max_score": {0, 1, 0}, "gave the score": {0, math.NaN(), 0},
		"max_score is": {0, 0, -1}, "StateWidth is -1": {-1, 0, 0}, "StateWidth is 16385": {16385, 0, 0}} {
		fails(t, errorOf(search(model)), cause)
	}
}
