package librnnt

import (
	"fmt"
	"math"
	"strings"
	"testing"
)

var penalties = SegmentScoring{FillerPenalty: 2, SkipPenalty: 1}

// sureOf gives log-probabilities that are all but sure of one class in each frame.
func sureOf(path []int, classes int) ([]float64, Shape) {
	logits := make([]float64, len(path)*classes)
	for i := range logits {
		if i%classes != path[i/classes] {
			logits[i] = -40
		}
	}
	return logits, Shape{Batch: 1, MaxFrames: len(path), Classes: classes}
}

// sureOfLetters gives a frame for each character, of which "_" is the blank.
func sureOfLetters(frames string) ([]float64, Shape) {
	var path []int
	for _, letter := range frames {
		path = append(path, strings.IndexRune("|ACOT'_", letter))
	}
	return sureOf(path, 7)
}

func alignLetters(frames string, segments ...string) (TextAlignment, error) {
	vocabulary := must(NewVocabulary([]string{"|", "A", "C", "O", "T", "'", "<pad>"}, 6))
	defer vocabulary.Close()
	logits, shape := sureOfLetters(frames)
	return AlignText(logits, shape, segments, vocabulary, penalties, Options{})
}

func framesOf(spans ...Span) (frames []int32) {
	for _, span := range spans {
		frames = append(frames, span.Start, span.End)
	}
	return frames
}

func wordsOf(segment AlignedSegment) (words []string) {
	for _, word := range segment.Words {
		words = append(words, fmt.Sprint(word.Text, framesOf(word.Span)))
	}
	return words
}

func timesOf(cues []Cue) (times []float64) {
	for _, cue := range cues {
		times = append(times, cue.Start, cue.End)
	}
	return times
}

func TestFillersSkipsAndWildcards(t *testing.T) {
	logits, shape := sureOfLetters("OO_A|CAT__A|OC|A")
	tooLong := []int32{5, 5, 5, 5, 5, 5, 5, 5, 5, 5}
	segments := []Segment{{Words: [][]int32{{1}, {2, 1, 4}}}, {Words: [][]int32{tooLong}}, {Words: [][]int32{{1}, nil, {1}}}}
	align := func(segments []Segment) (SegmentAlignment, error) {
		return CTCAlignSegments(logits, shape, segments, 0, penalties, Options{Blank: 6})
	}
	found := must(align(segments))
	first, skipped, last := found.Segments[0], found.Segments[1], found.Segments[2]
	equal(t, framesOf(first.Span, skipped.Span, last.Span), []int32{3, 8, -1, -1, 10, 16})
	equal(t, []bool{first.Spoken(), skipped.Words[0].Spoken()}, []bool{true, false})
	equal(t, framesOf(last.Words...), []int32{10, 11, 12, 14, 15, 16})
	near(t, first.Confidence, 1)
	near(t, skipped.Confidence, 0)
	near(t, found.Score, -4*2-10) // two frames of filler, two of the wildcard, and ten labels skipped

	penalty := 0.1
	segments[1].SkipPenalty = &penalty
	near(t, must(align(segments)).Score, -4*2-1)
	penalty = math.Inf(1)
	equal(t, must(align(segments)).Outcome, int32(NoPath))
	equal(t, len(must(align(nil)).Segments), 0)
	fails(t, errorOf(align([]Segment{{Words: [][]int32{{77}}}})), "77")
	fails(t, errorOf(CTCAlignSegments(logits[1:], shape, segments, NoSpace, penalties, Options{})), "logits has 111")
}

func TestTextComesBackAsItWasTyped(t *testing.T) {
	typed := []string{"\ufeff“A cat’ll… — 1984 cat-cot!”\r\n", "", "Toot toot.", "cat’a"}
	found := must(alignLetters("A|OO|CC|CAT|COT__CAT'A", typed...))
	for i, text := range typed {
		equal(t, found.Segments[i].Text, text)
	}
	equal(t, wordsOf(found.Segments[0]), []string{"\ufeff“A[0 1]", "cat’ll…[2 4]", "—[-1 -1]", "1984[5 7]", "cat-cot!”[8 15]"})
	equal(t, wordsOf(found.Segments[2]), []string{"Toot[-1 -1]", "toot.[-1 -1]"})
	equal(t, wordsOf(found.Segments[3]), []string{"cat’a[17 22]"})
	equal(t, timesOf(found.SegmentCues(0.5)), []float64{0, 7.5, 8.5, 11})
	equal(t, timesOf(found.WordCues(1)), []float64{0, 1, 2, 4, 5, 7, 8, 15, 17, 22})
	// Only the wildcard costs anything, so the space was found and the apostrophe was spelt.
	// It has two frames of speech, and four quiet ones.
	near(t, must(alignLetters("A|CAT'A|OO|A", "a cat’a 7 a")).Score, -2*2-4./64)
	near(t, must(alignLetters("A|CAT", "a cat")).WordCues(1)[1].Confidence, 1)
	fails(t, errorOf(alignLetters("A|CAT", "кот и пёс")), "only 0 of 3 words")
	fails(t, errorOf(alignLetters("A|CAT", "a", "caf\xe9 a")), "segment 1 is not valid UTF-8")
}

func TestPiecesKeepTheCaseAndPunctuationThatTheyHave(t *testing.T) {
	pieces := must(NewVocabulary([]string{"<blk>", "▁A", "▁a", "▁c", "at", "."}, 0))
	logits, shape := sureOf([]int{1, 0, 3, 4, 5, 0}, 6)
	align := func(shape Shape, v *Vocabulary) (TextAlignment, error) {
		return AlignText(logits, shape, []string{"A CAT."}, v, UsualSegmentScoring(), Options{})
	}
	found := must(align(shape, pieces))
	equal(t, wordsOf(found.Segments[0]), []string{"A[0 1]", "CAT.[2 4]"})
	// Both words are spelt, so only the pause between them costs anything.
	near(t, found.Score, -1./16)
	fails(t, errorOf(align(Shape{1, 4, 0, 9}, pieces)), "the vocabulary has 6")
	fails(t, errorOf(align(shape, nil)), "nil")
	pieces.Close()
	fails(t, errorOf(align(shape, pieces)), "closed")
}

func TestAScriptWithoutSpaces(t *testing.T) {
	characters := must(NewVocabulary([]string{"<blk>", "你", "好"}, 0))
	defer characters.Close()
	logits, shape := sureOf([]int{0, 1, 2, 0, 2}, 3)
	found := must(AlignText(logits, shape, []string{"你好，好。"}, characters, penalties, Options{}))
	equal(t, wordsOf(found.Segments[0]), []string{"你[1 2]", "好，[2 3]", "好。[4 5]"})
}

var oneLabel = Batch{Shape: Shape{1, 4, 1, 5}, Labels: []int32{1}, InputLengths: []int32{4}, LabelLengths: []int32{1}}

func TestTDTGivesDurations(t *testing.T) {
	// The classes are the blank, the label and three durations. The label comes at frame 1, and lasts two.
	var logits []float32
	for cell := 0; cell < 8; cell++ {
		logits = append(logits, 0, -9, -9, 0, -9)
	}
	copy(logits[10:], []float32{-9, 0, -9, -9, 0})
	b, options := oneLabel, Options{Lattice: TDT, Durations: []int32{0, 1, 2}}
	found := must(TDTAlign(logits, b, options))
	equal(t, [][]int32{found.LabelFrames, found.LabelDurations, found.Outcomes}, [][]int32{{1}, {2}, {OK}})
	b.LabelLengths = []int32{0}
	equal(t, must(TDTAlign(logits, b, options)).LabelDurations, []int32{-1})
	fails(t, errorOf(TDTAlign(logits[1:], b, options)), "logits has 39")
	b.LabelWindows = []int32{0, 1}
	fails(t, errorOf(TDTAlign(logits, b, options)), "windows")
}

func TestTheJoinerAlignsAsItsLogitsDo(t *testing.T) {
	in := JoinerArrays[float64]{Encoder: []float64{-1, 0.3, 2, -0.5}, Predictor: []float64{0.2, -0.9},
		Weight: []float64{-2, 3, 0.5, -1, 1}, Bias: []float64{0.5, -1, 0, 0.3, -0.4}}
	b, joiner, logits := oneLabel, Joiner{Width: 1, Activation: Sigmoid}, make([]float64, 40)
	for i := range logits {
		logits[i] = in.Weight[i%5]/(1+math.Exp(-in.Encoder[i/10]-in.Predictor[i/5%2])) + in.Bias[i%5]
	}
	for _, options := range []Options{{}, {Lattice: TDT, Durations: []int32{0, 1, 2}},
		{Lattice: MultiBlank, Durations: []int32{2}, Blank: 4}} {
		fused, unfused := must(JointAlign(joiner, in, b, options)), must(TDTAlign(logits, b, options))
		near(t, fused.Scores[0], unfused.Scores[0])
		equal(t, [][]int32{fused.LabelFrames, fused.LabelDurations}, [][]int32{unfused.LabelFrames, unfused.LabelDurations})
	}
	equal(t, must(JointAlign(joiner, in, b, Options{})).LabelFrames, []int32{1})
	b.LabelWindows = []int32{3, 3}
	equal(t, must(JointAlign(joiner, in, b, Options{})).LabelFrames, []int32{3})
	fails(t, errorOf(JointAlign(Joiner{Width: 2}, in, b, Options{})), "Encoder has 4")
	fails(t, errorOf(JointAlign(Joiner{Width: 1, Dropout: 0.5}, in, b, Options{})), "dropout")
}
