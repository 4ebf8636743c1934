package librnnt

// #include <rnnt_align.h>
import "C"

// SegmentScoring is what it costs to depart from the text. Its zero value means UsualSegmentScoring.
type SegmentScoring struct {
	// FillerPenalty is for each frame of speech that belongs to no segment. Higher finds segments in worse audio,
	// and in the wrong audio.
	FillerPenalty float64
	// SkipPenalty is for each label of a segment that is called unspoken. +Inf forbids that.
	SkipPenalty float64
}

// UsualSegmentScoring gives penalties that suit most recordings.
func UsualSegmentScoring() SegmentScoring {
	return SegmentScoring{FillerPenalty: C.RNNT_FILLER_PENALTY, SkipPenalty: C.RNNT_SKIP_PENALTY}
}

func (s SegmentScoring) raw(space int32) *C.rnnt_segment_scoring {
	if s == (SegmentScoring{}) {
		s = UsualSegmentScoring()
	}
	return &C.rnnt_segment_scoring{struct_size: C.sizeof_rnnt_segment_scoring, space: C.int32_t(space),
		filler_penalty: C.double(s.FillerPenalty), skip_penalty: C.double(s.SkipPenalty)}
}

// Segment is a part of a text that is spoken or skipped as a whole, such as a sentence.
type Segment struct {
	Words       [][]int32 // the labels of each; a word without any is a wildcard, which matches any speech
	SkipPenalty *float64  // optional: takes the place of the scoring's
}

// Span is the frames in which a word or a segment was heard. End is exclusive. Both are -1 if it was not spoken.
type Span struct {
	Start, End int32
	Confidence float64 // the model's mean probability for it; missing and extra speech both lower it
}

// Spoken says whether it has frames.
func (s Span) Spoken() bool { return s.Start >= 0 }

// SegmentSpans holds the spans of a segment and of its words.
type SegmentSpans struct {
	Span
	Words []Span
}

// SegmentAlignment is the best path. Unless Outcome is OK, nothing was spoken.
type SegmentAlignment struct {
	Segments []SegmentSpans
	Score    float64 // with the penalties
	Outcome  int32
}

// NoSpace is the space of a vocabulary that has no class between words, as with pieces.
const NoSpace = -1

// CTCAlignSegments finds each segment in the logits of one recording, (1, T, V), which may hold other speech between
// segments and may lack some of them. space is the class between a segment's words, or NoSpace.
func CTCAlignSegments[T Element](logits []T, shape Shape, segments []Segment, space int32, scoring SegmentScoring, options Options) (SegmentAlignment, error) {
	return CTCAlignSegmentsView(whole(logits), shape, segments, space, scoring, options)
}

// CTCAlignSegmentsView is CTCAlignSegments with strides.
func CTCAlignSegmentsView[T Element](logits View[T], shape Shape, segments []Segment, space int32, scoring SegmentScoring, options Options) (SegmentAlignment, error) {
	c := newCall[T](shape, options)
	first := logits.asFrames(c, "logits", shape)
	raw := scoring.raw(space)
	var labels []int32
	wordOffsets, segmentOffsets, skipPenalties := []C.int64_t{0}, []C.int64_t{0}, make([]float64, len(segments))
	for i, segment := range segments {
		for _, word := range segment.Words {
			labels = append(labels, word...)
			wordOffsets = append(wordOffsets, C.int64_t(len(labels)))
		}
		segmentOffsets = append(segmentOffsets, C.int64_t(len(wordOffsets)-1))
		skipPenalties[i] = float64(raw.skip_penalty)
		if segment.SkipPenalty != nil {
			skipPenalties[i] = *segment.SkipPenalty
		}
	}
	words, wholes := newRawSpans(c, len(wordOffsets)-1), newRawSpans(c, len(segments))
	var score C.double
	var outcome C.int32_t
	c.run(func() C.rnnt_status {
		return C.rnnt_ctc_align_segments(first, ints(labels), &wordOffsets[0], &segmentOffsets[0],
			C.int64_t(len(segments)), doubles(skipPenalties), ints(words.frames), doubles(words.confidences),
			ints(wholes.frames), doubles(wholes.confidences), &score, &outcome, raw, c.shape, c.options)
	})
	if c.err != nil {
		return SegmentAlignment{}, c.err
	}
	found := make([]SegmentSpans, len(segments))
	for i := range found {
		found[i].Span = wholes.at(i)
		for word := segmentOffsets[i]; word < segmentOffsets[i+1]; word++ {
			found[i].Words = append(found[i].Words, words.at(int(word)))
		}
	}
	return SegmentAlignment{found, float64(score), int32(outcome)}, nil
}

type rawSpans struct {
	frames      []int32
	confidences []float64
}

func newRawSpans(c *call, count int) rawSpans {
	return rawSpans{zeros[int32](c, count, 2), zeros[float64](c, count)}
}

func (s rawSpans) at(i int) Span { return Span{s.frames[2*i], s.frames[2*i+1], s.confidences[i]} }
