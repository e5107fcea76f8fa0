package textfile

import (
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"unicode/utf8"
)

// Escape spells each byte of s that is not UTF-8 as Printable does: \xe9. JSON
// cannot hold such a byte, and a file's name may have one.
func Escape(s string) string {
	if utf8.ValidString(s) {
		return s
	}
	var out strings.Builder
	for len(s) > 0 {
		r, size := utf8.DecodeRuneInString(s)
		if r == utf8.RuneError && size == 1 {
			fmt.Fprintf(&out, `\x%02x`, s[0])
		} else {
			out.WriteString(s[:size])
		}
		s = s[size:]
	}
	return out.String()
}

var escapedByte = regexp.MustCompile(`\\x[89a-f][0-9a-f]`)

// Unescape undoes Escape. It also changes text that only looks escaped, such as arch\x86.
func Unescape(s string) string {
	return escapedByte.ReplaceAllStringFunc(s, func(escape string) string {
		c, _ := strconv.ParseUint(escape[2:], 16, 8) // the pattern admits only two hex digits
		return string([]byte{byte(c)})
	})
}
