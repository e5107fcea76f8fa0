package analysis

import (
	"path/filepath"
	"regexp"
	"strings"
	"sync"

	"fgo/internal/summary"
)

// A role says how a function outside the instrumented code may run code inside it.
type role uint8

const (
	foreign       role = iota // unknown code in a shared library: it may call whatever it can get hold of
	linkedIn                  // the same inside the module, where it can also call any function by name
	leaf                      // it calls nothing back
	cxxLibrary                // it may throw, and call what C++ lets a program hook into its library
	cxxStream                 // the same, and it works on a stream's buffer
	callsBack                 // it calls its argument before it returns
	callsLater                // its argument may run at any time from then on
	callsAndExits             // it may call a hook that a variable or a struct holds, and may exit
	callsAtExit               // its argument runs at exit
	exits
	endsThread
	cancelsThread
	jumps
	forksProcess
	loadsLibrary
	findsSymbol
)

// A behaviour is a role and, for a function that takes a callback, the
// signatures that the callback may have.
type behaviour struct {
	role      role
	callbacks []summary.Signature
}

// behaviours lists the functions of the system's libraries that are not leaves.
var behaviours = func() map[string]behaviour {
	table := map[string]behaviour{}
	for _, row := range []struct {
		role             role
		callbacks, names string
	}{
		{callsBack, "ipp", "qsort bsearch lfind lsearch tsearch tfind tdelete"},
		{callsBack, "ippp", "qsort_r"},
		{callsBack, "v", "pthread_once call_once"},
		{callsBack, "vp vpii vpip", "tdestroy twalk twalk_r"},
		{callsBack, "ip ipp", "scandir scandir64 scandirat scandirat64"},
		{callsBack, "ipi pp vp ipp", "glob glob64"},
		{callsBack, "ippi ippip", "ftw ftw64 nftw nftw64"},
		{callsBack, "iplp", "dl_iterate_phdr"},
		{callsBack, "ipp", "fts_read fts_children fts64_read fts64_children fts_open fts64_open"},
		{callsBack, "vp vpp", "obstack_free _obstack_free"},
		{callsAndExits, "v", "error error_at_line"},
		{callsAndExits, "iipp pipp vpp", `argp_parse argp_help argp_state_help argp_error argp_failure argp_usage
			__argp_parse __argp_help __argp_state_help __argp_error __argp_failure __argp_usage`},
		{callsAndExits, "v pl pi ppl vp vpp", `_obstack_begin _obstack_begin_1 _obstack_newchunk
			obstack_printf obstack_vprintf __obstack_printf_chk __obstack_vprintf_chk`},
		{callsLater, "pp", "pthread_create"},
		{callsLater, "ip", "thrd_create clone __clone"},
		{callsLater, "vi", "signal ssignal sigset sigvec bsd_signal sysv_signal __sysv_signal mcheck mcheck_pedantic"},
		{callsLater, "vi vipp", "sigaction __sigaction"},
		{callsLater, "vp", `pthread_key_create tss_create __cxa_thread_atexit __cxa_thread_atexit_impl _pthread_cleanup_push
			timer_create mq_notify getaddrinfo_a aio_read aio_write aio_fsync lio_listio aio_read64 aio_write64 aio_fsync64 lio_listio64`},
		{callsLater, "ippp iplpp vpp", "register_printf_function register_printf_specifier register_printf_type"},
		{callsLater, "vpl vp", "__sanitizer_install_malloc_and_free_hooks __asan_set_error_report_callback"},
		{callsLater, "v vi vii vp", "makecontext"},
		{callsLater, "v", "pthread_atfork __register_atfork __msan_set_death_callback __sanitizer_set_death_callback __asan_set_death_callback"},
		{callsLater, "lppl ippi ip", "fopencookie"},
		{callsAtExit, "v", "atexit at_quick_exit"},
		{callsAtExit, "vp", "__cxa_atexit"},
		{callsAtExit, "vip", "on_exit"},
		{exits, "", "exit quick_exit err errx verr verrx"},
		{jumps, "", "longjmp _longjmp siglongjmp __longjmp_chk setcontext swapcontext"},
		{forksProcess, "", "fork vfork _Fork daemon forkpty"},
		{loadsLibrary, "", "dlopen dlmopen dlclose"},
		{findsSymbol, "", "dlsym dlvsym"},
		// Unwinding a thread runs its clean-ups, in C by a longjmp to each; the last thread's end is an exit.
		{endsThread, "", "pthread_exit thrd_exit __pthread_unwind_next"},
		{cancelsThread, "", "pthread_cancel"},
		// A static program has no shared C library to ask, so the commonest leaves are named.
		{leaf, "", `abort _exit _Exit __assert_fail __stack_chk_fail __errno_location malloc calloc realloc free
			memcpy memmove memset memcmp bcmp memchr strlen strcmp strncmp strchr strrchr strstr strcpy strncpy strdup
			printf fprintf sprintf snprintf vfprintf vsnprintf puts fputs putchar putc fputc fwrite fflush perror
			fopen fclose fread fgets fgetc getc getchar open close read write atoi strtol strtoul
			setjmp _setjmp __sigsetjmp __ctype_b_loc stat fstat lstat stat64 fstat64 lstat64
			__cxa_allocate_exception __cxa_free_exception __cxa_begin_catch __cxa_guard_acquire __cxa_guard_release
			__cxa_guard_abort __cxa_pure_virtual __dynamic_cast __gxx_personality_v0 __gcc_personality_v0`},
	} {
		b := behaviour{row.role, convert(strings.Fields(row.callbacks), func(s string) summary.Signature { return summary.Signature(s) })}
		for name := range strings.FieldsSeq(row.names) {
			table[name] = b
		}
	}
	return table
}()

// The patterns are compiled on first use, because every command loads this package.
var (
	// The runtimes of fgo, the sanitizers and the compiler, and the optional
	// initialiser of a thread-local variable.
	runtimeSymbol = pattern(`^__(fgo|afl|asan|msan|tsan|lsan|ubsan|sanitizer|gcov|atomic|sync|cpu)_|^llvm_gc|^_ZTH|^__[a-z]+[sdtx][ifc][234]?$`)
	cxxSymbol     = pattern(`^_Z(T[hv][n0-9_]+)?(N[KRO]*)?(S[tabsiod]|9__gnu_cxx|10__cxxabiv1)|^_Z(n[wa]|d[la])|^__cxa_|^_Unwind_`)
	cxxStreamCall = pattern(`^_ZNK?S[iod]|stream`)
	cxxThread     = pattern(`^_ZNSt6thread15_M_start_thread`)
	cxxThreadBody = pattern(`6_M_runEv$`)
	// The virtual functions that the C++ library calls: those of stream buffers,
	// and destructors and those of exceptions, facets and shared pointers.
	cxxBufferHook = pattern(`\d(overflow|underflow|uflow|xsputn|xsgetn|pbackfail|showmanyc|sync|seekoff|seekpos|setbuf|imbue)E`)
	cxxOtherHook  = pattern(`D[012]Ev$|\d(what|name|message|equivalent|default_error_condition|do_\w+|_M_dispose|_M_destroy|__on_zero_shared\w*)[EB]`)
	cxxAllocator  = pattern(`^_Z(n[wa]|d[la])`)
	// What the compiler, the C library or a sanitizer calls where no summary shows a call.
	hiddenCallee = pattern(`^(malloc|calloc|realloc|free|memalign|aligned_alloc|posix_memalign|mem(cpy|move|set))$|^__(asan|msan|tsan|lsan|ubsan|sanitizer|cyg_profile)_`)
	cLibrary     = pattern(`^(lib(c|m|mvec|pthread|dl|rt|util|resolv|crypt|atomic|gcc_s|unwind)\.so|ld-|libclang_rt\.)`)
	cxxRuntime   = pattern(`^lib(stdc\+\+|c\+\+|c\+\+abi)\.so`)
)

func pattern(expr string) func(string) bool {
	compiled := sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(expr) })
	return func(s string) bool { return compiled().MatchString(s) }
}

// isForeign reports whether o is outside code other than the C and C++ libraries.
func (o *object) isForeign() bool {
	return o.summary == nil && !cLibrary(filepath.Base(o.path)) && !cxxRuntime(filepath.Base(o.path))
}

// behaviourOf classifies a function that no instrumented code defines.
func (l *linker) behaviourOf(name string) behaviour {
	name = strings.TrimPrefix(name, "__real_")
	if b, ok := behaviours[name]; ok {
		return b
	}
	switch {
	case runtimeSymbol(name):
		return behaviour{role: leaf}
	case cxxThread(name):
		return behaviour{callsLater, []summary.Signature{"vp"}}
	case cxxSymbol(name) && cxxStreamCall(name):
		return behaviour{role: cxxStream}
	case cxxSymbol(name):
		return behaviour{role: cxxLibrary}
	}
	for _, o := range l.objects {
		if o.summary == nil && o.dynamic[name] {
			if cLibrary(filepath.Base(o.path)) {
				return behaviour{role: leaf}
			}
			return behaviour{role: foreign}
		}
	}
	return behaviour{role: linkedIn}
}
