package csource

import (
	"slices"
	"strings"
	"testing"
)

func TestWhatCountsAsAChange(t *testing.T) {
	for _, c := range []struct {
		old, now string
		differ   bool
	}{
		{"a = b; // one", "a /* two\n*/ =\r\n\tb ;", false},
		{"long_name", "long_\\ \nname", false},
		{"#define A 1 + 2", "# define A 1 \\\n + 2 // three", false},
		{"a;", "\ufeff#if 0\nit's off\n#ifdef X\n#else\nb;\n#endif\n#else\na;\n#endif", false},
		{"a;", "#if 1\na;\n#else\nb;\n#endif", false},
		{"n = 1'000; // one", "n = 1'000; // it's two", false},
		{`c = '"'; // one`, `c = '"'; // two`, false},
		{"a - -b", "a--b", true},
		{"int a", "inta", true},
		{`"a b"`, `"a  b"`, true},
		{`"\" // one"`, `"\" // two"`, true},
		{"R\"x()\"\n// one\n)x\"", "R\"x()\"\n// two\n)x\"", true},
		{"#include <a//b.h>", "#include <a//c.h>", true},
		{"#define F(x)", "#define F (x)", true},
		{"#define A 1\n+ 2", "#define A 1 + 2", true},
		{"// one\na;", "// one\\\na;", true},
		{"// one\ra;", "// one\rb;", true},
		{"#ifdef A\na;\n#endif", "#ifndef A\na;\n#endif", true},
		{"#if A\na;\n#else\nb;\n#endif", "#if A\na;\nb;\n#endif", true},
		{"#if A\na;\n#endif\nb;", "#if A\na;\nb;\n#endif", true},
	} {
		if got := Compare(Parse(c.now), Parse(c.old), nil); (got != nil) != c.differ {
			t.Errorf("%q to %q: %v", c.old, c.now, got)
		}
	}
}

func TestDeclared(t *testing.T) {
	for text, want := range map[string]string{
		"static const int a[2] = {1, HERE}, *b;":                    "a b",
		"int (*const handlers[])(int) = {HERE};":                    "handlers",
		"typedef HERE (*callback)(void *);":                         "callback",
		"static HERE x __attribute__((aligned(8))) = 1;":            "x",
		"struct s { int a; HERE b : 3; } v;":                        "b",
		"struct __attribute__((packed)) s { HERE a[4]; };":          "a",
		"static const struct { int n; } table[] = {{HERE}};":        "table",
		"enum e { A,\nB = HERE,\nC,\nD = 7, E };":                   "B C",
		"enum class E : HERE { A };":                                "E",
		"extern \"C\" { namespace n { using size = HERE; } }":       "size",
		"void f(void) { g(); static int local[] = {HERE}; }":        "local",
		"void f(void) { g(HERE); }":                                 "",
		"struct s *f(void) { return HERE; }":                        "",
		"void f(void) {\n#define INNER(x) \\\n HERE\n}":             "INNER",
		"#if A\nvoid f(a) {\n#else\nvoid f() {\n#endif\n}\nHERE x;": "x",
	} {
		f := Parse(text)
		var got []string
		for _, name := range f.Declared(slices.IndexFunc(f.Tokens, func(t Token) bool { return t.Text == "HERE" }), false) {
			got = append(got, name.Text)
		}
		if strings.Join(got, " ") != want {
			t.Errorf("%q declares %q, want %q", text, got, want)
		}
	}
}

func TestDeepNesting(t *testing.T) {
	for _, open := range []string{"{", "if (a) ", "struct {", "namespace {", "#if A\n", "a; {}"} {
		f := Parse("void f() " + strings.Repeat(open, 20_000) + "x")
		if last := f.Tokens[len(f.Tokens)-1]; last.Text != "x" {
			t.Errorf("after many of %q, the last token is %q", open, last.Text)
		}
	}
}

func FuzzParse(f *testing.F) {
	f.Add("#if A\nenum { a = 1 } b;\n#else\nstruct s { int f() { return 1; } };\n#endif\n", "int f(a) int a; { do { int b = a; } while (a); }")
	f.Add("void f() { switch (a) { case 1: if (b) break; else for (;;) c; } }", "#define F(x) R\"(\n)\" \\\n'a' /* b */")
	f.Fuzz(func(t *testing.T, text, otherText string) {
		file, other := Parse(text), Parse(otherText)
		if Compare(file, Parse(text), nil) != nil {
			t.Error("it differs from itself")
		}
		if changes := Compare(file, other, nil); (changes == nil) != (joined(file.lines()) == joined(other.lines())) {
			t.Errorf("the changes are %v", changes)
		}
		file.Externals()
		hasCode := func(line int) bool { return line%2 == 0 }
		for i := range len(file.Tokens) + 1 {
			for _, gap := range []bool{true, i == len(file.Tokens)} {
				file.FunctionAt(i, gap)
				if next, previous := file.Neighbours(i, gap, hasCode); !hasCode(next) || !hasCode(previous) {
					t.Errorf("the neighbours of token %d are lines %d and %d", i, next, previous)
				}
				for _, name := range file.Declared(i, gap) {
					file.Uses(name)
				}
			}
		}
		for _, i := range file.Heads(0, len(file.Tokens)) {
			file.Heads(file.Decided(i))
			file.Types(i)
			file.IsBareDeclaration(i)
			file.StatementLine(i, hasCode)
		}
	})
}
