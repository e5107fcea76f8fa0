package blame

import (
	"regexp"
	"slices"
	"strings"

	"fgo/internal/csource"
)

var (
	dashed = regexp.MustCompile(`^"--?[A-Za-z0-9][\w=-]*"$`)
	plain  = regexp.MustCompile(`^"[A-Za-z0-9][\w-]*"$`)
	letter = regexp.MustCompile(`^'[A-Za-z0-9]'$`)
)

// copies is how many assignments may lie between argv and its test.
const copies = 2

// isArgument reports whether the word at a token holds a part of the command line, or getopt's answer.
// It follows the word's last assignment, to some depth.
func (s *file) isArgument(i, depth int) bool {
	if !s.isWord(i) || s.is(i-1, ".", "->") {
		return false
	}
	if s.is(i, "argv", "argc", "optarg", "optind") || strings.HasPrefix(s.text(i), "getopt") || s.is(i, "poptGetNextOpt") {
		return true
	}
	list, body := s.Definition(i)
	if len(s.within(list, s.text(i))) > 0 {
		return s.is(list.From-1, "main") || len(s.within(list, "argp_state")) > 0
	}
	for _, use := range slices.Backward(s.within(csource.Span{From: body.From, To: i + 1}, s.text(i))) {
		if from := use + 2; s.is(use+1, "=") && !s.is(use-1, ".", "->") {
			for s.is(from, "*", "&", "++") {
				from++
			}
			return depth > 0 && s.isArgument(from, depth-1)
		}
	}
	return false
}

func (s *file) testsArgument(condition csource.Span) bool {
	for i := condition.From; i < condition.To; i++ {
		if s.isArgument(i, copies) {
			return true
		}
	}
	return false
}

// named returns the options that an expression compares something with.
func (s *file) named(e csource.Span) (names []string) {
	for i := e.From; i < e.To; i++ {
		if text := s.text(i); dashed.MatchString(text) {
			names = append(names, strings.Trim(text, `"`))
		} else if letter.MatchString(text) && s.is(i-1, "==") && !s.is(i-2, "optarg") && !s.is(i-5, "optarg") {
			names = append(names, "-"+text[1:2])
		}
	}
	return slices.DeleteFunc(slices.Clone(names), func(name string) bool { return slices.Contains(names, "-"+name) })
}

// handles returns the options in whose handler a token lies.
func (s *file) handles(i int) []string {
	for _, c := range s.Controls(i) {
		// A test of an option's value lies within the option's handler.
		if c.Else || !s.testsArgument(c.Condition) || c.Switch && len(s.within(c.Condition, "optarg")) > 0 {
			continue
		}
		var names []string
		for _, label := range c.Labels {
			if letter.MatchString(label) {
				names = append(names, "-"+label[1:2])
			} else if name := s.longName(label); name != "" {
				names = append(names, name)
			}
		}
		if !c.Switch {
			names = s.named(c.Condition)
		}
		if len(names) > 0 {
			return names
		}
	}
	return nil
}

// longName returns the option whose row in a table has a key.
func (s *file) longName(key string) string {
	for i := range s.Tokens {
		// getopt has the key last, and argp second.
		if s.text(i) == key && key != "0" && (s.is(i+1, "}") && s.is(i-2, "0", "NULL", "nullptr") || s.is(i-3, "{") && s.isWord(i)) {
			if name := s.rowName(i); name != "" {
				return name
			}
		}
	}
	return ""
}

// rowName returns the option that starts the row of a table of options which holds a token.
func (s *file) rowName(i int) string {
	const longestRow = 16
	for from := i; from > i-longestRow && !s.is(from, "}", ";"); from-- {
		if s.is(from, "{") && plain.MatchString(s.text(from+1)) && s.isOptionTable(from) {
			return "--" + strings.Trim(s.text(from+1), `"`)
		}
	}
	return ""
}

func (s *file) isOptionTable(i int) bool {
	for ; i >= 0 && !s.is(i, ";"); i-- {
		if s.is(i, "option", "argp_option", "poptOption", "GOptionEntry") {
			return true
		}
	}
	return false
}
