// Computes the RNN-T loss of one small utterance.
package main

import (
	"fmt"
	"librnnt"
	"log"
)

func main() {
	batch := librnnt.Batch{Shape: librnnt.Shape{Batch: 1, MaxFrames: 2, MaxLabels: 1, Classes: 3},
		Labels: []int32{1}, InputLengths: []int32{2}, LabelLengths: []int32{1}}
	logits, gradients := make([]float32, 12), make([]float32, 12)
	loss, err := librnnt.TransducerLoss(logits, gradients, nil, batch, librnnt.Options{})
	if err != nil {
		log.Fatal(err)
	}
	fmt.Printf("cost %.5f\n", loss.Costs[0])
}
