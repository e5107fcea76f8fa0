package scan

import (
	"fmt"
	"strconv"
	"strings"
)

// maxDepth bounds the nesting of types and constants. C++ templates nest a few
// dozen deep; the bound only keeps damaged input from exhausting the stack.
const maxDepth = 2000

// syntaxError is raised by panic inside this package and returned by Parse.
type syntaxError struct {
	offset int
	what   string
}

// cursor reads tokens from text[pos:], where text is the module's text cut off
// at the end of the current entity.
type cursor struct {
	text   string
	pos    int
	depth  int
	module *Module
	locals *locals // nil outside a function
}

func (c *cursor) fail(format string, args ...any) {
	panic(syntaxError{c.pos, fmt.Sprintf(format, args...)})
}

func (c *cursor) enter() {
	if c.depth++; c.depth > maxDepth {
		c.fail("nesting deeper than %d", maxDepth)
	}
}

func (c *cursor) leave() { c.depth-- }

// peek skips white space and returns the next byte, or 0 at the end.
func (c *cursor) peek() byte {
	for ; c.pos < len(c.text); c.pos++ {
		if b := c.text[c.pos]; b != ' ' && b != '\n' {
			return b
		}
	}
	return 0
}

// touches reports whether b comes next, with no space before it.
func (c *cursor) touches(b byte) bool { return c.pos < len(c.text) && c.text[c.pos] == b }

func (c *cursor) accept(b byte) bool {
	if c.peek() != b {
		return false
	}
	c.pos++
	return true
}

func (c *cursor) expect(b byte) {
	if !c.accept(b) {
		c.fail("expected %q", b)
	}
}

var wordBytes = func() (table [256]bool) {
	for _, b := range []byte("abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_.$-+") {
		table[b] = true
	}
	return table
}()

// word reads a keyword, a number or a bare name. It is empty if none is next.
func (c *cursor) word() string {
	c.peek()
	start := c.pos
	for c.pos < len(c.text) && wordBytes[c.text[c.pos]] {
		c.pos++
	}
	return c.text[start:c.pos]
}

func (c *cursor) acceptWord(word string) bool {
	start := c.pos
	if c.word() == word {
		return true
	}
	c.pos = start
	return false
}

func (c *cursor) number() int64 {
	n, err := strconv.ParseInt(c.word(), 10, 64)
	if err != nil {
		c.fail("expected a number")
	}
	return n
}

// quoted reads a string and returns it with its quotes. IR has no escaped
// quote: it writes \22.
func (c *cursor) quoted() string {
	c.expect('"')
	start := c.pos - 1
	n := strings.IndexByte(c.text[c.pos:], '"')
	if n < 0 {
		c.fail("unterminated string")
	}
	c.pos += n + 1
	return c.text[start:c.pos]
}

// name reads what follows a sigil, as it is spelled.
func (c *cursor) name() string {
	if c.touches('"') {
		return c.quoted()
	}
	name := c.word()
	if name == "" {
		c.fail("expected a name")
	}
	return name
}

// skip passes over one token, or over a whole group in brackets.
func (c *cursor) skip() {
	for open := 0; ; {
		switch b := c.peek(); b {
		case 0:
			c.fail("unexpected end")
		case '"':
			c.quoted()
		case '(', '[', '{', '<':
			open++
			c.pos++
		case ')', ']', '}', '>':
			open--
			c.pos++
		default:
			if c.word() == "" {
				c.pos++
			}
		}
		if open <= 0 {
			return
		}
	}
}

// atItemEnd reports whether an item of a list ends here.
func (c *cursor) atItemEnd() bool {
	switch c.peek() {
	case 0, ',', ')', ']', '}', '>':
		return true
	}
	return false
}

// list calls item for each comma-separated item up to and including end.
func (c *cursor) list(end byte, item func()) {
	if c.accept(end) {
		return
	}
	for item(); c.accept(','); {
		item()
	}
	c.expect(end)
}

// Unquote returns the bytes that a name or a string stands for.
func Unquote(s string) string {
	if len(s) < 2 || s[0] != '"' {
		return s
	}
	s = s[1 : len(s)-1]
	if strings.IndexByte(s, '\\') < 0 {
		return s
	}
	out := make([]byte, 0, len(s))
	for i := 0; i < len(s); i++ {
		b := s[i]
		if b == '\\' && i+1 < len(s) && s[i+1] == '\\' {
			i++
		} else if b == '\\' && i+2 < len(s) {
			if n, err := strconv.ParseUint(s[i+1:i+3], 16, 8); err == nil {
				b = byte(n)
				i += 2
			}
		}
		out = append(out, b)
	}
	return string(out)
}

var escapedBytes = func() (table [256]bool) {
	for b := range table {
		table[b] = b < ' ' || b > '~' || b == '"' || b == '\\'
	}
	return table
}()

// Escape returns s as it is written between the quotes of an IR string.
func Escape(s string) string {
	const hex = "0123456789ABCDEF"
	var out strings.Builder
	out.Grow(len(s) + len(s)/4)
	done := 0
	for i := range len(s) {
		if b := s[i]; escapedBytes[b] {
			out.WriteString(s[done:i])
			out.Write([]byte{'\\', hex[b>>4], hex[b&15]})
			done = i + 1
		}
	}
	out.WriteString(s[done:])
	return out.String()
}
