package librnnt

// A small problem of each kind, for the tests that compare two ways of making one call.

const smallB, smallT, smallU, smallV = 2, 5, 2, 4

var (
	smallShape  = Shape{smallB, smallT, smallU, smallV}
	smallOne    = Shape{1, smallT, smallU, smallV}
	smallBatch  = Batch{Shape: smallShape, Labels: []int32{1, 2, 3, 0}, InputLengths: []int32{5, 4}, LabelLengths: []int32{2, 1}}
	smallSearch = TransducerSearch{Search{BeamWidth: 8, NBest: 3}, 2}
)

// noise gives arbitrary numbers that every type holds exactly.
func noise[T Element](length int, store func(float32) T) (values []T) {
	for i := 3; i < 3+length; i++ {
		values = append(values, store(float32(i*i%101*37%101)/32-1.5))
	}
	return values
}

func same(value float32) float32 { return value }

func smallVocabulary() *Vocabulary { return must(NewVocabulary([]string{"<pad>", "a", "b", "c"}, 0)) }

func smallScorer(model LanguageModel) *TextScorer {
	return must(NewTextScorer(smallVocabulary(), Language{TokenModel: model}))
}

// smallTransducer is a stateless model whose frames are smallV wide.
func smallTransducer[T Element](store func(float32) T) *TransducerModel {
	square := Tensor[T]{noise(smallV*smallV, store), []int{smallV, smallV}}
	return must(NewTransducerModel(map[string]Tensor[T]{"output.weight": square, "embedding": square}, TransducerDesign{}, Options{}))
}

// decodeAndAlign gives everything that the searches and aligners make of scores (B, T, V).
func decodeAndAlign[T Element](scores View[T]) []any {
	lengths, scorer := smallBatch.InputLengths, smallScorer(nil)
	return []any{
		must(GreedySearchView(scores, lengths, smallShape, Options{})),
		must(BeamSearchView(scores, lengths, smallShape, smallSearch.Search, nil, Options{})),
		must(CTCDecodeView(scores, lengths, smallShape, scorer, smallSearch.Search, Options{})),
		must(TransducerDecodeView(scores, lengths, smallShape, smallTransducer(same), scorer, smallSearch, Options{})),
		must(CTCAlignView(scores, smallBatch, Options{})),
	}
}

// streamAndAlign does the same for the calls that take one utterance, (1, T, V).
func streamAndAlign[T Element](scores View[T]) []any {
	tokens := must(NewStream[T](smallV, smallSearch.Search, Options{}))
	words := must(NewCTCTextStream[T](smallScorer(nil), smallSearch.Search, Options{}))
	return []any{
		must(0, tokens.FeedView(scores, smallT)), must(tokens.Read()),
		must(0, words.FeedView(scores, smallT)), must(words.Read()),
		must(AlignTextView(scores, smallOne, []string{"ab"}, smallVocabulary(), UsualSegmentScoring(), Options{})),
	}
}

// alignLattices does the same for a transducer's scores, (B, T, U + 1, V).
func alignLattices[T Element](scores View[T]) []any {
	return []any{must(TransducerAlignView(scores, smallBatch, Options{})), must(TDTAlignView(scores, smallBatch, Options{}))}
}
