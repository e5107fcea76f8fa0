package crashlog

import (
	"path"
	"regexp"
	"strings"
)

var (
	// runtimeFunction matches names that only a runtime may define.
	runtimeFunction = regexp.MustCompile(`^(?:_+(?:asan|hwasan|msan|lsan|tsan|ubsan|sanitizer|interceptor|interception)(?:_|::)` +
		`|__(?:fgo|afl|libc|GI|pthread|assert|cxa|cxxabiv1|gnu_cxx|gxx|stack_chk|fortify|chk|restore_rt|run_exit)(?:_|::|$)` +
		`|__(?:mem|str|stp|wcs|wmem|rawmem)[a-z]+_(?:sse|ssse|avx|evex|erms|chk)` +
		`|__scrt_|_Unwind_|_IO_|fuzzer::|std::|(?:_start|asan_thread_start|__clone3?|malloc_(?:printerr|consolidate)|sysmalloc|(?:unlink|munmap)_chunk|_int_(?:malloc|free|realloc))$)`)

	// libcFunction matches names that a program may also define itself.
	libcFunction = regexp.MustCompile(`^(?:operator (?:new|delete)\b|_dl_|(?:abort|g?s?raise|gsignal|pthread_kill|_?exit|start_thread|clone3?` +
		`|malloc|calloc|realloc|reallocarray|c?free|posix_memalign|aligned_alloc|memalign|qsort|qsort_r|bsearch|bcmp` +
		`|mem(?:cpy|move|set|cmp|chr|mem)|strn?(?:cpy|cat|cmp|casecmp|len|dup)|strr?chr|strstr|strtol|atoi` +
		`|v?(?:f|s|sn|as)?printf|printf_common|f?puts|fread|fwrite|fgets|MemcmpInterceptorCommon)$)`)

	runtimeFile = regexp.MustCompile(`compiler-rt/|libsanitizer/|/glibc-[^/]*/|\.\./sysdeps/|\./(?:nptl|csu|libio|stdio-common)/` +
		`|/include/(?:[^/]+/)?(?:c\+\+|bits)/|libstdc\+\+-v3/|/libcxx(?:abi)?/(?:src|include)/|/vctools/|/minkernel/crts/|/MSVC/[^/]+/include/` +
		`|(?:^|/)(?:vg_replace_\w+\.c|(?:asan|msan|lsan|tsan|ubsan|sanitizer)_\w+\.(?:cpp|cc|inc|h|cpp\.o)|Fuzzer(?:Loop|Driver|Main|Util\w*)\.cpp)$`)

	// libcFile matches paths of glibc's that a program may also have.
	libcFile = regexp.MustCompile(`(?:^|\./)(?:stdlib|malloc|assert|debug|string|elf|signal)/|^(?:abort|pthread_create)\.c$|^/usr/include/`)

	runtimeModule = regexp.MustCompile(`^(?:lib(?:c|m|dl|rt|pthread|gcc_s|unwind|stdc\+\+|c\+\+|c\+\+abi|[almt]san|ubsan)(?:-[0-9.]+)?\.so` +
		`|libclang_rt\.|ld-linux|ld-musl|ld-[0-9.]+\.so|linux-vdso|vgpreload_|libsystem_|libdyld|dyld$|libc\+\+(?:abi|\.1)\.dylib` +
		`|(?i:(?:kernel32|kernelbase|ntdll|ucrtbased?|msvc[pr]\w+|vcruntime\w+|clang_rt\..+)\.dll$))`)
)

// IsRuntime reports whether the frame lies in the C or C++ library, a
// sanitizer, valgrind or a fuzzer's driver rather than in the program's own
// code. It judges by names and paths alone.
func (f Frame) IsRuntime() bool {
	name := BareName(f.Function)
	f.File, f.Module = strings.ReplaceAll(f.File, `\`, "/"), strings.ReplaceAll(f.Module, `\`, "/")
	switch {
	case runtimeFunction.MatchString(name), runtimeFile.MatchString(f.File):
		return true
	case f.Module != "" && runtimeModule.MatchString(path.Base(f.Module)):
		return true
	case libcFile.MatchString(f.File) && strings.HasPrefix(name, "__"):
		return true
	}
	name, _, _ = strings.Cut(name, "@") // a symbol version
	return (f.Line == 0 || libcFile.MatchString(f.File)) && libcFunction.MatchString(name)
}
