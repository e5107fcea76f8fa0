package passes

import (
	"errors"
	"os"
	"reflect"
	"strings"
	"testing"

	"fgo/internal/summary"
)

func sample(t testing.TB) string {
	t.Helper()
	text, err := os.ReadFile("testdata/sample.ll")
	if err != nil {
		t.Fatal(err)
	}
	return string(text)
}

var sampleOptions = Options{Source: "sample.c", ClangMajor: 99}

func TestUnknownWordsArePassedOver(t *testing.T) {
	long := `@long = constant [9 x i8] c"` + strings.Repeat(`@x \22 {`, 1<<20) + "\"\n"
	result, err := Instrument([]byte(sample(t)+long), sampleOptions)
	if err != nil {
		t.Fatal(err)
	}
	u := result.Unit
	checkSummary(t, u)
	f := u.Funcs[0]
	call := f.Blocks[1].Calls[1]
	for _, pair := range [][2]any{
		{u.Files, []string{`/build/src/a"b.c`}},
		{u.Scopes, []summary.Scope{{Name: "f, line: 9", Linkage: "f", Line: 3}}},
		{f.Blocks[0].Succs, []uint32{1, 3}},
		{f.Blocks[0].Lines, []summary.Line{{Line: 3}, {Line: 4, Column: 2}}},
		{f.Blocks[2].Flags, summary.LandingPad | summary.Resumes},
		{string(f.Blocks[1].Compares[0].Token), `a@"`},
		{[]any{call.Sig, call.SourceType, call.NoUnwind, call.NoReturn}, []any{summary.Signature("ip"), f.SourceType, true, false}},
		{contents([]*summary.Unit{u}, call.Via), []string{"ext", "f"}},
	} {
		if !reflect.DeepEqual(pair[0], pair[1]) {
			t.Errorf("got %v, want %v", pair[0], pair[1])
		}
	}
	for _, part := range []string{long, `#0 [ "deopt"() ]`, "unnamed_addr noredzone #0 personality", "[1 x ptr] [ptr @table], section"} {
		if !strings.Contains(string(result.IR), part) {
			t.Errorf("the output lacks %.50q", part)
		}
	}
}

func TestAMD64IsAnotherNameOfTheTarget(t *testing.T) {
	if _, err := Instrument([]byte(strings.Replace(sample(t), "x86_64", "amd64", 1)), sampleOptions); err != nil {
		t.Error(err)
	}
}

func TestBadIRIsAnError(t *testing.T) {
	text := sample(t)
	done, err := Instrument([]byte(text), sampleOptions)
	if err != nil {
		t.Fatal(err)
	}
	with := func(old, replacement string) string { return strings.Replace(text, old, replacement, 1) }
	for name, c := range map[string]struct{ ir, want string }{
		"terminator": {with("resume {", "cleanupret {"), "function f: IR line 46: a block must end"},
		"label":      {with("unwind label %pad", "unwind label %gone"), "function f: IR line 41: %gone is not defined"},
		"predicate":  {with("samesign ult", "future"), "function f: llir rejects"},
		"nesting":    {with("alloca ptr", "alloca "+strings.Repeat("{", 1<<20)), "function f: IR line 22: nesting deeper"},
		"cut short":  {text[:strings.Index(text, "pad:")], "has no end"},
		"bitcode":    {"BC\xc0\xde", "not LLVM IR"},
		"target":     {with("x86_64", "aarch64"), "only Linux on x86-64"},
		"twice":      {string(done.IR), "instrumented already"},
	} {
		_, err := Instrument([]byte(c.ir), sampleOptions)
		if err == nil || !strings.HasPrefix(err.Error(), "sample.c: ") || !strings.Contains(err.Error(), c.want) {
			t.Errorf("%s: got the error %v, want one with %q", name, err, c.want)
		}
	}
}

func fuzzOne(t *testing.T, text string) {
	result, err := instrument([]byte(text), "sample.c", withPass(requestAll))
	if errors.Is(err, errInternal) {
		t.Fatalf("%v, for\n%s", err, text)
	}
	if err == nil {
		checkSummary(t, result.Unit)
	}
}

// Swapping and dropping words damages IR in ways that still scan, which changing bytes seldom does.
func TestDamagedIRIsRefusedOrHandled(t *testing.T) {
	words := strings.Split(strings.NewReplacer(",", " ,", ")", " )", "\n", " \n").Replace(sample(t)), " ")
	rejoin := strings.NewReplacer(" ,", ",", " )", ")", " \n", "\n")
	others := []string{"", "ptr", "i1", "void", "{}", "null", "-1", "@f", "@table", "%p", "%slot", "%done", "%v"}
	for i, word := range words {
		if word == "" {
			continue
		}
		for _, words[i] = range others {
			fuzzOne(t, rejoin.Replace(strings.Join(words, " ")))
		}
		words[i] = word
	}
}

func FuzzInstrument(f *testing.F) {
	f.Add(sample(f))
	f.Fuzz(fuzzOne)
}
