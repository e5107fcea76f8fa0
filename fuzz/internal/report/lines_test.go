package report

import (
	"slices"
	"strings"
	"testing"
)

// The values are those of GitHub's upload action, which warns of any other.
func TestLineHashes(t *testing.T) {
	four := []string{"271789c17abda88f:1", "54703d4cd895b18:1", "180aee12dab6264:1", "a23a3dc5e078b07b:1"}
	for text, want := range map[string][]string{"": {"c129715d7a2bc9a3:1"}, " a\nb\n  \t\tc\n d": four, "a\r\nb \rc\nd": four} {
		if got := newScannedFile(text).hashes; !slices.Equal(got, want) {
			t.Errorf("%q has %q, want %q", text, got, want)
		}
	}
	if hashes := newScannedFile(strings.Repeat("x++;\n", 50)).hashes; strings.TrimSuffix(hashes[0], "1")+"2" != hashes[1] {
		t.Errorf("equal lines have %q", hashes[:2])
	}
}

func TestColumnsCountUTF16(t *testing.T) {
	if start, end := newScannedFile("\n\t é😀;\r\n").columns(2); start != 3 || end != 7 {
		t.Errorf("got %d to %d", start, end)
	}
}
