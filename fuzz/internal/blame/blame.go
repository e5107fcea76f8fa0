// Package blame reads in a program's source whether its options or its environment decide
// a branch, rather than its input.
//
// It follows a variable to every place that writes one of its name, and a parameter to every
// call. A handler is code under a case of getopt's switch, or under a comparison with argv.
// Whatever it cannot follow counts as input, so it errs towards saying nothing.
package blame

import (
	"slices"
	"strings"

	"fgo/internal/csource"
)

// Cause is what decides a branch.
type Cause struct {
	Options   []string // such as -v
	Variables []string // of the environment
	Outside   bool     // something other than the input has a say, even if it has no name
	Input     bool     // the input may have one
	Setters   []Place  // where those options are handled
}

// Place is a line of a file.
type Place struct {
	File string
	Line int
}

func (c *Cause) add(other Cause) {
	c.Options, c.Variables, c.Setters = union(c.Options, other.Options), union(c.Variables, other.Variables), union(c.Setters, other.Setters)
	c.Outside, c.Input = c.Outside || other.Outside, c.Input || other.Input
}

func union[T comparable](a, b []T) []T {
	const most = 64
	for _, item := range b {
		if len(a) < most && !slices.Contains(a, item) {
			a = append(slices.Clip(a), item)
		}
	}
	return a
}

// Finder reads one program's source. It is not safe for concurrent use.
type Finder struct {
	paths  []string
	read   func(path string) string
	files  map[string]*file
	known  map[variable]Cause
	parsed int // bytes
	depth  int // variables that are being worked out
}

// These bound the bytes that a Finder parses, and the chain of variables that it follows.
const mostParsed, deepest = 8 << 20, 5

// New returns a Finder for the files that read returns.
func New(paths []string, read func(path string) string) *Finder {
	return &Finder{paths: paths, read: read, files: map[string]*file{}, known: map[variable]Cause{}}
}

// file returns nil if a file lacks a word, and reports whether the budget let it look.
func (f *Finder) file(path, word string) (_ *file, ok bool) {
	s := f.files[path]
	if s == nil {
		s = &file{path: path, source: f.read(path)}
		f.files[path] = s
	}
	if !strings.Contains(s.source, word) {
		return nil, true
	}
	if s.File == nil {
		if f.parsed += len(s.source); f.parsed > mostParsed {
			return nil, false
		}
		s.parse()
	}
	return s, true
}

// Branch returns what decides the branch on a line.
func (f *Finder) Branch(at Place) Cause {
	s, _ := f.file(at.File, "")
	if s == nil {
		return Cause{Input: true}
	}
	return f.expression(s, s.Decision(at.Line))
}

// Handles returns the options in whose handler a column of a line lies.
func (f *Finder) Handles(at Place, column int) []string {
	s, _ := f.file(at.File, "")
	if s == nil {
		return nil
	}
	for i, to := s.OnLine(at.Line); i < to; i++ {
		if int(s.Tokens[i].Column) >= column {
			return s.handles(i)
		}
	}
	return nil
}

var (
	// transparent functions return what their arguments decide.
	transparent = strings.Fields("if while switch return sizeof atoi atol atoll atof strtol strtoul strtoll strtoull strtod strlen strcmp " +
		"strncmp strcasecmp strncasecmp strchr strstr strdup xstrdup tolower toupper likely unlikely __builtin_expect")
	ambient  = strings.Fields("isatty getuid geteuid getgid getegid getopt getopt_long getopt_long_only")
	readsEnv = strings.Fields("getenv secure_getenv g_getenv")
	keywords = strings.Fields("int char long short unsigned signed const void bool float double size_t static true false nullptr return else for stdin stdout stderr")
)

func (f *Finder) expression(s *file, e csource.Span) (c Cause) {
	for i := e.From; i < e.To; i++ {
		switch word, next := s.text(i), s.text(i+1); {
		case !s.Tokens[i].IsWord() || !s.Tokens[i].IsCode() || next == "." || next == "->" || next == "::" || slices.Contains(keywords, word):
		case next == "=": // it is the value that counts
		case next == "(" && slices.Contains(readsEnv, word):
			if c.Outside = true; strings.HasPrefix(s.text(i+2), `"`) {
				c.add(Cause{Variables: []string{strings.Trim(s.text(i+2), `"`)}})
			}
		case next == "(" && slices.Contains(ambient, word):
			c.Outside, i = true, s.end(i+2, false)
		case next == "(":
			c.Input = c.Input || !slices.Contains(transparent, word)
		case s.isArgument(i, 0):
			if c.add(Cause{Outside: true, Options: s.named(e)}); next == "[" {
				i = s.end(i+2, false) // every option with a value moves argv's index
			}
		case word != strings.ToUpper(word): // or else it is a constant
			if c.add(f.variable(s, i)); s.isArgument(i, copies) {
				c.add(Cause{Options: s.named(e)})
			}
		}
	}
	return c
}

// variable is a member, a global, or a local of the function whose body starts at a token.
type variable struct {
	name   string
	member bool
	file   *file
	body   int
}

func (f *Finder) variable(s *file, use int) Cause {
	v := s.variableAt(use)
	c, known := f.known[v]
	if known {
		return c // which is empty while it is being worked out
	}
	if f.depth == deepest {
		return Cause{Input: true}
	}
	f.known[v] = c
	f.depth++
	defer func() { f.depth-- }()
	if v.file == nil {
		c = f.everywhere(v.name, s, func(s *file, i int) Cause { return f.write(s, i, v) })
	} else {
		_, body := s.Definition(use)
		for _, i := range s.within(body, v.name) {
			c.add(f.write(s, i, v))
		}
		if !c.Input {
			c.add(f.parameter(s, use))
		}
	}
	c.Input = c.Input || !c.Outside // nothing was seen to write it, so something unseen may
	f.known[v] = c
	return c
}

// everywhere sums up the uses of a word, first those in one file.
func (f *Finder) everywhere(word string, first *file, cause func(*file, int) Cause) (c Cause) {
	for n, path := range append([]string{first.path}, f.paths...) {
		if n > 0 && path == first.path {
			continue
		}
		s, ok := f.file(path, word)
		if c.Input = c.Input || !ok; s != nil {
			for _, i := range s.uses[word] {
				if c.add(cause(s, i)); c.Input && len(c.Setters) > 0 {
					break
				}
			}
		}
		if c.Input {
			break
		}
	}
	return c
}

// parameter returns what the calls of a function pass for the variable at a token, if that is a parameter.
func (f *Finder) parameter(s *file, use int) Cause {
	list, _ := s.Definition(use)
	at := slices.IndexFunc(s.Tokens[list.From:list.To], func(t csource.Token) bool { return t.Text == s.text(use) })
	if at < 0 {
		return Cause{}
	}
	n := 0
	for from := list.From + 1; s.end(from, true) < list.From+at; from = s.end(from, true) + 1 {
		n++
	}
	return f.everywhere(s.text(list.From-1), s, func(s *file, i int) Cause {
		if _, body := s.Definition(i); s.text(i+1) != "(" {
			return Cause{Input: true} // its address is taken
		} else if i < body.From || i >= body.To {
			return Cause{} // a declaration
		}
		from := i + 2
		for range n {
			from = s.end(from, true) + 1
		}
		return f.value(s, i, csource.Span{From: from, To: s.end(from, true)}, false)
	})
}

// write returns what token i does to a variable.
func (f *Finder) write(s *file, i int, v variable) Cause {
	before, after := s.text(s.start(i)-1), s.text(i+1)
	assigned := strings.HasSuffix(after, "=") && !s.is(i+1, "==", "!=", "<=", ">=")
	stepped := after == "++" || after == "--" || before == "++" || before == "--"
	lent := before == "&" && s.is(s.start(i)-2, "(", ",", "=", "{", ")", "return") ||
		before == ">>" && (after == ";" || after == ">>") && !s.isAssignment(i) || s.isMacroArgument(i)
	if !assigned && !stepped && !lent || s.variableAt(i) != v {
		return Cause{}
	}
	if names := s.handles(i); names != nil {
		// A handler may load the input itself.
		return Cause{Options: names, Outside: true, Input: assigned && s.callsOpaque(i+2), Setters: []Place{{s.path, s.Line(i)}}}
	}
	if name := s.rowName(i); lent && name != "" {
		return Cause{Options: []string{name}, Outside: true}
	} else if lent {
		return Cause{Input: true}
	}
	value := csource.Span{}
	if assigned {
		value = csource.Span{From: i + 2, To: s.end(i+2, true)}
	}
	// Who calls a function may depend on the input, so only a variable's own function, or one that parses options, may set it freely.
	return f.value(s, i, value, v.file == nil && !s.isStartUp(i))
}

// value returns what decides a value that is given at token i, and whether it is given.
func (f *Finder) value(s *file, i int, e csource.Span, unsure bool) Cause {
	c := f.expression(s, e)
	if c.Input {
		return Cause{Input: true} // options that are further off would only mislead
	} else if c.Outside {
		return c
	}
	controls := s.Controls(i)
	for _, control := range controls {
		if c.add(f.expression(s, control.Condition)); c.Input {
			return Cause{Input: true}
		}
	}
	isZero := e.To == e.From+1 && s.is(e.From, "0", "NULL", "FALSE", "false", "nullptr")
	c.Input = c.Input || unsure && !isZero && !c.Outside
	return c
}

// callsOpaque reports whether the expression from a token on calls a function that is not transparent.
func (s *file) callsOpaque(from int) bool {
	for i := range s.end(from, true) - from {
		if s.isWord(from+i) && s.is(from+i+1, "(") && !s.is(from+i, transparent...) {
			return true
		}
	}
	return false
}
