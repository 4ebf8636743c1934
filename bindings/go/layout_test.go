package librnnt

import (
	"fmt"
	"os/exec"
	"reflect"
	"strings"
	"testing"
)

func TestStructsMatchTheHeader(t *testing.T) {
	// cgo follows the header, so fixed sizes are what reveal a field that the binding does not know.
	sizes := map[string]uintptr{"rnnt_options": 152, "rnnt_shape": 112, "rnnt_joiner": 24, "rnnt_search": 32}
	source := "#include <rnnt_decode.h>\n"
	for name, value := range structs {
		layout := reflect.TypeOf(value)
		source += fmt.Sprintf("_Static_assert(sizeof(%s) == %d && %[2]d == %d, %[1]q);\n", name, layout.Size(), sizes[name])
		for _, field := range reflect.VisibleFields(layout) {
			if field.Name != "_" {
				source += fmt.Sprintf("_Static_assert(offsetof(%s, %s) == %d, %[2]q);\n", name, field.Name, field.Offset)
			}
		}
	}
	compiler := exec.Command("sh", "-c", "cc $(pkg-config --cflags rnnt) -fsyntax-only -xc -")
	compiler.Stdin = strings.NewReader(source)
	if output, err := compiler.CombinedOutput(); err != nil {
		t.Fatalf("%v: %s", err, output)
	}
}
