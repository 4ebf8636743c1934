package librnnt

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"reflect"
	"regexp"
	"strings"
	"testing"
)

// cgo follows the header, so a new field would stay zero with no sign that the binding lacks it. This is
// what the binding was written for: add a field here once it is offered, or rightly left at zero.
var knownStructs = map[string]struct {
	size   uintptr
	fields string
}{
	"rnnt_options": {152, "struct_size loc stream blank num_threads input_kind gradient_mode zero_infinity " +
		"max_kernels clamp occupancy_floor fastemit_lambda delay_penalty lattice duration_count durations sigma"},
	"rnnt_shape": {112, "struct_size dtype batch max_frames max_labels classes strides gradient_strides " +
		"total_rows total_labels band_width"},
	"rnnt_joiner":         {32, "struct_size activation width dropout every_row allow_tf32"},
	"rnnt_capabilities":   {32, "struct_size kernels kernels_name threads has_openmp cuda_version gpu_count"},
	"rnnt_language_model": {40, "struct_size state_bytes max_score start advance finish"},
	"rnnt_search":         {32, "struct_size beam_width nbest max_classes class_margin score_margin"},
	"rnnt_ngram_info":     {32, "struct_size order words entries word_bytes"},
	"rnnt_text_scoring": {56, "struct_size closed model_weight word_bonus unknown_word_score unknown_byte_score " +
		"within_sentence reserved unlisted_words"},
	"rnnt_transcript_info": {56, "struct_size tokens words text_bytes score acoustic_score language_model_score " +
		"hotword_score"},
	"rnnt_predictor":           {16, "struct_size state_bytes advance"},
	"rnnt_transducer_design":   {40, "struct_size activation starts_from_zeros weight_bits rescue suppress_count suppress blank_penalty"},
	"rnnt_transducer_info":     {24, "struct_size tokens encoder_width predictor_width bytes"},
	"rnnt_segment_scoring":     {24, "struct_size space filler_penalty skip_penalty"},
	"rnnt_text_alignment_info": {24, "struct_size outcome words score"},
	"rnnt_cue_layout":          {24, "struct_size line_width shortest longest"},
}

// The package leaves out the operator table and feature transforms. Any other header must be known.
var unboundHeaders = map[string]bool{"rnnt_features.h": true, "rnnt_ops.h": true}

func installedHeaders(t *testing.T) (paths []string) {
	folder, err := exec.Command("pkg-config", "--variable=includedir", "rnnt").Output()
	if err != nil {
		t.Fatal(err)
	}
	all, err := filepath.Glob(filepath.Join(strings.TrimSpace(string(folder)), "rnnt*.h"))
	if err != nil || len(all) == 0 {
		t.Fatalf("no headers in %s: %v", folder, err)
	}
	for _, path := range all {
		if !unboundHeaders[filepath.Base(path)] {
			paths = append(paths, path)
		}
	}
	return paths
}

// declaredFields gives the names of each struct's fields, in order and separated by spaces.
func declaredFields(t *testing.T) map[string]string {
	comment := regexp.MustCompile(`(?s)/\*.*?\*/`)
	definition := regexp.MustCompile(`(?s)typedef struct (\w+) \{(.*?)\}`)
	// One of "name;", "name[size];" and "(*name)(parameters);".
	field := regexp.MustCompile(`(\w+)(?:\[\w+\]|\)\([^;]*\))?;`)
	declared := map[string]string{}
	for _, path := range installedHeaders(t) {
		header, err := os.ReadFile(path)
		if err != nil {
			t.Fatal(err)
		}
		for _, found := range definition.FindAllStringSubmatch(comment.ReplaceAllString(string(header), ""), -1) {
			name, body := found[1], found[2]
			var names []string
			for _, match := range field.FindAllStringSubmatch(body, -1) {
				names = append(names, match[1])
			}
			declared[name] = strings.Join(names, " ")
		}
	}
	return declared
}

func TestEveryStructAndFieldIsKnown(t *testing.T) {
	declared := declaredFields(t)
	for name, fields := range declared {
		if known := knownStructs[name].fields; fields != known {
			t.Errorf("%s has the fields %q, but the binding knows %q", name, fields, known)
		}
	}
	for name := range knownStructs {
		if declared[name] == "" || structs[name] == nil {
			t.Errorf("%s is missing from the headers or from layout.go", name)
		}
	}
}

func TestStructsMatchTheHeader(t *testing.T) {
	source := ""
	for _, path := range installedHeaders(t) {
		source += fmt.Sprintf("#include \"%s\"\n", path)
	}
	check := func(format string, values ...any) {
		source += fmt.Sprintf("_Static_assert(%s, %[1]q);\n", fmt.Sprintf(format, values...))
	}
	for name, value := range structs {
		layout, known := reflect.TypeOf(value), knownStructs[name]
		check("sizeof(%s) == %d && %[2]d == %d", name, layout.Size(), known.size)
		for _, fieldName := range strings.Fields(known.fields) {
			field, found := layout.FieldByName(fieldName)
			if !found {
				t.Fatalf("cgo's %s has no field %s", name, fieldName)
			}
			check("offsetof(%s, %s) == %d", name, field.Name, field.Offset)
			check("sizeof(((%s*)0)->%s) == %d", name, field.Name, field.Type.Size())
		}
	}
	compiler := exec.Command("cc", "-fsyntax-only", "-xc", "-")
	compiler.Stdin = strings.NewReader(source)
	if output, err := compiler.CombinedOutput(); err != nil {
		t.Fatalf("%v: %s", err, output)
	}
}
