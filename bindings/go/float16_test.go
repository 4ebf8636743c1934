package librnnt

import (
	"math"
	"testing"
)

// checkRounding checks every value, and both sides of every tie.
func checkRounding[T Half](t *testing.T, narrow func(float32) T, widen func(T) float32, infinity T) {
	for bits := T(0); bits < infinity && !t.Failed(); bits++ {
		value, step := widen(bits), widen(bits+1)-widen(bits)
		if bits+1 == infinity {
			step = value - widen(bits-1)
		}
		tie := value + step/2
		found := []T{narrow(value), narrow(math.Nextafter32(tie, 0)), narrow(tie), narrow(math.Nextafter32(tie, math.MaxFloat32)), narrow(-value)}
		equal(t, found, []T{bits, bits, bits + bits%2, bits + 1, bits | 0x8000})
		equal(t, math.Float32bits(widen(bits|0x8000)), math.Float32bits(-value))
	}
	equal(t, []T{narrow(math.MaxFloat32), narrow(float32(math.Inf(1))), narrow(math.SmallestNonzeroFloat32)}, []T{infinity, infinity, 0})
	equal(t, float64(widen(infinity|0x8000)), math.Inf(-1))
	for _, nan := range []T{infinity + 1, narrow(math.Float32frombits(0x7f800001)), narrow(math.Float32frombits(math.MaxUint32))} {
		equal(t, math.IsNaN(float64(widen(nan))), true)
	}
}

func TestConversions(t *testing.T) {
	for bits := 0; bits < 0x7c00 && !t.Failed(); bits++ {
		expected := math.Ldexp(float64(bits), -24)
		if bits >= 1024 {
			expected = math.Ldexp(float64(1024+bits%1024), bits/1024-25)
		}
		equal(t, float64(Float16(bits).Float32()), expected)
	}
	equal(t, BFloat16(0xc049).Float32(), float32(-3.140625))
	checkRounding(t, NewFloat16, Float16.Float32, 0x7c00)
	checkRounding(t, NewBFloat16, BFloat16.Float32, 0x7f80)
}

func TestBitsAreNotCopied(t *testing.T) {
	bits := []uint16{0x3c00, 0}
	HalvesOf[BFloat16](bits)[1] = NewBFloat16(1)
	equal(t, HalvesOf[Float16](bits), []Float16{NewFloat16(1), 0x3f80})
	equal(t, HalvesOf[Float16]([]uint16(nil)) == nil, true)
}

// lossesOf gives the costs and the gradients of the three losses.
func lossesOf[T Element](store func(float32) T,
	transducer, ctc func(_, _ View[T], _ []float32, _ Batch, _ Options) (Loss[float32], error),
	joints ...func(Joiner, JoinerArrays[T], *JoinerArrays[T], []float32, Batch, Options) (Loss[float32], error),
) (costs []float32, gradients []T) {
	cells, scales := noise(smallB*smallT*(smallU+1)*smallV, store), []float32{0.5, -1}
	frames := cells[:smallB*smallT*smallV]
	room := func(like []T) []T {
		gradients = append(gradients, like...)
		return gradients[len(gradients)-len(like):]
	}
	costs = append(costs, must(transducer(whole(cells), whole(room(cells)), scales, smallBatch, Options{})).Costs...)
	costs = append(costs, must(ctc(whole(frames), whole(room(frames)), scales, smallBatch, Options{})).Costs...)
	in := JoinerArrays[T]{Encoder: frames, Predictor: cells[:smallB*(smallU+1)*smallV], Weight: cells[:smallV*smallV]}
	for _, joint := range joints {
		// Without an activation, the hidden layer is exact in every type.
		joiner, out := Joiner{Width: smallV, Activation: Identity}, &JoinerArrays[T]{Encoder: room(frames)}
		costs = append(costs, must(joint(joiner, in, out, scales, smallBatch, Options{})).Costs...)
	}
	return costs, gradients
}

func resultsOf[T Element](store func(float32) T) []any {
	cells := noise(smallB*smallT*(smallU+1)*smallV, store)
	frames := cells[:smallB*smallT*smallV]
	return []any{decodeAndAlign(whole(frames)), streamAndAlign(View[T]{cells, 1, []int{0, 9}}), alignLattices(whole(cells)),
		must(TransducerDecode(frames, smallBatch.InputLengths, smallShape, smallTransducer(store), smallScorer(nil), smallSearch, Options{}))}
}

// checkAgainstFloat32 takes the gap between the type's values just above 1.
func checkAgainstFloat32[T Half](t *testing.T, store func(float32) T, widen func(T) float32, spacing float64) {
	costs, gradients := lossesOf(store, TransducerLossHalf[T], CTCLossHalf[T], JointLossHalf[T], JointLossEveryRowHalf[T])
	wideCosts, wideGradients := lossesOf(same, TransducerLossView[float32], CTCLossView[float32], JointLoss[float32], JointLossEveryRow[float32])
	for i, expected := range wideCosts {
		near(t, costs[i]/expected, 1)
	}
	for i, expected := range wideGradients {
		if found := widen(gradients[i]); !(math.Abs(float64(found-expected)) <= spacing*math.Max(1, math.Abs(float64(expected)))) {
			t.Errorf("gradient %d is %v, not %v", i, found, expected)
		}
	}
	equal(t, resultsOf(store), resultsOf(same))
}

func TestHalvesGiveTheResultsOfFloat32(t *testing.T) {
	checkAgainstFloat32(t, NewFloat16, Float16.Float32, 1.0/1024)
	checkAgainstFloat32(t, NewBFloat16, BFloat16.Float32, 1.0/128)
}
