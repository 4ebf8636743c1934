package librnnt

import (
	"bytes"
	"compress/gzip"
	"errors"
	"io"
	"math"
	"os"
	"reflect"
	"sort"
	"strings"
	"sync"
	"testing"
	"testing/iotest"
)

const cats = "../../tests/data/cats.arpa"

var (
	letters     = []string{"|", "a", "c", "o", "t", "<pad>"}
	speechShape = Shape{Batch: 1, MaxFrames: 7, Classes: 6}
	twoBest     = Search{BeamWidth: 8, NBest: 2}
)

// speech is "a cot", or a little less likely "a cat".
func speech() []float64 {
	logits := make([]float64, 42)
	for i := range logits {
		if i%6 != []int{1, 0, 2, 3, 4, 4, 5}[i/6] {
			logits[i] = math.Inf(-1)
		}
	}
	logits[19], logits[21] = math.Log(0.4), math.Log(0.6)
	return logits
}

func scorerOf(language Language) (*TextScorer, error) {
	vocabulary := must(NewVocabulary(letters, 5))
	defer vocabulary.Close()
	return NewTextScorer(vocabulary, language)
}

func withModel() *TextScorer {
	model := must(LoadNgramModel(cats))
	defer model.Close()
	return must(scorerOf(Language{Model: model, Scoring: UsualScoring()}))
}

func decodeSpeech(scorer *TextScorer) Transcription {
	return must(CTCDecode(speech(), []int32{7}, speechShape, scorer, twoBest, Options{}))[0]
}

func texts(scorer *TextScorer) (all []string) {
	for _, transcript := range decodeSpeech(scorer).Transcripts {
		all = append(all, transcript.Text)
	}
	return all
}

func errorOf[T any](_ T, err error) error { return err }

func fails(t *testing.T, err error, cause string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), cause) {
		t.Errorf("got %v, not an error about %q", err, cause)
	}
}

func panicOf(action func()) (value any) {
	defer func() { value = recover() }()
	action()
	return nil
}

type readerFunc func([]byte) (int, error)

func (read readerFunc) Read(buffer []byte) (int, error) { return read(buffer) }

func TestModelsFromPathsAndReaders(t *testing.T) {
	arpa, zipped := must(os.ReadFile(cats)), &bytes.Buffer{}
	writer := gzip.NewWriter(zipped)
	must(writer.Write(arpa))
	equal(t, writer.Close(), nil)
	rest, calls := bytes.NewReader(arpa), 0
	halting := readerFunc(func(buffer []byte) (int, error) { calls++; return rest.Read(buffer[:calls%2]) })
	for _, model := range []*NgramModel{must(LoadNgramModel(cats)), must(ReadNgramModel(must(gzip.NewReader(zipped)))),
		must(ReadNgramModel(halting)), must(ReadNgramModel(iotest.DataErrReader(bytes.NewReader(arpa))))} {
		equal(t, []int{model.Order(), model.WordCount(), model.EntryCount()}, []int{2, 6, 9})
		words := must(model.Words())
		sort.Strings(words)
		equal(t, words, []string{"</s>", "<s>", "<unk>", "a", "cat", "cot"})
		near(t, must(model.Score("a cat", SentenceStart|SentenceEnd)).LogProbability, -0.875*math.Ln10)
		near(t, must(model.Score("a cat", SentenceStart)).LogProbability, -0.375*math.Ln10)
		near(t, must(model.Score("", 0)).LogProbability, 0)
		equal(t, must(model.Score("a dog", 0)).UnknownWords, 1)
		model.Close()
		model.Close()
		fails(t, errorOf(model.Words()), "closed")
	}
}

func TestAModelThatCannotBeRead(t *testing.T) {
	arpa, unplugged := string(must(os.ReadFile(cats))), errors.New("unplugged")
	fails(t, errorOf(LoadNgramModel("absent.arpa")), "absent.arpa")
	fails(t, errorOf(LoadNgramModel(cats+"\x00")), "zero byte")
	fails(t, errorOf(ReadNgramModel(strings.NewReader(strings.Replace(arpa, "-0.125", "x", 1)))), "line 15")
	broken := io.MultiReader(strings.NewReader(arpa[:40]), iotest.ErrReader(unplugged))
	equal(t, errors.Is(errorOf(ReadNgramModel(broken)), unplugged), true)
	stuck := readerFunc(func([]byte) (int, error) { return 0, nil })
	equal(t, errors.Is(errorOf(ReadNgramModel(stuck)), io.ErrNoProgress), true)
	equal(t, panicOf(func() { ReadNgramModel(readerFunc(func([]byte) (int, error) { panic(7) })) }), 7)
}

func TestVocabularies(t *testing.T) {
	pieces := must(NewVocabulary([]string{"<blk>", "▁ca", "t", "▁cat", "s", "<0xC3>", "<0xA9>"}, 0))
	equal(t, []any{pieces.Classes(), pieces.Blank()}, []any{7, int32(0)})
	for text, expected := range map[string][]int32{"cats caté": {3, 4, 3, 5, 6}, "dog": nil, "": {}} {
		tokens, spellable, err := pieces.Spell(text)
		equal(t, []any{tokens, spellable, err}, []any{expected, expected != nil, nil})
	}
	equal(t, must(pieces.Decode([]int32{1, 2, 0, 3, 5, 6})), "cat caté")
	equal(t, must(pieces.Decode(nil)), "")
	fails(t, errorOf(pieces.Decode([]int32{7})), "tokens[0]")
	tokens := []string{"_", "[x]", "ah", "um"}
	words := must(NewVocabularyWithStyle(tokens, 0, WordTokens, []bool{false, false, false, true}))
	equal(t, must(words.Decode([]int32{1, 2, 3, 2})), "[x] ah ah")
	fails(t, errorOf(NewVocabularyWithStyle(tokens, 0, WordTokens, []bool{true})), "special")
	fails(t, errorOf(NewVocabulary(tokens, 4)), "blank")
	fails(t, errorOf(NewVocabulary(nil, 0)), "count")
	fails(t, errorOf(NewTextScorer(nil, Language{})), "nil")
}

func TestAModelChangesTheWords(t *testing.T) {
	equal(t, texts(must(scorerOf(Language{}))), []string{"a cot", "a cat"})
	best := decodeSpeech(withModel()).Transcripts[0]
	doubt := best.Words[1].Confidence
	near(t, doubt, 0.4)
	equal(t, best.Words, []Word{{"a", 0, 1, 1}, {"cat", 2, 6, doubt}})
	equal(t, best.Tokens, []Token{{1, 0, 1, 1}, {0, 1, 2, 1}, {2, 2, 3, 1}, {1, 3, 4, doubt}, {4, 4, 6, 1}})
	near(t, best.AcousticScore, math.Log(0.4))
	near(t, best.LanguageModelScore, 0.5*-0.875*math.Ln10+2*0.5)
	near(t, best.Score, best.AcousticScore+best.LanguageModelScore)
	inside := must(withModel().WithScoring(Scoring{ModelWeight: 1, WithinSentence: true}))
	near(t, decodeSpeech(inside).Transcripts[0].LanguageModelScore, -0.625*math.Ln10)
}

func TestLexicons(t *testing.T) {
	open := must(scorerOf(Language{Lexicon: "\uFEFFa\r\ncat\r\n", Scoring: UsualScoring()}))
	near(t, decodeSpeech(open).Transcripts[1].LanguageModelScore, 2*0.5-10-3*0.5)
	equal(t, texts(must(open.WithScoring(Scoring{Closed: true}))), []string{"a cat"})
	fails(t, errorOf(scorerOf(Language{Lexicon: "кот"})), "another script")
}

func TestHotwords(t *testing.T) {
	plain := must(scorerOf(Language{}))
	for weight, earned := range map[float64]float64{0: 3, 2: 6} {
		eager, unspellable, err := plain.WithHotwords([]TextHotword{{Text: "dog"}, {"cat", weight}, {}})
		equal(t, []any{unspellable, err}, []any{[]int{0, 2}, nil})
		equal(t, texts(eager)[0], "a cat")
		near(t, decodeSpeech(must(eager.WithScoring(UsualScoring()))).Transcripts[0].HotwordScore, earned)
		without, _, _ := eager.WithHotwords(nil)
		equal(t, texts(without)[0], "a cot")
	}
	_, _, err := plain.WithHotwords([]TextHotword{{"cat", math.NaN()}})
	fails(t, err, "weight")
	tokens := []Hotword{{[]int32{2, 1, 4}, 1}}
	equal(t, texts(must(scorerOf(Language{TokenHotwords: tokens})))[0], "a cat")
	fails(t, errorOf(CTCDecode(speech(), []int32{7}, speechShape, plain, Search{BeamWidth: 8, Hotwords: tokens}, Options{})), "TextScorer")
}

func TestBatchesAndBadScores(t *testing.T) {
	scorer, logits := withModel(), make([]float32, 3*42)
	for i, logit := range speech() {
		logits[i] = float32(logit)
	}
	logits[84] = float32(math.NaN())
	all := must(CTCDecode(logits, []int32{7, 0, 7}, Shape{3, 7, 0, 6}, scorer, twoBest, Options{}))
	equal(t, all[0].Transcripts[0].Text, "a cat")
	equal(t, []any{all[1].Transcripts[0].Text, len(all[1].Transcripts[0].Words)}, []any{"", 0})
	equal(t, all[2], Transcription{Outcome: NotFinite})
	fails(t, errorOf(CTCDecode(logits, []int32{7}, speechShape, scorer, twoBest, Options{})), "logits")
	fails(t, errorOf(CTCDecode(logits[:7], []int32{7}, Shape{1, 7, 0, 1}, scorer, twoBest, Options{})), "6 tokens")
	fails(t, errorOf(CTCDecode(speech(), []int32{7}, speechShape, nil, twoBest, Options{})), "nil")
}

func TestAStreamOutlivesItsScorerAndEqualsTheOfflineSearch(t *testing.T) {
	scorer, logits := withModel(), speech()
	offline, stream := decodeSpeech(scorer), must(NewCTCTextStream[float64](scorer, twoBest, Options{}))
	scorer.Close()
	equal(t, stream.Feed(logits[:12]), nil)
	equal(t, must(stream.Read()).Transcripts[0].Text, "a")
	fails(t, stream.Feed(logits[:7]), "7 elements")
	equal(t, []error{stream.Reset(), stream.Feed(nil), stream.Feed(logits[:18]), stream.Feed(logits[18:]), stream.Finish()}, make([]error, 5))
	fails(t, stream.Feed(logits), "finished")
	equal(t, must(stream.Read()), offline)
	stream.Close()
	fails(t, errorOf(stream.Read()), "closed")
}

func TestGoroutinesShareAScorerThatIsClosedUnderThem(t *testing.T) {
	scorer := withModel()
	expected := decodeSpeech(scorer)
	var started, finished sync.WaitGroup
	for i := 0; i < 4; i++ {
		started.Add(1)
		finished.Add(1)
		go func() {
			defer finished.Done()
			equal(t, decodeSpeech(scorer), expected)
			started.Done()
			for {
				all, err := CTCDecode(speech(), []int32{7}, speechShape, scorer, twoBest, Options{})
				if err != nil {
					fails(t, err, "closed")
					return
				}
				equal(t, all[0], expected)
			}
		}()
	}
	started.Wait()
	scorer.Close()
	finished.Wait()
}

func TestLexiconsTakeTheVocabularysCase(t *testing.T) {
	scorer := must(scorerOf(Language{Lexicon: "A CAT", Scoring: Scoring{Closed: true}}))
	defer scorer.Close()
	if found := texts(scorer); !reflect.DeepEqual(found, []string{"a cat"}) {
		t.Errorf("got %q", found)
	}
}

func TestWordsSettleOnceTheyHaveEnded(t *testing.T) {
	scorer := withModel()
	defer scorer.Close()
	stream := must(NewCTCTextStream[float64](scorer, twoBest, Options{}))
	defer stream.Close()
	words := decodeSpeech(scorer).Transcripts[0].Words
	expect := func(err error, firstWord int, expected []Word) {
		t.Helper()
		if found := must(stream.Settled(firstWord)); err != nil || !reflect.DeepEqual(found, expected) {
			t.Errorf("got %v and %v, not %v", found, err, expected)
		}
	}
	expect(stream.Feed(speech()), 0, words[:1])
	expect(stream.Finish(), 1, words[1:])
	expect(stream.Reset(), 0, nil)
	fails(t, errorOf(stream.Settled(-1)), "first_word")
}
