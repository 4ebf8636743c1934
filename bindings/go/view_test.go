package librnnt

import (
	"math"
	"testing"
)

var noGradients View[float32]

// scatter puts the rows of dense where the layout says. A read between them would spoil the result, and a write
// would show.
func scatter(dense []float32, layout View[float32]) View[float32] {
	layout.Values = make([]float32, 400)
	for i := range layout.Values {
		layout.Values[i] = 1e9
	}
	extents := []int{smallB, smallT, smallU + 1}
	for row := 0; row < len(dense)/smallV; row++ {
		start, rest := layout.Offset, row
		for axis := len(layout.Strides) - 1; axis >= 0; axis-- {
			start, rest = start+rest%extents[axis]*layout.Strides[axis], rest/extents[axis]
		}
		copy(layout.Values[start:], dense[row*smallV:][:smallV])
	}
	return layout
}

func layoutOf(offset int, strides ...int) View[float32] { return View[float32]{nil, offset, strides} }

type viewLoss func(logits, gradients View[float32], scales []float32, b Batch, options Options) (Loss[float32], error)

func checkLossInLayouts(t *testing.T, loss viewLoss, dense []float32, layouts []View[float32]) {
	gradients := make([]float32, len(dense))
	expected := must(loss(whole(dense), whole(gradients), nil, smallBatch, Options{}))
	for _, from := range layouts {
		scores := scatter(dense, from)
		for _, to := range layouts {
			written := scatter(nil, to)
			equal(t, must(loss(scores, written, nil, smallBatch, Options{})), expected)
			equal(t, written, scatter(gradients, to))
		}
		equal(t, must(loss(scores, scores, nil, smallBatch, Options{})), expected)
		equal(t, scores, scatter(gradients, from))
	}
}

func TestCTCInAnyLayout(t *testing.T) {
	// Time first; within a larger buffer; backwards in time; backwards in both.
	layouts := []View[float32]{layoutOf(0, 4, 8), layoutOf(3, 50, 7), layoutOf(16, 20, -4), layoutOf(396, -30, -5)}
	dense := noise(smallB*smallT*smallV, same)
	checkLossInLayouts(t, CTCLossView[float32], dense, layouts)
	for _, layout := range layouts {
		equal(t, decodeAndAlign(scatter(dense, layout)), decodeAndAlign(whole(dense)))
		equal(t, streamAndAlign(scatter(dense, layout)), streamAndAlign(whole(dense[:smallT*smallV])))
	}
}

func TestTransducersInAnyLayout(t *testing.T) {
	layouts := []View[float32]{layoutOf(0, 12, 24, 4), layoutOf(5, 150, 25, 6), layoutOf(396, -4, -40, -9)}
	dense := noise(smallB*smallT*(smallU+1)*smallV, same)
	checkLossInLayouts(t, TransducerLossView[float32], dense, layouts)
	for _, layout := range layouts {
		equal(t, alignLattices(scatter(dense, layout)), alignLattices(whole(dense)))
	}
}

func TestStridesOfZeroRepeatARow(t *testing.T) {
	// To the library, all zeros mean C order, which would leave this slice.
	row, repeated := noise(smallV, same), []float32{}
	for i := 0; i < smallB*smallT; i++ {
		repeated = append(repeated, row...)
	}
	scores := View[float32]{row, 0, []int{0, 0}}
	equal(t, decodeAndAlign(scores), decodeAndAlign(whole(repeated)))
	equal(t, must(CTCLossView(scores, noGradients, nil, smallBatch, Options{})), must(CTCLoss(repeated, nil, nil, smallBatch, Options{})))
	fails(t, errorOf(TransducerAlignView(View[float32]{row, 0, []int{0, 0, 0}}, smallBatch, Options{})), "are all 0")
}

func TestRowsOutsideTheSliceAreAnError(t *testing.T) {
	const most, least = math.MaxInt, math.MinInt
	dense := noise(smallB*smallT*smallV, same)
	for cause, layouts := range map[string][]View[float32]{
		"reach outside": {layoutOf(1, 20, 4), layoutOf(15, 20, -4), layoutOf(-1, 0, 0), layoutOf(37, 0, 0), layoutOf(most, 0, 0),
			layoutOf(0, most, most), layoutOf(0, most, least), layoutOf(20, least, 4),
			layoutOf(0, 0, least/-2)}, // four steps of this wrap to 0
		"need 2":     {layoutOf(0, 20), layoutOf(0, 20, 4, 1)},
		"no Strides": {layoutOf(1)},
	} {
		for _, view := range layouts {
			view.Values = make([]float32, len(dense))
			fails(t, errorOf(GreedySearchView(view, smallBatch.InputLengths, smallShape, Options{})), cause)
			fails(t, errorOf(CTCAlignView(view, smallBatch, Options{})), cause)
			fails(t, errorOf(CTCLossView(whole(dense), view, nil, smallBatch, Options{})), cause)
		}
	}
	stream := must(NewStream[float32](smallV, smallSearch.Search, Options{}))
	fails(t, stream.FeedView(View[float32]{dense, 0, []int{0, 4}}, -1), "negative")
	fails(t, stream.FeedView(View[float32]{dense, 0, []int{0, 4}}, 11), "reach outside")
	// Strides that take no step may be anything.
	equal(t, stream.FeedView(View[float32]{dense, 0, []int{least, 4}}, 10), nil)
	equal(t, stream.FeedView(layoutOf(7, 9, 9), 0), nil)
}

func TestGradientsMayNotOverlap(t *testing.T) {
	dense := noise(smallB*smallT*smallV, same)
	for _, layout := range []View[float32]{layoutOf(0, 0, 0), layoutOf(0, 0, 4), layoutOf(0, 20, 3), layoutOf(0, 4, 4)} {
		fails(t, errorOf(CTCLossView(whole(dense), scatter(nil, layout), nil, smallBatch, Options{})), "overlap")
	}
	scores := scatter(dense, layoutOf(0, 4, 8))
	lossInto := func(offset int, strides ...int) error {
		return errorOf(CTCLossView(scores, View[float32]{scores.Values, offset, strides}, nil, smallBatch, Options{}))
	}
	fails(t, lossInto(39, 4, 8), "among the logits")
	fails(t, lossInto(0, 20, 4), "differs from strides")
	equal(t, lossInto(40, 4, 8), nil)
}
