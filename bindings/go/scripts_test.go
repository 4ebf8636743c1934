package librnnt

// Other cases, accents and scripts give the text that they give in Python and Rust.

import (
	"fmt"
	"testing"
)

var mixedTokens = []string{"<pad>", "|", "A", "C", "O", "T", "天", "气"}

// mixedSpeech has each class lead by 9 in its frame, with "A" close behind "O".
func mixedSpeech(classes ...int) ([]float32, Shape) {
	logits := make([]float32, 8*len(classes))
	for frame, class := range classes {
		if logits[8*frame+class] = 9; class == 4 {
			logits[8*frame+2] = 8.5
		}
	}
	return logits, Shape{Batch: 1, MaxFrames: len(classes), Classes: 8}
}

func TestAModelInAnotherCaseCountsByDefault(t *testing.T) {
	scorer := must(NewTextScorer(must(NewVocabulary(mixedTokens, 0)), Language{Model: must(LoadNgramModel(cats))}))
	logits, shape := mixedSpeech(3, 4, 5)
	if text := must(CTCDecode(logits, []int32{3}, shape, scorer, twoBest, Options{}))[0].Transcripts[0].Text; text != "CAT" {
		t.Errorf("the text is %q", text)
	}
}

func TestEachIdeographIsAWordAndAccentsAreDropped(t *testing.T) {
	vocabulary := must(NewVocabulary(mixedTokens, 0))
	logits, shape := mixedSpeech(6, 7, 1, 3, 4, 5)
	found := must(CTCDecode(logits, []int32{6}, shape, must(NewTextScorer(vocabulary, Language{})), twoBest, Options{}))[0].Transcripts[0]
	all := found.Text
	for _, word := range found.Words {
		all += "," + word.Text
	}
	for _, word := range must(AlignText(logits, shape, []string{"天气。 Co\u0302t"}, vocabulary, SegmentScoring{}, Options{})).Segments[0].Words {
		all += fmt.Sprintf(",%s %d %d", word.Text, word.Start, word.End)
	}
	if all != "天气 COT,天,气,COT,天 0 1,气。 1 2,Co\u0302t 3 6" {
		t.Errorf("the words are %q", all)
	}
}
