package cc

import (
	"slices"
	"strings"
)

// A job is one command of a plan: the program and its arguments.
type job []string

// A jobKind says what the wrapper has to do to a job.
type jobKind int

const (
	jobPlain       jobKind = iota // nothing
	jobGenerate                   // source or IR to machine code: instrument it
	jobEmitIR                     // source to IR, instrumented by whichever job compiles that
	jobPrecompiled                // writes or reads a precompiled header or module
	jobLink                       // runs the linker
)

// Frontend actions. The driver picks one and -Xclang may add another; the last counts.
var (
	generateActions   = []string{"-emit-obj", "-S"}
	emitIRActions     = []string{"-emit-llvm", "-emit-llvm-bc"}
	precompileActions = []string{
		"-emit-pch", "-emit-module", "-emit-module-interface", "-emit-reduced-module-interface",
		"-emit-header-module", "-emit-header-unit",
	}
	otherActions = []string{
		"-E", "-Eonly", "-fsyntax-only", "-analyze", "-ast-dump", "-ast-dump-all", "-ast-dump=json", "-ast-list", "-ast-print",
		"-dump-tokens", "-dump-raw-tokens", "-emit-llvm-only", "-emit-codegen-only", "-emit-html", "-plugin", "-verify-pch",
	}
	allActions = slices.Concat(generateActions, emitIRActions, precompileActions, otherActions)
)

// valueFlags lists the frontend's flags whose value the user chooses freely, so
// that it may look like a flag.
var valueFlags = []string{
	"-o", "-MT", "-D", "-U", "-I", "-isystem", "-iquote", "-idirafter", "-isysroot", "-include", "-imacros",
	"-dependency-file", "-main-file-name", "-mllvm",
}

// inputWords is the length of "-x LANGUAGE SOURCE", which ends every frontend job.
const inputWords = 3

func (j job) isFrontend() bool {
	return len(j) >= 2+inputWords && j[1] == "-cc1" && j[len(j)-inputWords] == "-x"
}

// flagsEnd is the position after the last flag.
func (j job) flagsEnd() int {
	if j.isFrontend() {
		return len(j) - inputWords
	}
	return len(j)
}

// isClang reports whether the job runs a part of clang, which explains its own failures.
func (j job) isClang() bool { return len(j) > 1 && isInternalTool(j[1]) }

func (j job) kind() jobKind {
	if !j.isFrontend() {
		// The driver names an emulation to every ELF linker and to nothing else.
		if !j.isClang() && j.index("-m") > 0 && j.output() != "" {
			return jobLink
		}
		return jobPlain
	}
	action := ""
	if i := j.index(allActions...); i > 0 {
		action = j[i]
	}
	switch {
	case slices.Contains(generateActions, action):
		return jobGenerate
	case slices.Contains(emitIRActions, action):
		return jobEmitIR
	case slices.Contains(precompileActions, action), j.index("-include-pch") > 0, j.hasPrefix("-fmodule-file=", "-fprebuilt-module-path="):
		return jobPrecompiled
	}
	return jobPlain
}

// index returns the position of the last of flags, or 0.
func (j job) index(flags ...string) int {
	last := 0
	for i, end := 1, j.flagsEnd(); i < end; i++ {
		if slices.Contains(flags, j[i]) {
			last = i
		}
		if j.isFrontend() && slices.Contains(valueFlags, j[i]) {
			i++
		}
	}
	return last
}

func (j job) hasPrefix(prefixes ...string) bool {
	return slices.ContainsFunc(j[1:], func(arg string) bool { return hasAnyPrefix(arg, prefixes...) })
}

// value returns the argument after the last flag of that name, or "".
func (j job) value(flag string) string {
	if i := j.index(flag); i > 0 && i+1 < len(j) {
		return j[i+1]
	}
	return ""
}

func (j job) output() string { return j.value("-o") }

// source is a frontend job's input, which the driver always puts last.
func (j job) source() string { return j[len(j)-1] }

// with returns a frontend job with more flags, which override earlier ones.
func (j job) with(flags ...string) job {
	for i, flag := range flags {
		if i > 0 && flags[i-1] == "-mllvm" {
			j = j.withoutBackendOption(flag) // LLVM 14 refuses an option that is given twice
		}
	}
	end := j.flagsEnd()
	return slices.Concat(j[:end], flags, j[end:])
}

// withoutBackendOption drops an -mllvm option, whatever its value.
func (j job) withoutBackendOption(option string) job {
	name := func(option string) string {
		name, _, _ := strings.Cut(strings.TrimLeft(option, "-"), "=")
		return name
	}
	for i := j.flagsEnd() - 2; i > 0; i-- {
		if j[i] == "-mllvm" && i+1 < j.flagsEnd() && name(j[i+1]) == name(option) {
			j = slices.Concat(j[:i], j[i+2:])
		}
	}
	return j
}

// without returns a frontend job that lacks some flags. A pattern is a flag, a
// prefix and "*", or a flag and " *" for one with a separate value.
func (j job) without(patterns ...string) job {
	kept, end := job{j[0]}, j.flagsEnd()
	for i := 1; i < end; i++ {
		arg, width := j[i], 1
		separate := slices.Contains(patterns, arg+" *")
		if separate || slices.Contains(valueFlags, arg) {
			width = min(2, end-i)
		}
		matches := func(pattern string) bool {
			prefix, open := strings.CutSuffix(pattern, "*")
			return pattern == arg || open && strings.HasPrefix(arg, prefix)
		}
		if !separate && !slices.ContainsFunc(patterns, matches) {
			kept = append(kept, j[i:i+width]...)
		}
		i += width - 1
	}
	return append(kept, j[end:]...)
}

// String formats the job as clang -v does. CMake and libtool read these lines.
func (j job) String() string {
	escape := strings.NewReplacer(`"`, `\"`, `\`, `\\`, `$`, `\$`)
	var line strings.Builder
	for i, arg := range j {
		if i == 0 || strings.ContainsAny(arg, ` "\$`) {
			arg = `"` + escape.Replace(arg) + `"`
		}
		line.WriteString(" " + arg)
	}
	return line.String()
}
