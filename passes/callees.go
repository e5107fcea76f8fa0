package passes

import (
	"strings"

	"fgo/passes/internal/scan"
)

func hasAnyPrefix(s string, prefixes ...string) bool {
	for _, prefix := range prefixes {
		if strings.HasPrefix(s, prefix) {
			return true
		}
	}
	return false
}

// isToolFunction reports whether a sanitizer or a profiler wrote the function.
func isToolFunction(g *scan.Global) bool {
	return hasAnyPrefix(g.Name, "sancov.module_", "asan.module_", "msan.module_", "tsan.module_",
		"hwasan.module_", "__llvm_gcov_", "__llvm_profile_")
}

// isEmitted reports whether a function's body is the program's and becomes machine code.
func isEmitted(g *scan.Global) bool {
	return g.Linkage != "available_externally" && !isToolFunction(g)
}

// isProgramCode reports whether a callee is neither an intrinsic nor part of a
// sanitizer's runtime. The intrinsics of __builtin_setjmp and __builtin_longjmp
// move control as the functions do, so they count.
func isProgramCode(g *scan.Global) bool {
	if strings.HasPrefix(g.Name, "llvm.") {
		return g.Name == builtinSetjmp || g.Name == builtinLongjmp
	}
	return !isToolFunction(g) && (g.Func != nil || !strings.HasPrefix(g.Name, "__") ||
		!hasAnyPrefix(g.Name, "__sanitizer_", "__asan_", "__ubsan_", "__msan_", "__tsan_", "__hwasan_", "__lsan_"))
}

const (
	builtinSetjmp  = "llvm.eh.sjlj.setjmp"
	builtinLongjmp = "llvm.eh.sjlj.longjmp"
)

// isReport reports whether a callee tells of a failed sanitizer check.
func isReport(g *scan.Global) bool {
	return hasAnyPrefix(g.Name, "__asan_report_", "__ubsan_handle_", "__msan_warning", "llvm.ubsantrap")
}

// makesNoCode reports whether a callee only informs the optimiser or the debugger.
func makesNoCode(g *scan.Global) bool {
	return hasAnyPrefix(g.Name, "llvm.dbg.", "llvm.lifetime.", "llvm.assume", "llvm.experimental.noalias.",
		"llvm.invariant.", "llvm.fake.use", "llvm.pseudoprobe", "llvm.donothing", "llvm.sideeffect")
}

// callee returns the function that in calls directly, or nil.
func (u *unit) callee(in *scan.Inst) *scan.Global {
	if !in.IsCall() || in.Args[0].Kind != scan.GlobalValue {
		return nil
	}
	return u.Source.Globals[in.Args[0].Index]
}

// callAttrs returns the attributes of a call and of its callee.
func (u *unit) callAttrs(in *scan.Inst) scan.Attrs {
	g := u.callee(in)
	switch {
	case g == nil:
		return in.Attrs
	case g.Name == builtinSetjmp:
		return in.Attrs | scan.ReturnsTwice
	}
	return in.Attrs | g.Attrs
}

// isProgramCall reports whether in calls the program's code or a library's.
func (u *unit) isProgramCall(in *scan.Inst) bool {
	if g := u.callee(in); g != nil {
		return isProgramCode(g)
	}
	return in.IsCall() && in.Args[0].Kind != scan.AsmValue
}

// mayNotReturn reports whether a call can exit, jump or throw instead of returning.
func (u *unit) mayNotReturn(in *scan.Inst) bool {
	if !u.isProgramCall(in) {
		return false
	}
	if attrs := u.callAttrs(in); attrs&scan.WillReturn != 0 && attrs&scan.NoUnwind != 0 {
		return false
	}
	g := u.callee(in)
	return g == nil || !isHarmless(g)
}

// isHarmless reports whether g is one of the library's functions that always return.
func isHarmless(g *scan.Global) bool {
	return (g.Func == nil || !isEmitted(g)) && alwaysReturns(g.Name)
}

// alwaysReturns reports whether a function of the C or C++ library returns to
// its caller, short of a crash. None of these calls back into the program.
func alwaysReturns(name string) bool {
	name = strings.TrimPrefix(strings.TrimPrefix(name, "__isoc99_"), "__isoc23_")
	if inner, ok := strings.CutSuffix(name, "_chk"); ok {
		name = strings.TrimPrefix(inner, "__")
	}
	switch strings.TrimSuffix(name, "_unlocked") {
	case "malloc", "calloc", "realloc", "free", "posix_memalign", "aligned_alloc", "strdup", "strndup",
		"memcpy", "memmove", "memset", "mempcpy", "memcmp", "bcmp", "memchr", "memrchr", "memmem",
		"strlen", "strnlen", "strcmp", "strncmp", "strcasecmp", "strncasecmp", "strcoll", "strcpy", "strncpy",
		"stpcpy", "stpncpy", "strcat", "strncat", "strchr", "strrchr", "strstr", "strcasestr", "strspn", "strcspn",
		"strpbrk", "strtok", "strtok_r", "strerror", "atoi", "atol", "atoll", "atof",
		"strtol", "strtoul", "strtoll", "strtoull", "strtod", "strtof", "strtold",
		"printf", "fprintf", "sprintf", "snprintf", "asprintf", "vprintf", "vfprintf", "vsprintf", "vsnprintf",
		"vasprintf", "sscanf", "fscanf", "puts", "fputs", "putc", "fputc", "putchar", "fwrite", "fflush", "perror",
		"getc", "fgetc", "getchar", "ungetc", "fgets", "fread", "feof", "ferror", "fileno", "rewind",
		"fopen", "fopen64", "fdopen", "fclose", "fseek", "fseeko", "fseeko64", "ftell", "ftello", "ftello64",
		"open", "open64", "close", "lseek", "lseek64", "stat", "stat64", "fstat", "fstat64", "getenv", "time",
		"tolower", "toupper", "isalpha", "isdigit", "isalnum", "isspace", "isprint", "isupper", "islower", "isxdigit",
		"abs", "labs", "floor", "ceil", "sqrt", "pow", "fmod", "exp", "log", "sin", "cos", "ldexp", "frexp",
		"gettext", "dgettext", "dcgettext", "ngettext", "dngettext", "dcngettext",
		"__errno_location", "__ctype_b_loc", "__ctype_tolower_loc", "__ctype_toupper_loc",
		"__cxa_atexit", "__cxa_begin_catch", "__cxa_allocate_exception", "__cxa_free_exception",
		"__cxa_guard_release", "__cxa_guard_abort", "__dynamic_cast", "_ZdlPv", "_ZdlPvm", "_ZdaPv", "_ZdaPvm":
		return true
	}
	return false
}
