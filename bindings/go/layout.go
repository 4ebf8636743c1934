package librnnt

// #include <rnnt_align.h>
// #include <rnnt_cues.h>
// #include <rnnt_transducer.h>
import "C"

// Test files cannot import C, so the layout test finds the structs here.
var structs = map[string]any{
	"rnnt_options":             C.rnnt_options{},
	"rnnt_shape":               C.rnnt_shape{},
	"rnnt_joiner":              C.rnnt_joiner{},
	"rnnt_capabilities":        C.rnnt_capabilities{},
	"rnnt_language_model":      C.rnnt_language_model{},
	"rnnt_search":              C.rnnt_search{},
	"rnnt_ngram_info":          C.rnnt_ngram_info{},
	"rnnt_text_scoring":        C.rnnt_text_scoring{},
	"rnnt_transcript_info":     C.rnnt_transcript_info{},
	"rnnt_predictor":           C.rnnt_predictor{},
	"rnnt_transducer_design":   C.rnnt_transducer_design{},
	"rnnt_transducer_info":     C.rnnt_transducer_info{},
	"rnnt_segment_scoring":     C.rnnt_segment_scoring{},
	"rnnt_text_alignment_info": C.rnnt_text_alignment_info{},
	"rnnt_cue_layout":          C.rnnt_cue_layout{},
}
