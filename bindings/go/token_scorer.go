package librnnt

// #include <rnnt_decode.h>
// // The context is a cgo.Handle: a small integer, which Go may not hold in a pointer.
// static rnnt_status create_scorer(const int32_t* tokens, const int64_t* offsets, const double* bonuses, int64_t count,
//                                  const rnnt_language_model* model, uintptr_t context, rnnt_scorer** scorer) {
//   return rnnt_scorer_create(tokens, offsets, bonuses, count, model, (void*)context, scorer);
// }
import "C"

// newTokenScorer returns nil if there are neither hotwords nor a model. It lends the model to c until release is
// called; what outlives that must retain c.model.
func newTokenScorer(c *call, hotwords []Hotword, model LanguageModel) (scorer *C.rnnt_scorer, release func()) {
	tokens, offsets, bonuses := []int32{}, []C.int64_t{0}, []float64{}
	for _, word := range hotwords {
		tokens, bonuses = append(tokens, word.Tokens...), append(bonuses, word.Bonus)
		offsets = append(offsets, C.int64_t(len(tokens)))
	}
	shared, table := shareModel(c, model)
	var context C.uintptr_t
	if c.model = shared; shared != nil {
		context = C.uintptr_t(shared.context)
	}
	if len(bonuses) > 0 || shared != nil {
		c.run(func() C.rnnt_status {
			return C.create_scorer(ints(tokens), &offsets[0], doubles(bonuses), C.int64_t(len(bonuses)), table, context, &scorer)
		})
	}
	return scorer, func() {
		C.rnnt_scorer_destroy(scorer)
		shared.release()
	}
}
