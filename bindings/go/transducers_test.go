package librnnt

import (
	"errors"
	"math"
	"strings"
	"sync"
	"testing"
)

const (
	tinyBlank, tinyFrames, maxSymbols = 3, 20, 3
	// The widths of the encoder, the embedding, the LSTM and the joiner.
	tinyE, tinyI, tinyH, tinyJ = 5, 2, 3, 6
)

var (
	tinyTokens   = []string{"▁a", "b", "▁c", "<blk>"}
	tdtDurations = []int32{0, 1, 2}
	encoded      = tensor("frames", tinyFrames*tinyE)
)

// tensor gives arbitrary numbers, which the name seeds.
func tensor(name string, length int) (values []float64) {
	seed := 0
	for _, letter := range name {
		seed += int(letter)
	}
	for i := seed; i < seed+length; i++ {
		values = append(values, float64(i*i*37%201)/67-1.5)
	}
	return values
}

// addProduct adds the named matrix times vector to sums.
func addProduct(sums []float64, name string, vector []float64) []float64 {
	for i, weight := range tensor(name, len(sums)*len(vector)) {
		sums[i/len(vector)] += weight * vector[i%len(vector)]
	}
	return sums
}

// lstm goes from the hidden units and cells before token to those after it.
func lstm(token int, state []float64) []float64 {
	gates := addProduct(make([]float64, 4*tinyH), "lstm.0.input_weight", tensor("embedding", 4*tinyI)[token*tinyI:][:tinyI])
	addProduct(gates, "lstm.0.hidden_weight", state[:tinyH])
	gate, next := func(i int) float64 { return 1 / (1 + math.Exp(-gates[i])) }, make([]float64, 2*tinyH)
	for i := 0; i < tinyH; i++ {
		next[tinyH+i] = gate(tinyH+i)*state[tinyH+i] + gate(i)*math.Tanh(gates[2*tinyH+i])
		next[i] = gate(3*tinyH+i) * math.Tanh(next[tinyH+i])
	}
	return next
}

func bestOf(logits []float64) (best int, probability float64) {
	for class, logit := range logits {
		if logit > logits[best] {
			best = class
		}
	}
	total := 0.0
	for class, logit := range logits {
		if class != best && logits[best]-logit < 1e-3 {
			panic("rounding could decide this step")
		}
		total += math.Exp(logit - logits[best])
	}
	return best, 1 / total
}

func plainGreedy(durations []int32) (found []Token) {
	state := lstm(tinyBlank, make([]float64, 2*tinyH))
	for frame, symbols := int32(0), 0; frame < tinyFrames; {
		hidden := addProduct(make([]float64, tinyJ), "encoder_projection.weight", encoded[frame*tinyE:][:tinyE])
		for i, unit := range addProduct(hidden, "predictor_projection.weight", state[:tinyH]) {
			hidden[i] = math.Max(unit, 0)
		}
		logits := addProduct(tensor("output.bias", 4+len(durations)), "output.weight", hidden)
		token, confidence := bestOf(logits[:4])
		step, length := int32(0), int32(1)
		if durations != nil {
			index, _ := bestOf(logits[4:])
			step, length = durations[index], durations[index]
		}
		if token != tinyBlank {
			found = append(found, Token{int32(token), frame, frame + length, float32(confidence)})
			state, symbols = lstm(token, state), symbols+1
		}
		if step == 0 && (token == tinyBlank || symbols == maxSymbols) {
			step = 1
		}
		if step > 0 {
			frame, symbols = frame+step, 0
		}
	}
	return found
}

// ownLSTM is the same LSTM as a callback, which first asks check about each token.
func ownLSTM(check func(int32) error) *Predictor {
	return &Predictor{StateWidth: 2 * tinyH, Advance: func(steps PredictorSteps) error {
		for row, token := range steps.Tokens {
			if err := check(token); err != nil {
				return err
			}
			if token < 0 {
				token = tinyBlank
			}
			state := make([]float64, 2*tinyH)
			for i := range state {
				state[i] = float64(steps.States[row*2*tinyH+i])
			}
			for i, value := range lstm(int(token), state) {
				steps.NextStates[row*2*tinyH+i] = float32(value)
			}
			copy(steps.Outputs[row*tinyH:][:tinyH], steps.NextStates[row*2*tinyH:])
		}
		return nil
	}}
}

func anyToken(int32) error { return nil }

func tinyWeights(durations []int32, withLSTM bool) map[string]Tensor[float64] {
	weights := map[string]Tensor[float64]{"output.bias": {tensor("output.bias", 4+len(durations)), []int{4 + len(durations)}}}
	add := func(name string, rows, columns int) {
		weights[name] = Tensor[float64]{tensor(name, rows*columns), []int{rows, columns}}
	}
	add("output.weight", 4+len(durations), tinyJ)
	add("encoder_projection.weight", tinyJ, tinyE)
	add("predictor_projection.weight", tinyJ, tinyH)
	if withLSTM {
		add("embedding", 4, tinyI)
		add("lstm.0.input_weight", 4*tinyH, tinyI)
		add("lstm.0.hidden_weight", 4*tinyH, tinyH)
	}
	return weights
}

func tinyModel(durations []int32, design TransducerDesign) *TransducerModel {
	options := Options{Blank: tinyBlank, Durations: durations}
	if durations != nil {
		options.Lattice = TDT
	}
	design.Activation = ReLU
	return must(NewTransducerModel(tinyWeights(durations, design.Predictor == nil), design, options))
}

func tinyScorer() *TextScorer {
	return must(NewTextScorer(must(NewVocabulary(tinyTokens, tinyBlank)), Language{}))
}

func beamOf(width int32) TransducerSearch {
	return TransducerSearch{Search{BeamWidth: width, NBest: width}, maxSymbols}
}

func decodeTiny(model *TransducerModel, beamWidth int32) ([]Transcription, error) {
	return TransducerDecode(encoded, []int32{tinyFrames}, Shape{1, tinyFrames, 0, tinyE}, model, tinyScorer(), beamOf(beamWidth), Options{})
}

func TestGreedySearchEqualsAPlainLoop(t *testing.T) {
	for _, durations := range [][]int32{nil, tdtDurations} {
		for _, predictor := range []*Predictor{nil, ownLSTM(anyToken)} {
			model, expected := tinyModel(durations, TransducerDesign{Predictor: predictor}), plainGreedy(durations)
			equal(t, []int{model.Tokens(), model.EncoderWidth(), model.PredictorWidth()}, []int{4, tinyE, tinyH})
			found, pieces := must(decodeTiny(model, 1))[0].Transcripts[0], ""
			if len(found.Tokens) != len(expected) || len(expected) < 3 {
				t.Fatalf("%v is not %v", found.Tokens, expected)
			}
			for i, token := range found.Tokens {
				equal(t, math.Abs(float64(token.Confidence-expected[i].Confidence)) < 1e-4, true)
				expected[i].Confidence, pieces = token.Confidence, pieces+tinyTokens[token.ID]
			}
			equal(t, found.Tokens, expected)
			equal(t, found.Text, strings.TrimSpace(strings.ReplaceAll(pieces, "▁", " ")))
		}
	}
}

func TestACallbackServesABeamAndAStream(t *testing.T) {
	model := tinyModel(tdtDurations, TransducerDesign{Predictor: ownLSTM(anyToken)})
	offline, packed := must(decodeTiny(model, 4))[0], must(decodeTiny(tinyModel(tdtDurations, TransducerDesign{}), 4))[0]
	equal(t, []int{len(offline.Transcripts), len(packed.Transcripts)}, []int{4, 4})
	for i, own := range offline.Transcripts {
		equal(t, own.Text, packed.Transcripts[i].Text)
		equal(t, math.Abs(own.Score-packed.Transcripts[i].Score) < 1e-3, true)
	}
	stream := must(NewTransducerTextStream[float64](model, tinyScorer(), beamOf(4), Options{}))
	defer stream.Close()
	model.Close()
	fails(t, errorOf(decodeTiny(model, 1)), "closed")
	equal(t, []error{stream.Feed(encoded[:3*tinyE]), stream.Feed(encoded[3*tinyE:]), stream.Finish()}, make([]error, 3))
	equal(t, must(stream.Read()), offline)
}

func TestAPredictorsErrorOrPanicReachesItsOwnCaller(t *testing.T) {
	// An empty utterance has no token to refuse.
	refusal := errors.New("no tokens")
	model := tinyModel(nil, TransducerDesign{Predictor: ownLSTM(func(token int32) error {
		if token >= 0 {
			return refusal
		}
		return nil
	})})
	var finished sync.WaitGroup
	for i := int32(0); i < 40; i++ {
		finished.Add(1)
		go func(length int32) {
			defer finished.Done()
			_, err := TransducerDecode(encoded, []int32{length}, Shape{1, tinyFrames, 0, tinyE}, model, tinyScorer(), beamOf(1), Options{})
			equal(t, []bool{errors.Is(err, refusal), err == nil}, []bool{length > 0, length == 0})
		}(i % 2 * tinyFrames)
	}
	finished.Wait()
	model = tinyModel(nil, TransducerDesign{Predictor: ownLSTM(func(int32) error { panic(7) })})
	stream := must(NewTransducerTextStream[float64](model, tinyScorer(), beamOf(1), Options{}))
	equal(t, panicOf(func() { stream.Feed(encoded) }), 7)
	fails(t, stream.Feed(encoded), "must be reset")
	equal(t, stream.Reset(), nil)
}

func TestAPredictorMayDecodeToo(t *testing.T) {
	inner := tinyModel(nil, TransducerDesign{Predictor: ownLSTM(anyToken)})
	outer := tinyModel(nil, TransducerDesign{Predictor: ownLSTM(func(int32) error { return errorOf(decodeTiny(inner, 1)) })})
	equal(t, must(decodeTiny(outer, 1)), must(decodeTiny(inner, 1)))
}

func TestDesignsAndBadTransducers(t *testing.T) {
	usual := tinyModel(nil, TransducerDesign{})
	equal(t, tinyModel(nil, TransducerDesign{WeightBits: 8}).Bytes() < usual.Bytes(), true)
	fromZeros := must(decodeTiny(tinyModel(nil, TransducerDesign{StartsFromZeros: true}), 1))
	equal(t, fromZeros[0].Transcripts[0].Score != must(decodeTiny(usual, 1))[0].Transcripts[0].Score, true)
	penalised := must(decodeTiny(tinyModel(nil, TransducerDesign{BlankPenalty: 2, Rescue: RescueOff}), 1))
	equal(t, penalised[0].Transcripts[0].Score != must(decodeTiny(usual, 1))[0].Transcripts[0].Score, true)
	fails(t, errorOf(NewTransducerModel(tinyWeights(nil, true), TransducerDesign{Suppress: []int32{1, 99}}, Options{})), "suppress[1] is 99")
	for cause, weights := range map[string]map[string]Tensor[float32]{
		`"output.weight"`:            nil,
		`"embedding" has 7 elements`: {"embedding": {make([]float32, 7), []int{4, 2}}},
		"zero byte":                  {"a\x00": {}},
	} {
		fails(t, errorOf(NewTransducerModel(weights, TransducerDesign{}, Options{})), cause)
	}
	fails(t, errorOf(NewTransducerModel(tinyWeights(nil, false), TransducerDesign{Predictor: &Predictor{}}, Options{})), "Advance")
	fails(t, errorOf(decodeTiny(nil, 1)), "nil")
	fails(t, errorOf(TransducerDecode(encoded[:3], []int32{1}, Shape{1, 1, 0, tinyE}, usual, tinyScorer(), beamOf(1), Options{})), "encoder has 3")
}
