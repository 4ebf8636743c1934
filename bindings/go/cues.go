package librnnt

// #include <rnnt_cues.h>
import "C"

// Cue is a subtitle, a sentence or a word. Writers take cues in the order of their starts, and give the content of a
// file, in which no text can end its cue or be read as markup.
type Cue struct {
	Text       string
	Start, End float64 // in seconds
	Confidence float64 // in [0, 1]; only ToCTMWithConfidences writes it
}

// Tier is one row of a TextGrid, such as the words.
type Tier struct {
	Name string
	Cues []Cue
}

// ToSRT gives SubRip subtitles.
func ToSRT(cues []Cue) (string, error) {
	return writeCues(cues, func(in rawCues, file *C.char, capacity C.int64_t, size *C.int64_t) C.rnnt_status {
		return C.rnnt_cues_to_srt(in.texts, in.offsets, in.times, in.count, file, capacity, size)
	})
}

// ToWebVTT gives WebVTT subtitles.
func ToWebVTT(cues []Cue) (string, error) {
	return writeCues(cues, func(in rawCues, file *C.char, capacity C.int64_t, size *C.int64_t) C.rnnt_status {
		return C.rnnt_cues_to_webvtt(in.texts, in.offsets, in.times, in.count, file, capacity, size)
	})
}

// ToCTM gives NIST's CTM, with a line for each cue. The first channel is usually 1.
func ToCTM(cues []Cue, recording string, channel int32) (string, error) {
	return writeCTM(cues, nil, recording, channel)
}

// ToCTMWithConfidences is ToCTM with each cue's confidence as a last field.
func ToCTMWithConfidences(cues []Cue, recording string, channel int32) (string, error) {
	confidences := make([]float64, len(cues))
	for i, cue := range cues {
		confidences[i] = cue.Confidence
	}
	return writeCTM(cues, confidences, recording, channel)
}

func writeCTM(cues []Cue, confidences []float64, recording string, channel int32) (string, error) {
	return writeCues(cues, func(in rawCues, file *C.char, capacity C.int64_t, size *C.int64_t) C.rnnt_status {
		return C.rnnt_cues_to_ctm(in.texts, in.offsets, in.times, doubles(confidences), in.count,
			chars([]byte(recording)), C.int64_t(len(recording)), C.int32_t(channel), file, capacity, size)
	})
}

// ToTextGrid gives Praat's TextGrid. It lasts duration seconds, or until the last cue ends if that is later.
func ToTextGrid(tiers []Tier, duration float64) (string, error) {
	var cues []Cue
	names, tierOffsets := make([]string, len(tiers)), make([]C.int64_t, len(tiers)+1)
	for i, tier := range tiers {
		cues = append(cues, tier.Cues...)
		names[i], tierOffsets[i+1] = tier.Name, C.int64_t(len(cues))
	}
	nameBytes, nameOffsets := joined(names)
	return writeCues(cues, func(in rawCues, file *C.char, capacity C.int64_t, size *C.int64_t) C.rnnt_status {
		return C.rnnt_cues_to_textgrid(in.texts, in.offsets, in.times, &tierOffsets[0], chars(nameBytes), &nameOffsets[0],
			C.int64_t(len(tiers)), C.double(duration), file, capacity, size)
	})
}

// rawCues is a list of cues as rnnt_cues.h takes it.
type rawCues struct {
	texts   *C.char
	offsets *C.int64_t
	times   *C.double
	count   C.int64_t
}

func writeCues(cues []Cue, writer func(in rawCues, file *C.char, capacity C.int64_t, size *C.int64_t) C.rnnt_status) (string, error) {
	texts, times := make([]string, len(cues)), make([]float64, 2*len(cues))
	for i, cue := range cues {
		texts[i], times[2*i], times[2*i+1] = cue.Text, cue.Start, cue.End
	}
	bytes, offsets := joined(texts)
	c, in := &call{}, rawCues{chars(bytes), &offsets[0], doubles(times), C.int64_t(len(cues))}
	var file []byte
	var size C.int64_t
	write := func() C.rnnt_status { return writer(in, chars(file), C.int64_t(len(file)), &size) }
	c.run(write) // with no room, to learn the size
	file = zeros[byte](c, int(size))
	c.run(write)
	return string(file), c.err
}
