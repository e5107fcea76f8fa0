// Package csource reads C and C++ source as far as placing a goal requires: its
// tokens, which of them two versions share, and the declarations and statements
// that they form.
//
// It expands no macro and knows no type, so it matches names by their spelling.
// It accepts any text. Lines and columns are counted as clang counts them.
package csource

import (
	"iter"
	"regexp"
	"sort"
	"strings"

	"fgo/internal/textfile"
)

// Token is a preprocessing token. A directive ends in a token "\n".
type Token struct {
	Text         string
	Line, Column int32

	guard uint64 // hash of the conditions under which it is compiled
	role  role
}

type role uint8

const (
	inCode      role = iota
	inDirective      // other than a conditional one
	inCondition      // #if, #else, #endif and their kin
	inVariant        // code in an #else whose brackets repeat those of the branch before
)

// IsWord reports whether the token is an identifier or a keyword.
func (t Token) IsWord() bool { return isLetter(t.Text[0]) && !strings.Contains(t.Text, `"`) }

// IsCode reports whether the token is outside any directive.
func (t Token) IsCode() bool { return t.role == inCode || t.role == inVariant }

// File is a source file without its comments, its layout, and what #if 0 hides.
type File struct {
	Tokens []Token

	branches []branch
	code     []int  // the tokens with role inCode; a node counts in these
	partner  []int  // for an opening bracket in code, where it closes
	nodes    []node // the declarations and functions at file scope
	isCXX    bool
}

// Parse reads a file's text.
func Parse(text string) *File {
	f := &File{}
	f.preprocess(Scan(text))
	f.outline()
	return f
}

// OnLine returns the range of the tokens that start on a line.
func (f *File) OnLine(line int) (from, to int) {
	from = sort.Search(len(f.Tokens), func(i int) bool { return int(f.Tokens[i].Line) >= line })
	to = sort.Search(len(f.Tokens), func(i int) bool { return int(f.Tokens[i].Line) > line })
	return from, to
}

// Line returns the line of token i, or the line after the last token if i is past it.
func (f *File) Line(i int) int {
	switch {
	case i < len(f.Tokens):
		return int(f.Tokens[i].Line)
	case len(f.Tokens) > 0:
		return int(f.Tokens[len(f.Tokens)-1].Line) + 1
	}
	return 1
}

// splice joins the lines that end in a backslash, and returns where each line starts in the result.
func splice(text string) (joined string, starts []int) {
	var out strings.Builder
	out.Grow(len(text))
	for line := range strings.Lines(textfile.WithLF(text)) {
		starts = append(starts, out.Len())
		out.WriteString(withoutSplice(line))
	}
	return out.String(), starts
}

func withoutSplice(line string) string {
	if head, continued := strings.CutSuffix(strings.TrimRight(line, " \t\f\v\n"), `\`); continued {
		return head
	}
	return line
}

// Scan returns all the tokens of a text, which need not be a whole file.
func Scan(text string) []Token {
	text, starts := splice(text)
	tokens := make([]Token, 0, len(text)/8)
	line, directive, fresh := 0, -1, true // directive is the index of the open one's "#"
	add := func(spelling string, at int) {
		for line+1 < len(starts) && starts[line+1] <= at {
			line++
		}
		t := Token{Text: spelling, Line: int32(line + 1), Column: int32(at - starts[line] + 1)}
		if directive >= 0 {
			t.role = inDirective
		}
		tokens = append(tokens, t)
	}
	for at := len(text) - len(strings.TrimPrefix(text, "\ufeff")); at < len(text); {
		rest := text[at:]
		if rest[0] == '\n' {
			if directive >= 0 {
				add("\n", at)
			}
			directive, fresh = -1, true
		}
		if n := blankLength(rest); n > 0 {
			at += n
			continue
		}
		spelling, size := nextToken(rest, tokens, directive, at > 0 && isWordByte(text[at-1]))
		if fresh && spelling == "#" {
			directive = len(tokens)
		}
		add(spelling, at)
		at, fresh = at+size, false
	}
	if directive >= 0 {
		add("\n", len(text))
	}
	return tokens
}

// blankLength returns the length of the blank or comment that s starts with.
func blankLength(s string) int {
	switch {
	case s[0] <= ' ':
		return 1
	case strings.HasPrefix(s, "//"):
		return lengthUntil(s, 2, "\n", 0)
	case strings.HasPrefix(s, "/*"):
		return lengthUntil(s, 2, "*/", 2)
	}
	return 0
}

// lengthUntil measures s up to the first end past from, plus extra, or else whole.
func lengthUntil(s string, from int, end string, extra int) int {
	if i := strings.Index(s[from:], end); i >= 0 {
		return from + i + extra
	}
	return len(s)
}

var headerName = regexp.MustCompile(`^<[^>\n]*>`)

// parameters spells the bracket that makes a macro function-like, which a blank before it would not.
const parameters = "#("

// nextToken reads the token that s starts with. Directives have two of their own.
func nextToken(s string, before []Token, directive int, afterWord bool) (spelling string, size int) {
	if directive >= 0 {
		switch words := before[directive+1:]; {
		case len(words) == 2 && words[0].Text == "define" && s[0] == '(' && afterWord:
			return parameters, 1
		case len(words) == 1 && isInclude(words[0].Text) && headerName.MatchString(s):
			name := headerName.FindString(s)
			return name, len(name)
		}
	}
	size = tokenLength(s)
	return s[:size], size
}

func isInclude(word string) bool {
	return word == "include" || word == "include_next" || word == "import" || word == "embed"
}

var rawString = regexp.MustCompile(`^(?:u8|[uUL])?R"([^ ()\\\n]{0,16})\(`)

var operators = strings.Fields("<<= >>= ... ->* <=> -> ++ -- << >> <= >= == != && || += -= *= /= %= &= |= ^= :: ## .*")

func tokenLength(s string) int {
	n := 1
	switch c := s[0]; {
	case isLetter(c):
		for n < len(s) && isWordByte(s[n]) {
			n++
		}
		if n < len(s) && s[n] == '"' && s[n-1] == 'R' {
			if m := rawString.FindStringSubmatch(s); m != nil {
				end := ")" + m[1] + `"`
				return lengthUntil(s, len(m[0]), end, len(end))
			}
		}
	case isDigit(c) || c == '.' && len(s) > 1 && isDigit(s[1]):
		for n < len(s) && continuesNumber(s, n) {
			n++
		}
	case c == '"' || c == '\'':
		for ; n < len(s) && s[n] != '\n'; n++ {
			if s[n] == c {
				return n + 1
			}
			if s[n] == '\\' && n+1 < len(s) && s[n+1] != '\n' {
				n++
			}
		}
	case len(s) > 1 && strings.IndexByte("<>.=+-&|:#*", s[1]) >= 0:
		for _, op := range operators {
			if strings.HasPrefix(s, op) {
				return len(op)
			}
		}
	}
	return n
}

func continuesNumber(s string, n int) bool {
	switch c := s[n]; c {
	case '+', '-':
		return strings.IndexByte("eEpP", s[n-1]) >= 0
	case '\'':
		return n+1 < len(s) && isWordByte(s[n+1])
	default:
		return c == '.' || isWordByte(c)
	}
}

func isLetter(c byte) bool {
	return 'a' <= c|0x20 && c|0x20 <= 'z' || c == '_' || c == '$' || c >= 0x80
}
func isDigit(c byte) bool    { return '0' <= c && c <= '9' }
func isWordByte(c byte) bool { return isLetter(c) || isDigit(c) }

// Words yields the identifiers in a text, also those in comments and literals.
// It is much cheaper than Parse.
func Words(text string) iter.Seq[string] {
	return strings.FieldsFuncSeq(text, func(r rune) bool { return r < 0x80 && !isWordByte(byte(r)) })
}
