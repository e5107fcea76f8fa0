package cc

import (
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"

	"fgo/rt"
)

// options is a command line, split into what the wrapper acts on and the rest.
type options struct {
	args  []string // the user's arguments that go to clang
	added []string // the wrapper's, which come first so that the user's win

	harness  bool   // -fsanitize=fuzzer
	targets  string // AFLGo's -targets=
	outDir   string // AFLGo's -outdir=
	distance string // AFLGo's -distance=

	nothingToDo bool     // certainly generates no code and links nothing
	verbose     bool     // -v
	database    bool     // the driver itself writes a compilation database
	platform    []string // flags that choose the C library, which the runtime needs too
	largeData   bool     // the program's zeroed data may be over 2 GiB
}

// takesValue lists the options whose separate value may start with a dash, and
// must then not be read as an option. Everything else about values is left to clang.
var takesValue = []string{
	"-Xclang", "-Xlinker", "-Xassembler", "-Xpreprocessor", "-Xanalyzer", "-mllvm", "--for-linker",
	"-o", "--output", "-MF", "-MT", "-MQ", "-MJ", "-D", "-U", "-I", "-L", "-l", "-B", "-T", "-u", "-e", "-z", "-x",
	"-include", "-imacros", "-isystem", "-iquote", "-idirafter", "-isysroot", "--sysroot", "-target", "-arch",
	"--param", "--config", "-include-pch", "-ivfsoverlay", "--serialize-diagnostics", "-rpath",
}

// droppedPrefixes start the options that the wrapper overrides. Objects are
// always machine code, so nothing of link-time optimisation applies, and fgo's
// probes take the place of the sanitizers' coverage.
var droppedPrefixes = []string{
	"-flto", "-fthinlto", "-ffat-lto-objects", "-funified-lto", "-fsplit-lto-unit",
	"-fwhole-program-vtables", "-fvirtual-function-elimination",
	"-fsanitize-coverage", "-fno-sanitize-coverage",
}

// stopsEarly lists options with which the driver neither generates code nor
// links. Knowing the common ones saves asking it.
var stopsEarly = []string{
	"-E", "-M", "-MM", "-fsyntax-only", "--version", "--help", "-dumpmachine", "-dumpversion", "-print-search-dirs",
}

// aflVariables maps AFL's build variables to flags.
var aflVariables = []struct {
	name  string
	flags []string
}{
	{"AFL_USE_ASAN", []string{"-fsanitize=address", "-fno-omit-frame-pointer"}},
	{"AFL_USE_MSAN", []string{"-fsanitize=memory", "-fno-omit-frame-pointer"}},
	{"AFL_USE_UBSAN", []string{"-fsanitize=undefined", "-fsanitize-trap=undefined", "-fno-omit-frame-pointer"}},
	{"AFL_USE_TSAN", []string{"-fsanitize=thread", "-fno-omit-frame-pointer"}},
	{"AFL_USE_LSAN", []string{"-fsanitize=leak"}},
	{"AFL_HARDEN", []string{"-fstack-protector-all"}},
	{"AFL_NO_BUILTIN", []string{
		"-fno-builtin-strcmp", "-fno-builtin-strncmp", "-fno-builtin-strcasecmp", "-fno-builtin-strncasecmp",
		"-fno-builtin-memcmp", "-fno-builtin-bcmp", "-fno-builtin-strstr", "-fno-builtin-strcasestr",
	}},
}

var errCFI = errors.New("control-flow integrity needs link-time optimisation, which fgo-cc does not do; build without -fsanitize=cfi and AFL_USE_CFISAN")

// warnOfIdleVariables names those of afl-cc's variables that do nothing here. As afl-cc does, it
// speaks only to a terminal, since a configure script may take any output for a failure.
func warnOfIdleVariables(language Language) {
	if !stderrIsTerminal() || isSet(os.Getenv("AFL_QUIET")) {
		return
	}
	for _, pair := range os.Environ() {
		if name, value, _ := strings.Cut(pair, "="); isSet(value) && hasAnyPrefix(name, "AFL_LLVM_", "AFL_GCC_", "AFL_CC_COMPILER", "AFL_INST_RATIO", "AFL_DONT_OPTIMIZE") {
			fmt.Fprintf(os.Stderr, "%s: warning: %q has no effect\n", language.wrapperName(), name)
		}
	}
}

// isSet reports whether a variable's value turns something on.
func isSet(value string) bool { return value != "" && value != "0" }

func parseOptions(args []string, getenv func(string) string) (*options, error) {
	asks := func(name string) bool { return isSet(getenv(name)) }
	if asks("AFL_USE_CFISAN") {
		return nil, errCFI
	}
	o := &options{added: rt.Defines()}
	if !asks("FGO_NO_FUZZING_MODE") {
		o.added = append(o.added, "-DFUZZING_BUILD_MODE_UNSAFE_FOR_PRODUCTION=1")
	}
	for _, variable := range aflVariables {
		if asks(variable.name) {
			o.added = slices.Concat(o.added, variable.flags)
		}
	}
	expanded, reusable := expandResponseFiles(args)
	// Fortified calls go to functions that the sanitizers do not intercept.
	if err := o.scan(expanded, asks("AFL_USE_ASAN") || asks("AFL_USE_MSAN")); err != nil {
		return nil, err
	}
	if reusable && slices.Equal(o.args, expanded) {
		o.args = args
	}
	if o.targets != "" && o.outDir == "" {
		return nil, errors.New("-targets= needs -outdir=FOLDER; or drop both and give the targets to fgo fuzz")
	}
	return o, nil
}

func (o *options) scan(args []string, unfortify bool) error {
	var early, dryRun, precompiled bool
	for i := 0; i < len(args); i++ {
		arg := args[i]
		if arg == "--" {
			o.args = append(o.args, args[i:]...)
			break
		}
		early = early || slices.Contains(stopsEarly, arg) || hasAnyPrefix(arg, "-print-prog-name=", "-print-file-name=")
		dryRun = dryRun || arg == "-###"
		precompiled = precompiled || hasAnyPrefix(arg, "-include", "--include", "-fmodule", "-fprebuilt-module", "-Xclang")
		o.verbose = o.verbose || arg == "-v" || arg == "--verbose"
		o.largeData = o.largeData || arg == "-mcmodel=medium" || arg == "-mcmodel=large"
		o.database = o.database || hasAnyPrefix(arg, "-MJ", "-gen-cdb-fragment-path")
		if slices.Contains(takesValue, arg) && i+1 < len(args) {
			if arg == "--sysroot" || arg == "-target" {
				o.platform = append(o.platform, args[i:i+2]...)
			}
			o.args = append(o.args, args[i:i+2]...)
			i++
			continue
		}
		if hasAnyPrefix(arg, "--sysroot=", "--target=") {
			o.platform = append(o.platform, arg)
		}
		if unfortify && hasAnyPrefix(arg, "-D_FORTIFY_SOURCE", "-Wp,-D_FORTIFY_SOURCE") {
			continue
		}
		if err := o.take(arg); err != nil {
			return err
		}
	}
	// A reader of precompiled code needs the flags that its writer got.
	o.nothingToDo = dryRun || early && !precompiled
	return nil
}

// take acts on one option, and passes on what clang should see of it.
func (o *options) take(arg string) error {
	name, value, hasValue := strings.Cut(arg, "=")
	switch {
	case hasValue && name == "-targets":
		o.targets = value
	case hasValue && name == "-outdir":
		o.outDir = value
	case hasValue && name == "-distance":
		o.distance = value
	case hasValue && (name == "-fsanitize" || name == "-fno-sanitize"):
		return o.takeSanitizers(name, value)
	case !hasAnyPrefix(arg, droppedPrefixes...):
		o.args = append(o.args, arg)
	}
	return nil
}

func (o *options) takeSanitizers(name, list string) error {
	enable := name == "-fsanitize"
	var rest []string
	for sanitizer := range strings.SplitSeq(list, ",") {
		switch {
		case sanitizer == "fuzzer":
			o.harness = enable
		case sanitizer == "fuzzer-no-link":
		case enable && strings.HasPrefix(sanitizer, "cfi"):
			return errCFI
		default:
			o.harness = o.harness && (enable || sanitizer != "all")
			rest = append(rest, sanitizer)
		}
	}
	if len(rest) > 0 {
		o.args = append(o.args, name+"="+strings.Join(rest, ","))
	}
	return nil
}

// driverArgs is the command line for clang.
func (o *options) driverArgs() []string {
	return slices.Concat(unwarned(o.added...), o.args)
}

// unwarned keeps the driver from warning that flags had no effect.
func unwarned(flags ...string) []string {
	return slices.Concat([]string{"--start-no-unused-arguments"}, flags, []string{"--end-no-unused-arguments"})
}

func hasAnyPrefix(s string, prefixes ...string) bool {
	return slices.ContainsFunc(prefixes, func(prefix string) bool { return strings.HasPrefix(s, prefix) })
}
