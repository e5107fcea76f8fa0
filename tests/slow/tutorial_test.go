//go:build slow

package slow

import (
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"fgo/internal/testkit"
)

// TestTutorial runs each block of commands, and looks for the lines of the block after it.
func TestTutorial(t *testing.T) {
	page, err := os.ReadFile(filepath.Join(testkit.Root(t), "docs", "tutorial.md"))
	if err != nil {
		t.Fatal(err)
	}
	steps := regexp.MustCompile("(?s)```sh\n(.*?)```\n+```text\n(.*?)```").FindAllStringSubmatch(string(page), -1)
	if len(steps) == 0 || len(steps) != strings.Count(string(page), "```sh") {
		t.Fatal("every block of commands needs a block of output after it")
	}
	b := newTree(t, clangs[0])
	repeatable := strings.NewReplacer("fgo fuzz ", "fgo fuzz -s 1 ", "-V 600", "-E 3000000",
		"apt-get source --download-only libpng1.6", fetchSource("libpng1.6", "--download-only"))
	for _, s := range steps {
		output := b.run(repeatable.Replace(s[1]))
		t.Log(output[max(0, len(output)-3000):])
		for line := range strings.Lines(s[2]) {
			if !strings.Contains(output, strings.TrimSpace(line)) {
				t.Fatalf("%s\ndid not print %q", s[1], line)
			}
		}
	}
}
