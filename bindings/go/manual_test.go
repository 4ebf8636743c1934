package librnnt

import (
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"testing"
)

func TestTheManualsSnippetsPrintWhatTheySay(t *testing.T) {
	page := must(os.ReadFile("../../docs/languages.md"))
	snippets := regexp.MustCompile("(?s)```go\n(.*?// prints (.*?\n).*?)```").FindAllSubmatch(page, -1)
	equal(t, len(snippets) > 0, true)
	for _, snippet := range snippets {
		path := filepath.Join(t.TempDir(), "main.go")
		equal(t, os.WriteFile(path, snippet[1], 0o600), nil)
		output, err := exec.Command("go", "run", path).CombinedOutput()
		equal(t, []any{string(output), err}, []any{string(snippet[2]), nil})
	}
}
