package main

import (
	"fmt"
	"testing"
)

func TestTheJudgeSplitsMessagesAsTheManualSays(t *testing.T) {
	for _, c := range []struct {
		input  string
		stream bool
		want   string
	}{
		{"a\r\nb", true, `["a\r\n" "b"]`},
		{"a\r\nb", false, `["a\r\nb"]`},
		{"\xffa\nb", true, `["\xffa\nb"]`},
		{"--fgo1 message\na\nb--fgo1 message\nc", true, `["a\nb" "c"]`},
	} {
		if got := fmt.Sprintf("%q", messagesOf([]byte(c.input), c.stream)); got != c.want {
			t.Errorf("%q gives %s, want %s", c.input, got, c.want)
		}
	}
}
