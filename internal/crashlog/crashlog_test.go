package crashlog

import (
	"cmp"
	"fmt"
	"strings"
	"testing"

	"golang.org/x/tools/txtar"
)

func dump(reports []Report) string {
	var out strings.Builder
	for _, r := range reports {
		out.WriteString(cmp.Or(strings.TrimSpace(r.Tool+" "+r.Kind+" "+r.Access), "?") + "\n")
		for _, s := range r.Stacks {
			out.WriteString(string(s.Role) + ":")
			for _, f := range s.Frames {
				fmt.Fprintf(&out, " [%s|%s|%d:%d", f.Function, f.File, f.Line, f.Column)
				if f.Module != "" {
					fmt.Fprintf(&out, "|%s+%x|%s", f.Module, f.Offset, f.BuildID)
				}
				out.WriteString("]")
			}
			out.WriteString("\n")
		}
	}
	return out.String()
}

func logs(t testing.TB) []txtar.File {
	archive, err := txtar.ParseFile("testdata/logs.txtar")
	if err != nil {
		t.Fatal(err)
	}
	return archive.Files
}

func TestParseBehindAnyPrefix(t *testing.T) {
	wrappings := []string{
		"%s", "%s\r", "    %s  ", "> %s", "\x1b[1;31m%s\x1b[0m", "17: %s", "#12 3.456 %s",
		"2031-05-06T07:08:09.1234567Z %s", `Step #4 - "check": %s`, "[10:11:12] [worker-1] | %s",
	}
	files := logs(t)
	for i := 0; i < len(files); i += 2 {
		for _, wrapping := range wrappings {
			var log strings.Builder
			for line := range strings.SplitSeq(string(files[i].Data), "\n") {
				fmt.Fprintf(&log, wrapping+"\n", line)
			}
			if got, want := dump(ParsePasted(log.String())), string(files[i+1].Data); got != want {
				t.Errorf("%s as %q:\n%swant:\n%s", files[i].Name, wrapping, got, want)
				break
			}
		}
	}
}

func TestBareName(t *testing.T) {
	for in, want := range map[string]string{
		"parse":                           "parse",
		"parse.clone.3":                   "parse",
		"parse.part.0":                    "parse",
		"parse(int) [clone .cold]":        "parse",
		"::parse()":                       "parse",
		"_ZN2ns4Type6methodEi":            "ns::Type::method",
		"_ZN12_GLOBAL__N_14walkEv":        "walk",
		"const char *name(struct s *)":    "name",
		"A::~A()":                         "A::~A",
		"A::name[abi:cxx11]() const &":    "A::name",
		"A::operator()(int) const":        "A::operator()",
		"A::operator()":                   "A::operator()",
		"A::operator bool() const":        "A::operator bool",
		"operator new[](unsigned long)":   "operator new[]",
		"bool operator< <int>(A, A)":      "operator<",
		"operator<<(std::ostream&, A)":    "operator<<",
		"operator_table":                  "operator_table",
		"decltype(auto) ns::get<0>(T&)":   "ns::get",
		"f(int)::$_0::operator()() const": "f::$_0::operator()",
		"std::vector<int, A<int> > ns::B<void (*)(int)>::all<char>(int) const": "ns::B::all",
	} {
		if got := BareName(in); got != want {
			t.Errorf("BareName(%q) = %q, want %q", in, got, want)
		}
	}
}

func TestIsRuntime(t *testing.T) {
	for want, frames := range map[bool][]Frame{
		true: {
			{Function: "__interceptor_strlen.part.0"}, {Function: "malloc", Module: "/out/app"},
			{Function: "operator new[](unsigned long)"}, {Function: "_start"}, {Module: "/lib/libc-2.31.so"},
			{Function: "fuzzer::Fuzzer::RunOne(unsigned char const*)"},
			{Function: "free", File: "/llvm/compiler-rt/lib/asan/asan_malloc_linux.cpp", Line: 52},
			{Function: "raise", File: "../sysdeps/posix/raise.c", Line: 26},
			{Function: "abort", File: "stdlib/./stdlib/abort.c", Line: 79},
			{Function: "operator[]", File: "/usr/bin/../lib/gcc/x86_64-linux-gnu/12/../../../../include/c++/12/array", Line: 9},
			{Function: "malloc", File: "vg_replace_malloc.c", Line: 381}, {Function: "strstr", File: "/usr/include/string.h", Line: 333},
		},
		false: {
			{Function: "free_node"}, {Function: "malloc", File: "src/pool.c", Line: 3}, {Function: "main", File: "/usr/src/app/main.c", Line: 3},
			{Function: "std::string name(int)", File: "a.cc", Line: 1}, {Module: "/lib/libcurl.so.4"}, {Function: "asan_is_enabled"},
			{Function: "read_header", File: "./elf/reader.c", Line: 4}, {Function: "cpu", File: "/src/top/sysdeps/cpu.c", Line: 4},
			{Function: "clone", File: "/src/tree.cc", Line: 4}, {Function: "_dl_add", File: "/src/list.c", Line: 4},
		},
	} {
		for _, f := range frames {
			if f.IsRuntime() != want {
				t.Errorf("%v: IsRuntime is %v", f, !want)
			}
		}
	}
}

func TestSameKind(t *testing.T) {
	const asan = "AddressSanitizer"
	for _, c := range []struct {
		tool, kind string
		same, not  []string
	}{
		{asan, HeapBufferOverflow, []string{HeapBufferOverflow, unknownCrash}, []string{SEGV, HeapUseAfterFree, StackBufferOverflow}},
		{asan, StackBufferOverflow, []string{indexOutOfBounds, objectSize}, []string{signedOverflow}},
		{"", bufferOverflow, []string{GlobalBufferOverflow, SEGV}, []string{HeapUseAfterFree, FPE}},
		{"", integerOverflow, []string{signedOverflow}, []string{HeapBufferOverflow}},
		{ToolAdvisory, integerOverflow, []string{signedOverflow, HeapBufferOverflow}, []string{Leak}},
		{asan, SEGV, []string{SEGV, BUS, nullPointerUse, pointerOverflow, nullArgument}, []string{HeapBufferOverflow, StackOverflow, FPE}},
		{ToolGDB, SEGV, []string{SEGV, HeapBufferOverflow, StackOverflow}, []string{ABRT, FPE, Leak}},
		{ToolGDB, FPE, []string{divideByZero}, []string{SEGV}},
		{ToolGDB, ABRT, []string{Assertion, DoubleFree}, []string{SEGV}},
		{ToolValgrind, InvalidAccess, []string{SEGV, HeapUseAfterFree}, []string{Uninitialized, ABRT}},
		{ToolLibFuzzer, DeadlySignal, []string{ABRT, ILL}, []string{Timeout, HeapBufferOverflow}},
		{toolUBSan, UndefinedBehavior, []string{"signed-integer-overflow"}, []string{HeapBufferOverflow}},
		{"", "", []string{SEGV, HeapUseAfterFree}, []string{Leak, Timeout}},
	} {
		r := Report{Tool: c.tool, Kind: c.kind}
		for i, observed := range append(c.same, c.not...) {
			if got := r.SameKind(observed); got != (i < len(c.same)) {
				t.Errorf("%s's %s against %s: %v", c.tool, c.kind, observed, got)
			}
		}
	}
}

func TestSanitizerFlag(t *testing.T) {
	for kind, want := range map[string]string{
		HeapUseAfterFree: "address", Leak: "address", Uninitialized: "memory", DataRace: "thread",
		"invalid-shift-base": "undefined", "unsigned-integer-overflow": "unsigned-integer-overflow",
		SEGV: "", Assertion: "", StackOverflow: "", Timeout: "", OutOfMemory: "", "": "",
		divideByZero: "", nullPointerUse: "", // any build shows these as signals
	} {
		if got := strings.TrimPrefix(SanitizerFlag(kind), "-fsanitize="); got != want {
			t.Errorf("%s needs %q, want %q", kind, got, want)
		}
	}
}

func FuzzParse(f *testing.F) {
	f.Add("$ a 2>&1 | ./prog 'b c' <d\n" + breakLines(pasted, 80, false))
	for i, file := range logs(f) {
		if i%2 == 0 {
			f.Add(string(file.Data))
		}
	}
	f.Fuzz(func(t *testing.T, text string) {
		for _, r := range append(Parse(text), ParsePasted(text)...) {
			for _, s := range r.Stacks {
				if len(s.Frames) == 0 || s.Role == "" {
					t.Errorf("a stack is empty or has no role: %+v", r)
				}
				for _, frame := range s.Frames {
					if _ = frame.IsRuntime(); frame.Line < 0 || frame.String() == "" {
						t.Errorf("bad frame %+v", frame)
					}
				}
			}
		}
	})
}

func FuzzBareName(f *testing.F) {
	f.Add("void ns::A<int>::operator()(int) const")
	f.Add("_ZN2ns4Type6methodEi")
	f.Fuzz(func(t *testing.T, name string) {
		if bare := BareName(name); len(bare) > len(name) && !strings.Contains(name, "_Z") {
			t.Errorf("%q grew to %q", name, bare)
		}
	})
}
