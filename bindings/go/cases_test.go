package librnnt

import (
	"math"
	"reflect"
	"strings"
	"testing"
)

var basics = Batch{Shape: Shape{1, 2, 1, 3}, Labels: []int32{1}, InputLengths: []int32{2}, LabelLengths: []int32{1}}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func near[T Real](t *testing.T, actual T, expected float64) {
	t.Helper()
	if !(math.Abs(float64(actual)-expected) < 1e-5) {
		t.Errorf("%v is not %v", actual, expected)
	}
}

func equal(t *testing.T, actual, expected any) {
	t.Helper()
	if !reflect.DeepEqual(actual, expected) {
		t.Errorf("%v is not %v", actual, expected)
	}
}

func TestLosses(t *testing.T) {
	b, zero, gradients := basics, make([]float64, 42), make([]float64, 6)
	near(t, must(TransducerLoss(make([]float32, 12), nil, nil, b, Options{})).Costs[0], 2.602690)
	near(t, must(CTCLoss(zero[:6], gradients, []float64{3}, b, Options{})).Costs[0], 1.098612)
	near(t, gradients[1], -1)
	in, out := JoinerArrays[float64]{zero[:2], zero[:2], zero[:3], zero[:3]}, JoinerArrays[float64]{Bias: gradients[:3]}
	near(t, must(JointLoss(Joiner{Width: 1}, in, &out, nil, b, Options{})).Costs[0], 2.602690)
	near(t, out.Bias[0], -1)
	b.BandWidth, b.BandStarts = 2, []int32{0, 0}
	near(t, must(TransducerLoss(zero[:12], nil, nil, b, Options{})).Costs[0], 2.602690)
	b = basics
	// Two paths of three arcs, and one of two that ends with the long blank.
	b.Shape.Classes = 4
	near(t, must(TransducerLoss(zero[:16], nil, nil, b, Options{Lattice: MultiBlank, Blank: 3, Durations: []int32{2}})).Costs[0], math.Log(64.0/6))
	b.Shape, b.InputLengths = Shape{1, 3, 1, 7}, []int32{3}
	near(t, must(TransducerLoss(zero, nil, nil, b, Options{Lattice: TDT, Durations: []int32{0, 1, 2}, Sigma: 0.05})).Costs[0], 4.155739)
}

func TestJoinersOfTheDurationLattices(t *testing.T) {
	// Enough classes for the bound. Every hidden unit is 0, so each cell's logits are the bias.
	b, zero, logits := basics, make([]float32, 100), make([]float32, 4*100)
	b.Shape.Classes = 100
	for i := range logits {
		logits[i] = float32(i%100%7) / 4
	}
	in := JoinerArrays[float32]{zero[:2], zero[:2], zero, logits[:100]}
	for lattice, durations := range map[Lattice][]int32{TDT: {0, 1, 2}, MultiBlank: {2}} {
		options := Options{Lattice: lattice, Durations: durations, Blank: 9, Sigma: 0.05}
		unfused := float64(must(TransducerLoss(logits, nil, nil, b, options)).Costs[0])
		near(t, must(JointLoss(Joiner{Width: 1}, in, nil, nil, b, options)).Costs[0], unfused)
		near(t, must(JointLossEveryRow(Joiner{Width: 1}, in, nil, nil, b, options)).Costs[0], unfused)
	}
}

func TestDecodingAndAlignment(t *testing.T) {
	logits := []float64{math.Log(0.1), math.Log(0.4), math.Log(0.5), 0, -99, -99}
	equal(t, must(GreedySearch(logits, []int32{2}, basics.Shape, Options{}))[0].Hypotheses[0].Tokens, []int32{2})
	search := Search{BeamWidth: 4, NBest: 2, Hotwords: []Hotword{{[]int32{1}, 3}}}
	offline := must(BeamSearch(logits, []int32{2}, basics.Shape, search, Options{}))[0]
	near(t, offline.Hypotheses[0].Score, 3+math.Log(0.4))
	stream := must(NewStream[float64](3, search, Options{}))
	equal(t, stream.Feed(logits[:4]) != nil, true)
	equal(t, []error{stream.Feed(logits[:3]), stream.Feed(logits[3:]), stream.Finish()}, make([]error, 3))
	equal(t, must(stream.Read()), offline)
	stream.Close()
	equal(t, stream.Reset() != nil, true)
	equal(t, must(CTCAlign(logits, basics, Options{})).Paths, []int32{1, 0})
	equal(t, must(TransducerAlign(make([]float32, 12), basics, Options{})).LabelFrames, []int32{0})
}

func TestBadInputIsAnError(t *testing.T) {
	for word, spoil := range map[string]func(*Batch){
		"Labels":    func(b *Batch) { b.Labels = nil },
		"77":        func(b *Batch) { b.Labels = []int32{77} },
		"logits":    func(b *Batch) { b.BandWidth = 3 },
		"overflow":  func(b *Batch) { b.Shape.MaxFrames = math.MaxInt },
		"gradients": func(b *Batch) {},
	} {
		b, gradients := basics, make([]float32, 12)
		if spoil(&b); word == "gradients" {
			gradients = gradients[1:]
		}
		if _, err := TransducerLoss(make([]float32, 12), gradients, nil, b, Options{}); err == nil || !strings.Contains(err.Error(), word) {
			t.Errorf("%s: got %v", word, err)
		}
	}
}
