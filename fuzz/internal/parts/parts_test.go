package parts

import (
	"bytes"
	"fmt"
	"slices"
	"testing"
)

func TestMessages(t *testing.T) {
	for input, want := range map[string]string{
		"":                                      `[]`,
		"a\r\nb":                                `["a\r\n" "b"]`,
		"\x00a\nb":                              `["\x00a\nb"]`,
		"a--fgo1 message\nb\nc--fgo1 message\n": `["a" "b\nc" ""]`,
		"--fgo1 message\na\nb\n":                `["a\nb\n"]`,
	} {
		if got := fmt.Sprintf("%q", Messages([]byte(input))); got != want {
			t.Errorf("%q gives %s, want %s", input, got, want)
		}
	}
}

func FuzzMessages(f *testing.F) {
	f.Add([]byte("a\nb--fgo1 message\n--fgo1 message\nc"))
	f.Fuzz(func(t *testing.T, input []byte) {
		messages := Messages(input)
		if again := Messages(Append(nil, messages)); !slices.EqualFunc(messages, again, bytes.Equal) {
			t.Errorf("%q became %q", messages, again)
		}
	})
}
