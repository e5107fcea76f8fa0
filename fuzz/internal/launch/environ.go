package launch

import (
	"maps"
	"os"
	"regexp"
	"slices"
	"strings"

	"fgo/rt"
)

// Mode is Fuzzing or Triage, joined by | with any of the optional checks.
type Mode uint8

const (
	// Fuzzing makes runs cheap and every sanitizer finding end in a signal.
	Fuzzing Mode = 0
	// Triage makes every finding print a full report with unsymbolised stacks.
	Triage Mode = 1

	// Leaks makes memory that is unreachable at exit a finding.
	Leaks Mode = 2
	// HugeAllocations makes an allocation that is too big a finding, where it
	// would otherwise return null.
	HugeAllocations Mode = 4
	// UseAfterReturn makes ASan keep the frames of functions that have returned.
	UseAfterReturn Mode = 8
	// OwnSegv leaves SIGSEGV to fgo's runtime in Triage, even beside a sanitizer.
	OwnSegv Mode = 16
	// OwnLeakCheck leaves it to fgo's runtime when to look for leaks.
	OwnLeakCheck Mode = 32
)

// sanitizerVariables all get the same options, because one runtime reads
// several of them and the last one read decides an option that they share.
var sanitizerVariables = []string{"ASAN_OPTIONS", "LSAN_OPTIONS", "MSAN_OPTIONS", "TSAN_OPTIONS", "UBSAN_OPTIONS"}

// driverVariables would make the runtime look for a driver that is not there.
var driverVariables = []string{
	rt.EnvShared, rt.EnvTriage, rt.EnvSocket, rt.EnvPort, "__AFL_SHM_ID", "__AFL_SHM_FUZZ_ID", "__AFL_PERSISTENT", "__AFL_DEFER_FORKSRV", "AFL_DUMP_MAP_SIZE",
}

// optionPattern matches name=value as sanitizers read it.
var optionPattern = regexp.MustCompile(`([^=\s:,]+)=("[^"]*"|'[^']*'|[^\s:,]*)`)

// SeeksLeaks reports whether a leak is a finding: the mode or the user's options say
// so, or the build has no other purpose.
func (s Spec) SeeksLeaks(mode Mode, t Traits) bool {
	asked := slices.Contains([]string{"1", "true", "yes"}, userOptions(s.variables())["detect_leaks"])
	return t.LSan && !s.Socket && (mode&Leaks != 0 || asked || !t.ASan)
}

// Getenv returns a variable's value in Env, or else in this process's environment.
func (s Spec) Getenv(name string) string { return s.variables()[name] }

func (s Spec) variables() map[string]string {
	env := map[string]string{}
	for _, pair := range slices.Concat(os.Environ(), s.Env) {
		if name, value, ok := strings.Cut(pair, "="); ok {
			env[name] = value
		}
	}
	return env
}

// Environ returns the program's whole environment, sorted.
func (s Spec) Environ(mode Mode, t Traits) []string {
	env := s.variables()
	// A cluster's credentials must not end up in the program's output.
	maps.DeleteFunc(env, func(name, _ string) bool {
		return slices.Contains(driverVariables, name) || strings.HasPrefix(name, "NATS_")
	})
	if mode&Triage != 0 {
		env[rt.EnvTriage] = "1"
	}
	if _, lazy := env["LD_BIND_LAZY"]; !lazy {
		env["LD_BIND_NOW"] = "1" // resolve symbols once, before any fork
	}
	if preload := env["AFL_PRELOAD"]; preload != "" {
		env["LD_PRELOAD"] = join(preload, env["LD_PRELOAD"])
	}
	if len(s.LibraryPath) > 0 {
		env["LD_LIBRARY_PATH"] = join(join(s.LibraryPath...), env["LD_LIBRARY_PATH"])
	}
	if s.SeeksLeaks(mode, t) {
		mode |= Leaks
	}
	mergeOptions(env, mode, t)

	var pairs []string
	for _, name := range slices.Sorted(maps.Keys(env)) {
		pairs = append(pairs, name+"="+env[name])
	}
	return pairs
}

// ReportTo changes a Triage environment so that reports go to files named
// prefix.PID, where the program can neither lose nor imitate them.
func ReportTo(env []string, prefix string) []string {
	quote := `"`
	if strings.Contains(prefix, quote) {
		quote = "'"
	}
	env = slices.Clone(env)
	for i, pair := range env {
		switch name, _, _ := strings.Cut(pair, "="); {
		case name == rt.EnvTriage:
			env[i] = name + "=" + prefix
		case slices.Contains(sanitizerVariables, name):
			env[i] += ":log_path=" + quote + prefix + quote
		}
	}
	return env
}

func userOptions(env map[string]string) map[string]string {
	user := map[string]string{}
	for _, variable := range sanitizerVariables {
		for _, match := range optionPattern.FindAllStringSubmatch(env[variable], -1) {
			user[match[1]] = match[2]
		}
	}
	return user
}

// mergeOptions puts the user's sanitizer options between the ones that they
// may override and the ones that they may not.
func mergeOptions(env map[string]string, mode Mode, t Traits) {
	user := userOptions(env)
	preferred := slices.DeleteFunc(preferredOptions(mode, t), func(option string) bool {
		name, _, _ := strings.Cut(option, "=")
		_, set := user[name]
		return set
	})
	required := requiredOptions(mode)
	if user["suppressions"] == "" { // they match by name, so they need the symbolizer
		required = append(required, "symbolize=0")
	}
	for _, variable := range sanitizerVariables {
		env[variable] = join(join(preferred...), env[variable], join(required...))
	}
}

func preferredOptions(mode Mode, t Traits) []string {
	options := []string{
		"detect_leaks=0", "allocator_may_return_null=1", "detect_odr_violation=0",
		"verify_asan_link_order=0", "print_legend=0", "print_suppressions=0",
	}
	if mode&Triage == 0 {
		options = append(options, "detect_stack_use_after_return=0", "print_summary=0", "atexit_sleep_ms=0", "fast_unwind_on_fatal=1")
		if t.Persistent { // with the usual 256 MiB, every block of a turn is one that no cache holds
			options = append(options, "quarantine_size_mb=16")
		}
		if mode&Leaks == 0 { // LSan overlooks a block that has no stack
			options = append(options, "malloc_context_size=0")
		}
	}
	if mode&HugeAllocations != 0 {
		options = append(options, "max_allocation_size_mb=2048") // libFuzzer's limit, which most such reports come from
	}
	return options
}

func requiredOptions(mode Mode) []string {
	options := []string{"abort_on_error=1", "halt_on_error=1", "log_path=stderr", "sleep_before_dying=0"}
	handled := "0"
	if mode&Triage != 0 {
		handled = "1"
		options = append(options, "print_stacktrace=1", "print_summary=1", "report_error_type=1", "color=never",
			"stack_trace_format=DEFAULT", "strip_path_prefix=''", "log_exe_name=0", "log_suffix=''")
	}
	for _, signal := range []string{"segv", "sigbus", "abort", "sigfpe", "sigill", "sigtrap"} {
		options = append(options, "handle_"+signal+"="+handled)
	}
	if mode&OwnSegv != 0 {
		options = append(options, "handle_segv=0")
	}
	if mode&Leaks != 0 {
		options = append(options, "detect_leaks=1", "leak_check_at_exit=1")
	}
	if mode&OwnLeakCheck != 0 {
		options = append(options, "leak_check_at_exit=0")
	}
	if mode&HugeAllocations != 0 {
		options = append(options, "allocator_may_return_null=0")
	}
	if mode&UseAfterReturn != 0 {
		options = append(options, "detect_stack_use_after_return=1")
	}
	return options
}

// join joins the parts that are not empty with colons.
func join(parts ...string) string {
	return strings.Join(slices.DeleteFunc(slices.Clone(parts), func(part string) bool { return part == "" }), ":")
}
