package textfile

import (
	"fmt"
	"regexp"
	"strings"
	"unicode"
	"unicode/utf8"
)

// escapeCode matches control sequences, operating system commands such as
// hyperlinks, and character set selections. Logs and web pages often spell the
// escape character of a colour code in one of the other ways listed last.
var escapeCode = regexp.MustCompile(`\x1b\[[0-?]*[ -/]*[@-~]` +
	`|\x1b\][^\a\x1b\n]*(?:\a|\x1b\\)` +
	`|\x1b[()][0-9A-Z]` +
	`|(?:\^\[|␛|\x{fffd}|\\033|\\x1[bB]|\\u001[bB]|#033)\[[0-9;]*[mK]`)

// StripColour removes colour codes and other terminal escape sequences.
func StripColour(text string) string {
	for _, sign := range []string{"\x1b", "^[[", "␛[", "\ufffd[", "033[", "1b[", "1B["} {
		if strings.Contains(text, sign) {
			return escapeCode.ReplaceAllLiteralString(text, "")
		}
	}
	return text
}

// Printable returns s as one line that cannot steer a terminal. Control
// characters, invisible formatting characters and invalid bytes are spelled as
// escapes, and a tab becomes a space.
func Printable(s string) string {
	var out strings.Builder
	for len(s) > 0 {
		r, size := utf8.DecodeRuneInString(s)
		switch {
		case r == '\t':
			out.WriteByte(' ')
		case r == '\n':
			out.WriteString(`\n`)
		case size == 1 && (r == utf8.RuneError || !unicode.IsGraphic(r)):
			fmt.Fprintf(&out, `\x%02x`, s[0])
		case !unicode.IsGraphic(r):
			fmt.Fprintf(&out, `\u%04x`, r)
		default:
			out.WriteString(s[:size])
		}
		s = s[size:]
	}
	return out.String()
}

// Clip is Printable for text of any length: it keeps at most limit bytes, and marks a cut.
func Clip(s string, limit int) string {
	if s = Printable(s[:min(len(s), limit+utf8.UTFMax)]); len(s) > limit {
		return strings.ToValidUTF8(s[:limit], "") + "..."
	}
	return s
}
