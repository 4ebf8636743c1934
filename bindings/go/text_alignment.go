package librnnt

// #include <rnnt_align.h>
import "C"

import "unicode/utf8"

// AlignedWord is what lies between spaces or, in a script without them, a character or a piece, as it was typed.
// Punctuation that stands alone is never spoken.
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
// A word takes the vocabulary's case, and loses the accents and punctuation that it lacks. One that still cannot be
// spelt, such as "1984", matches any speech. The call fails if fewer than a fifth of the words can be spelt.
func AlignText[T Element](logits []T, shape Shape, segments []string, v *Vocabulary, scoring SegmentScoring, options Options) (TextAlignment, error) {
	return AlignTextView(whole(logits), shape, segments, v, scoring, options)
}

// AlignTextView is AlignText with strides.
func AlignTextView[T Element](logits View[T], shape Shape, segments []string, v *Vocabulary, scoring SegmentScoring, options Options) (TextAlignment, error) {
	c := newCall[T](shape, options)
	first := logits.asFrames(c, "logits", shape)
	vocabulary, release := v.borrow(c)
	defer release()
	for i, text := range segments {
		c.require(utf8.ValidString(text), "segment %d is not valid UTF-8", i)
	}
	bytes, offsets := joined(segments)
	var found *C.rnnt_text_alignment
	c.run(func() C.rnnt_status {
		return C.rnnt_ctc_align_text(first, chars(bytes), &offsets[0], C.int64_t(len(segments)), nil, vocabulary,
			scoring.raw(NoSpace), c.shape, c.options, &found)
	})
	defer C.rnnt_text_alignment_destroy(found)
	return copyTextAlignment(c, found, segments)
}

func copyTextAlignment(c *call, found *C.rnnt_text_alignment, segments []string) (TextAlignment, error) {
	info := C.rnnt_text_alignment_info{struct_size: C.sizeof_rnnt_text_alignment_info}
	c.run(func() C.rnnt_status { return C.rnnt_text_alignment_get_info(found, &info) })
	wholes, words := newRawSpans(c, len(segments)), newRawSpans(c, int(info.words))
	offsets, places := zeros[int64](c, len(segments)+1), zeros[int64](c, int(info.words), 2)
	c.run(func() C.rnnt_status {
		return C.rnnt_text_alignment_copy(found, ints(wholes.frames), doubles(wholes.confidences), longs(offsets),
			longs(places), ints(words.frames), doubles(words.confidences))
	})
	if c.err != nil {
		return TextAlignment{}, c.err
	}
	aligned := make([]AlignedSegment, len(segments))
	for i, text := range segments {
		aligned[i] = AlignedSegment{Text: text, Span: wholes.at(i)}
		for word := offsets[i]; word < offsets[i+1]; word++ {
			aligned[i].Words = append(aligned[i].Words, AlignedWord{text[places[2*word]:places[2*word+1]], words.at(int(word))})
		}
	}
	return TextAlignment{aligned, float64(info.score), int32(info.outcome)}, nil
}
