package librnnt

import (
	"strings"
	"unicode/utf8"
)

// AlignedWord is what lies between spaces, as it was typed. Punctuation that stands alone is never spoken.
type AlignedWord struct {
	Text string
	Span
}

// AlignedSegment is a segment, as it was typed.
type AlignedSegment struct {
	Text string
	Span
	Words []AlignedWord
}

// TextAlignment is the best path. Unless Outcome is OK, nothing was spoken.
type TextAlignment struct {
	Segments []AlignedSegment
	Score    float64 // with the penalties
	Outcome  int32
}

// SegmentCues gives a cue for each segment that was spoken.
func (a TextAlignment) SegmentCues(secondsPerFrame float64) (cues []Cue) {
	for _, segment := range a.Segments {
		cues = appendSpoken(cues, segment.Text, segment.Span, secondsPerFrame)
	}
	return cues
}

// WordCues gives a cue for each word that was spoken.
func (a TextAlignment) WordCues(secondsPerFrame float64) (cues []Cue) {
	for _, segment := range a.Segments {
		for _, word := range segment.Words {
			cues = appendSpoken(cues, word.Text, word.Span, secondsPerFrame)
		}
	}
	return cues
}

func appendSpoken(cues []Cue, text string, s Span, secondsPerFrame float64) []Cue {
	if !s.Spoken() {
		return cues
	}
	return append(cues, Cue{text, float64(s.Start) * secondsPerFrame, float64(s.End) * secondsPerFrame, s.Confidence})
}

// AlignText is CTCAlignSegments for plain text. The blank is the vocabulary's.
//
// A word is spelt as typed or, failing that, in another case or without its punctuation. One that still cannot be
// spelt, such as "1984", matches any speech. The call fails if fewer than a fifth of the words can be spelt.
func AlignText[T Element](logits []T, shape Shape, segments []string, v *Vocabulary, scoring SegmentScoring, options Options) (TextAlignment, error) {
	return AlignTextView(whole(logits), shape, segments, v, scoring, options)
}

// AlignTextView is AlignText with strides.
func AlignTextView[T Element](logits View[T], shape Shape, segments []string, v *Vocabulary, scoring SegmentScoring, options Options) (TextAlignment, error) {
	c := &call{}
	_, release := v.borrow(c)
	defer release()
	if c.err != nil {
		return TextAlignment{}, c.err
	}
	c.require(shape.Classes == v.classes, "Classes is %d, but the vocabulary has %d tokens", shape.Classes, v.classes)
	spelt, said := spellSegments(c, v, segments)
	space := int32(NoSpace)
	if word := someSpeltWord(c, spelt); c.err == nil && word != nil {
		space, c.err = v.spaceClass(word)
	}
	if c.err != nil {
		return TextAlignment{}, c.err
	}
	options.Blank = v.blank
	found, err := CTCAlignSegmentsView(logits, shape, spelt, space, scoring, options)
	aligned := make([]AlignedSegment, len(found.Segments))
	for i, spans := range found.Segments {
		aligned[i] = AlignedSegment{Text: segments[i], Span: spans.Span}
		for j, word := range strings.Fields(segments[i]) {
			span := Span{Start: -1, End: -1}
			if said[i][j] {
				span, spans.Words = spans.Words[0], spans.Words[1:]
			}
			aligned[i].Words = append(aligned[i].Words, AlignedWord{word, span})
		}
	}
	return TextAlignment{aligned, found.Score, found.Outcome}, err
}

// spellSegments leaves out the words that are not said, and tells which those are.
func spellSegments(c *call, v *Vocabulary, segments []string) (spelt []Segment, said [][]bool) {
	spelt, said = make([]Segment, len(segments)), make([][]bool, len(segments))
	for i, text := range segments {
		c.require(utf8.ValidString(text), "segment %d is not valid UTF-8", i)
		for _, word := range strings.Fields(text) {
			if c.err != nil {
				return nil, nil
			}
			labels, isSaid, err := v.spellWord(word)
			c.err, said[i] = err, append(said[i], isSaid)
			if isSaid {
				spelt[i].Words = append(spelt[i].Words, labels)
			}
		}
	}
	return spelt, said
}

// someSpeltWord fails c for a text of little but wildcards. They match anything, so its times would mean nothing.
func someSpeltWord(c *call, segments []Segment) (word []int32) {
	spelt, all := 0, 0
	for _, segment := range segments {
		all += len(segment.Words)
		for _, labels := range segment.Words {
			if len(labels) > 0 {
				word, spelt = labels, spelt+1
			}
		}
	}
	c.require(5*spelt >= all, "the vocabulary can spell only %d of %d words. Is the model for this language and script?", spelt, all)
	return word
}
