package librnnt

// #include <rnnt_text.h>
import "C"

// Token is a class, and the frames in which it was heard. End is exclusive.
type Token struct {
	ID         int32
	Start, End int32
	Confidence float32 // its probability, averaged over its frames
}

// Word is a part of a text between spaces or, in a script without them, a character or a piece; and the frames in
// which it was heard. End is exclusive. Punctuation at its ends counts for neither its frames nor its confidence.
type Word struct {
	Text       string
	Start, End int32
	Confidence float32 // the lowest of its tokens'
}

// Transcript is a text, with the words and tokens of its best path. Byte tokens may make it invalid UTF-8.
type Transcript struct {
	Text   string
	Words  []Word
	Tokens []Token
	// Score is the sum of the other three. The language model's includes the bonuses for words.
	Score, AcousticScore, LanguageModelScore, HotwordScore float64
}

// Transcription holds the transcripts of one utterance, best first. If there is none, Outcome says why.
type Transcription struct {
	Transcripts []Transcript
	Outcome     int32
}

// transcribe runs a search, and copies its results.
func transcribe(c *call, batch int, search func(**C.rnnt_transcripts) C.rnnt_status) ([]Transcription, error) {
	var results *C.rnnt_transcripts
	c.run(func() C.rnnt_status { return search(&results) })
	defer C.rnnt_transcripts_destroy(results)
	all := zeros[Transcription](c, batch)
	for b := range all {
		var count, outcome C.int32_t
		c.run(func() C.rnnt_status { return C.rnnt_transcripts_count(results, C.int64_t(b), &count, &outcome) })
		all[b].Outcome = int32(outcome)
		for rank := C.int32_t(0); rank < count; rank++ {
			all[b].Transcripts = append(all[b].Transcripts, copyTranscript(c, results, C.int64_t(b), rank))
		}
	}
	if c.err != nil {
		return nil, c.err
	}
	return all, nil
}

func copyTranscript(c *call, results *C.rnnt_transcripts, utterance C.int64_t, rank C.int32_t) Transcript {
	info := C.rnnt_transcript_info{struct_size: C.sizeof_rnnt_transcript_info}
	c.run(func() C.rnnt_status { return C.rnnt_transcripts_get_info(results, utterance, rank, &info) })
	tokens, words := int(info.tokens), int(info.words)
	text, ids := zeros[byte](c, int(info.text_bytes)+1), zeros[int32](c, tokens)
	tokenFrames, tokenConfidences := zeros[int32](c, tokens, 2), zeros[float32](c, tokens)
	wordFrames, wordConfidences := zeros[int32](c, words, 2), zeros[float32](c, words)
	c.run(func() C.rnnt_status {
		return C.rnnt_transcripts_copy(results, utterance, rank, chars(text), ints(ids), ints(tokenFrames),
			floats(tokenConfidences), ints(wordFrames), floats(wordConfidences))
	})
	places := zeros[int64](c, words, 2)
	c.run(func() C.rnnt_status {
		return C.rnnt_transcripts_copy_word_places(results, utterance, rank, longs(places))
	})
	if c.err != nil {
		return Transcript{}
	}
	t := Transcript{Text: string(text[:info.text_bytes]), Score: float64(info.score), AcousticScore: float64(info.acoustic_score),
		LanguageModelScore: float64(info.language_model_score), HotwordScore: float64(info.hotword_score)}
	for i, id := range ids {
		t.Tokens = append(t.Tokens, Token{id, tokenFrames[2*i], tokenFrames[2*i+1], tokenConfidences[i]})
	}
	for i := range wordConfidences {
		word := t.Text[places[2*i]:places[2*i+1]]
		t.Words = append(t.Words, Word{word, wordFrames[2*i], wordFrames[2*i+1], wordConfidences[i]})
	}
	return t
}
