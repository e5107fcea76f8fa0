package status

import (
	"fmt"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"
)

// Command returns the shell command that runs program on the file input: in
// place of each @@ in args or, if there is none, on standard input.
func Command(program string, args []string, input string) string {
	words := []string{Quote(program)}
	for _, arg := range args {
		words = append(words, Quote(strings.ReplaceAll(arg, "@@", input)))
	}
	if !slices.ContainsFunc(args, func(arg string) bool { return strings.Contains(arg, "@@") }) {
		words = append(words, "<", Quote(input))
	}
	if strings.Contains(program, "=") && words[0] == program {
		words[0] = "'" + program + "'" // or the shell would take it for an assignment
	}
	return strings.Join(words, " ")
}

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
