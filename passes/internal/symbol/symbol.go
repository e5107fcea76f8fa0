// Package symbol tells the program's functions from those of LLVM, the
// sanitizers and the profilers, by name. The projection and the passes must
// agree on this, so both ask here.
package symbol

import "strings"

// The intrinsics of __builtin_setjmp and __builtin_longjmp.
const (
	BuiltinSetjmp  = "llvm.eh.sjlj.setjmp"
	BuiltinLongjmp = "llvm.eh.sjlj.longjmp"
)

// HasPrefix reports whether name starts with any of the prefixes.
func HasPrefix(name string, prefixes ...string) bool {
	for _, prefix := range prefixes {
		if strings.HasPrefix(name, prefix) {
			return true
		}
	}
	return false
}

// IsGenerated reports whether a sanitizer or a profiler wrote the function.
func IsGenerated(name string) bool {
	return HasPrefix(name, "sancov.module_", "asan.module_", "msan.module_", "tsan.module_",
		"hwasan.module_", "__llvm_gcov_", "__llvm_profile_")
}

// IsProgramCode reports whether a function is the program's or a library's: it
// is no intrinsic, and no part of a sanitizer's runtime unless the module
// defines it. BuiltinSetjmp and BuiltinLongjmp count, since they transfer
// control as the library's functions do.
func IsProgramCode(name string, defined bool) bool {
	if strings.HasPrefix(name, "llvm.") {
		return name == BuiltinSetjmp || name == BuiltinLongjmp
	}
	return !IsGenerated(name) && (defined || !strings.HasPrefix(name, "__") ||
		!HasPrefix(name, "__sanitizer_", "__asan_", "__ubsan_", "__msan_", "__tsan_", "__hwasan_", "__lsan_"))
}

// IsSanitizerReport reports whether a function is called when a sanitizer's check fails.
func IsSanitizerReport(name string) bool {
	return HasPrefix(name, "__asan_report_", "__ubsan_handle_", "__msan_warning", "llvm.ubsantrap")
}

// IsAnnotation reports whether an intrinsic only informs the optimiser or the
// debugger, and becomes no machine code.
func IsAnnotation(name string) bool {
	return HasPrefix(name, "llvm.dbg.", "llvm.lifetime.", "llvm.assume", "llvm.experimental.noalias.",
		"llvm.invariant.", "llvm.fake.use", "llvm.pseudoprobe", "llvm.donothing", "llvm.sideeffect")
}

// IsTypeID reports whether an intrinsic gives the number by which a catch clause is chosen.
func IsTypeID(name string) bool { return strings.HasPrefix(name, "llvm.eh.typeid.") }
