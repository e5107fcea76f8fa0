package shell

import (
	"os/exec"
	"strings"
	"testing"
	"unicode"
	"unicode/utf8"

	"fgo/internal/testkit"
)

func TestWordsSurviveTheShell(t *testing.T) {
	words := []string{"", "plain", "a b", "it's", `"$(x)" \ * ~ !`, "é", "a\nb\x1b[0m'\\1", "\xff\u202e", "=x", "#", "a=b", "{a,b}"}
	for c := 1; c < 256; c++ {
		words = append(words, string([]byte{byte(c)}), string([]byte{'a', byte(c), '7'}))
	}
	script := Join(append([]string{"printf", `%s\0`}, words...)...)
	if !utf8.ValidString(script) || strings.ContainsFunc(script, func(r rune) bool { return !unicode.IsPrint(r) }) {
		t.Errorf("%q is not printable", script)
	}
	for _, shell := range []string{"bash", "zsh"} {
		out, err := exec.Command(testkit.Need(t, shell), "-c", script).Output()
		if want := strings.Join(words, "\x00") + "\x00"; err != nil || string(out) != want {
			t.Errorf("%s printed %q, %v; want %q", shell, out, err, want)
		}
	}
}

func TestProgramIsNoAssignment(t *testing.T) {
	if got, want := Join("a=b/p", "c=d"), "'a=b/p' c=d"; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}
