package rt

import (
	"bytes"
	"embed"
	"strings"
)

//go:embed src
var sources embed.FS

// Part is a piece of the runtime that becomes one object file.
type Part string

// The parts.
const (
	Begin   Part = "begin"   // precedes every instrumented input of a link
	Program Part = "program" // follows all inputs of an executable
	Library Part = "library" // follows all inputs of a shared library
	Harness Part = "harness" // a main for LLVMFuzzerTestOneInput; precedes Program
	Driver  Part = "driver"  // Harness without the main, for LLVMFuzzerRunDriver
	Sancov  Part = "sancov"  // what objects with clang's own coverage refer to
)

// Source returns a part as one C file that needs only the system's headers.
// It panics if part is not one of the constants.
func Source(part Part) []byte {
	var out bytes.Buffer
	out.WriteString("#define _GNU_SOURCE 1\n")
	expand(&out, string(part)+".c", map[string]bool{})
	return out.Bytes()
}

// expand copies a source file, replacing each quoted include with that file
// the first time that it is named.
func expand(out *bytes.Buffer, name string, done map[string]bool) {
	if done[name] {
		return
	}
	done[name] = true
	if name == "layout.h" {
		out.WriteString(header())
		return
	}
	text, err := sources.ReadFile("src/" + name)
	if err != nil {
		panic(err)
	}
	for line := range strings.Lines(string(text)) {
		if rest, ok := strings.CutPrefix(line, `#include "`); ok {
			included, _, _ := strings.Cut(rest, `"`)
			expand(out, included, done)
		} else {
			out.WriteString(line)
		}
	}
}

// CompileFlags returns the clang flags for a part, without input and output.
//
// The runtime is entered from probes and system-call sites, where the vector
// registers are live, so it uses none and lets the compiler call nothing.
func CompileFlags() []string {
	return []string{
		"-std=gnu11", "-O2", "-fPIC", "-mno-sse", "-mno-mmx", "-fno-builtin",
		"-fno-stack-protector", "-U_FORTIFY_SOURCE", "-fasynchronous-unwind-tables",
	}
}

// Defines returns the -D flags that give AFL's harness macros their meaning.
// The signatures are what AFL's tools, and fgo, look for in a binary.
func Defines() []string {
	call := func(signature, declaration, use string) string {
		return `__extension__({ static const char __fgo_mark[] __attribute__((used)) = "` + signature + `"; ` +
			`__asm__ volatile("" :: "r"(__fgo_mark)); ` + declaration + "; " + use + "; })"
	}
	const visible = `__attribute__((visibility("default"))) `
	plainCall := func(symbol string) string {
		return `__extension__({ ` + visible + `void ` + symbol + `_(void) __asm__("` + symbol + `"); ` + symbol + `_(); })`
	}
	return []string{
		"-D__AFL_COMPILER=1",
		"-D__AFL_HAVE_MANUAL_CONTROL=1",
		"-D__AFL_INIT()=" + call("##SIG_AFL_DEFER_FORKSRV##",
			visible+`void __fgo_init(void) __asm__("__afl_manual_init")`, "__fgo_init()"),
		"-D__AFL_LOOP(n)=" + call("##SIG_AFL_PERSISTENT##",
			visible+`int __fgo_loop(unsigned) __asm__("__afl_persistent_loop")`, "__fgo_loop(n)"),
		"-D__AFL_FUZZ_INIT()=" +
			`extern int __fgo_shared_input __asm__("__afl_sharedmem_fuzzing"); int __fgo_shared_input = 1; ` +
			`extern unsigned char *__fgo_input(void) __asm__("__fgo_testcase"); ` +
			`extern unsigned __fgo_input_size(void) __asm__("__fgo_testcase_size");`,
		"-D__AFL_FUZZ_TESTCASE_BUF=__fgo_input()",
		"-D__AFL_FUZZ_TESTCASE_LEN=__fgo_input_size()",
		"-D__AFL_COVERAGE()=extern int __afl_selective_coverage; int __afl_selective_coverage = 1;",
		"-D__AFL_COVERAGE_START_OFF()=extern int __afl_selective_coverage_start_off; int __afl_selective_coverage_start_off = 1;",
		"-D__AFL_COVERAGE_ON()=" + plainCall("__afl_coverage_on"),
		"-D__AFL_COVERAGE_OFF()=" + plainCall("__afl_coverage_off"),
		"-D__AFL_COVERAGE_DISCARD()=" + plainCall("__afl_coverage_discard"),
		"-D__AFL_COVERAGE_SKIP()=" + plainCall("__afl_coverage_skip"),
		"-D__AFL_LEAK_CHECK()=" + plainCall("__fgo_leak_check") + ";",
		"-D__AFL_LSAN_OFF()=" + plainCall("__fgo_lsan_off") + ";",
		"-D__AFL_LSAN_ON()=" + plainCall("__fgo_lsan_on") + ";",
	}
}
