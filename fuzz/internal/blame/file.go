package blame

import (
	"slices"
	"strings"

	"fgo/internal/csource"
)

// file is a source file. It is parsed only once it is needed.
type file struct {
	*csource.File
	path, source string
	uses         map[string][]int      // the tokens that spell each word
	scopes       map[variable]variable // what a name means in a function
}

func (s *file) parse() {
	s.File, s.uses, s.scopes = csource.Parse(s.source), map[string][]int{}, map[variable]variable{}
	for i, t := range s.Tokens {
		if t.IsWord() {
			s.uses[t.Text] = append(s.uses[t.Text], i)
		}
	}
}

func (s *file) text(i int) string {
	if i < 0 || i >= len(s.Tokens) {
		return ""
	}
	return s.Tokens[i].Text
}

func (s *file) is(i int, texts ...string) bool { return slices.Contains(texts, s.text(i)) }

func (s *file) isWord(i int) bool { return s.text(i) != "" && s.Tokens[i].IsWord() }

// within returns the tokens of a span that spell a word.
func (s *file) within(span csource.Span, word string) []int {
	from, _ := slices.BinarySearch(s.uses[word], span.From)
	to, _ := slices.BinarySearch(s.uses[word], span.To)
	return s.uses[word][from:max(from, to)]
}

// end returns the token after the expression that starts at one. A comma may end it too.
func (s *file) end(from int, atComma bool) int {
	for i, depth := from, 0; i < len(s.Tokens); i++ {
		if s.is(i, "(", "[", "{") {
			depth++
		} else if s.is(i, ")", "]", "}") {
			depth--
		}
		if depth < 0 || depth == 0 && (s.is(i, ";", "\n") || atComma && s.is(i, ",")) {
			return i
		}
	}
	return len(s.Tokens)
}

// start returns the first token of the chain of members that ends at one.
func (s *file) start(i int) int {
	for s.is(i-1, ".", "->") && s.isWord(i-2) {
		i -= 2
	}
	return i
}

// isAssignment reports whether the statement up to a token has an equals sign.
func (s *file) isAssignment(i int) bool {
	for ; i >= 0 && !s.is(i, ";", "{", "}"); i-- {
		if strings.HasSuffix(s.text(i), "=") || s.is(i, "return") {
			return true
		}
	}
	return false
}

// isMacroArgument reports whether a macro that stands for a statement gets the variable at a token.
func (s *file) isMacroArgument(i int) bool {
	open := s.start(i) - 1
	name := s.text(open - 1)
	return s.is(open, "(") && s.is(i+1, ")", ",") && s.isWord(open-1) && name == strings.ToUpper(name) && s.is(open-2, ";", "{", "}")
}

func (s *file) variableAt(use int) variable {
	v := variable{name: s.text(use), member: s.is(use-1, ".", "->")}
	list, body := s.Definition(use)
	if v.member {
		return v
	}
	key := variable{name: v.name, body: body.From}
	if known, ok := s.scopes[key]; ok {
		return known
	}
	isDeclaration := func(i int) bool {
		for i--; s.is(i, "*", "&"); i-- {
			continue
		}
		return s.isWord(i) && !s.is(i, "return", "else", "case", "do", "goto", "sizeof") && (s.isWord(i-1) && !s.is(i-1, "return") || s.is(i-1, ";", "{", "}", "::") || s.is(i-2, "for"))
	}
	// In a list of declarators, only the first has the type before it.
	isListed := func(i int) bool {
		if !s.is(i-1, ",") && (!s.is(i-1, "*") || !s.is(i-2, ",")) {
			return false
		}
		from := i
		for from > body.From && !s.is(from-1, ";", "{", "}") {
			from--
		}
		return s.isWord(from) && !s.is(from, "return", "else") && (s.isWord(from+1) || s.is(from+1, "*")) && s.is(i+1, "=", ",", ";", "[")
	}
	if len(s.within(list, v.name)) > 0 || slices.ContainsFunc(s.within(body, v.name), func(i int) bool { return isDeclaration(i) || isListed(i) }) {
		v.file, v.body = s, body.From
	}
	s.scopes[key] = v
	return v
}

// isStartUp reports whether a token lies outside any function, or in one that sees the command line.
func (s *file) isStartUp(i int) bool {
	list, body := s.Definition(i)
	return body == csource.Span{} || s.is(list.From-1, "main") || len(s.within(list, "argv")) > 0
}
