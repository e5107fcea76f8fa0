// Package shell writes commands that a user can read, and paste into bash or zsh.
package shell

import (
	"fmt"
	"strings"
	"unicode"
	"unicode/utf8"
)

// Quote makes s one word of a shell command. The result is printable: control
// characters and bytes that are not UTF-8 are spelled out in the $'...' form.
func Quote(s string) string {
	special := func(r rune) bool {
		return r >= utf8.RuneSelf || !unicode.IsLetter(r) && !unicode.IsDigit(r) && !strings.ContainsRune("@%+=:,./_-", r)
	}
	hidden := func(r rune) bool { return r == utf8.RuneError || !unicode.IsPrint(r) }
	switch {
	case s != "" && s[0] != '=' && !strings.ContainsFunc(s, special):
		return s
	case !strings.ContainsFunc(s, hidden):
		return "'" + strings.ReplaceAll(s, "'", `'\''`) + "'"
	}
	var b strings.Builder
	b.WriteString("$'")
	for _, c := range []byte(s) {
		if c < ' ' || c > '~' || c == '\'' || c == '\\' {
			fmt.Fprintf(&b, `\%03o`, c)
		} else {
			b.WriteByte(c)
		}
	}
	return b.String() + "'"
}

// Join returns the command whose program and arguments are argv.
func Join(argv ...string) string {
	words := make([]string, len(argv))
	for i, arg := range argv {
		words[i] = Quote(arg)
		if i == 0 && words[i] == arg && strings.Contains(arg, "=") {
			words[i] = "'" + arg + "'" // or the shell would take it for an assignment
		}
	}
	return strings.Join(words, " ")
}
