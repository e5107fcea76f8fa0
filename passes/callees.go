package passes

import (
	"strings"

	"github.com/llir/llvm/ir"
	"github.com/llir/llvm/ir/enum"
	"github.com/llir/llvm/ir/value"

	"fgo/passes/internal/model"
	"fgo/passes/internal/symbol"
)

// asProgramCode returns v if it is a function of the program or of a library, and else nil.
func asProgramCode(v value.Value) model.Global {
	if g := model.AsFunction(v); g != nil && symbol.IsProgramCode(model.Name(g), model.IsDefined(g)) {
		return g
	}
	return nil
}

// isProgramCall reports whether c calls the program's code or a library's.
func isProgramCall(c *model.Call) bool {
	if c.Function != nil {
		return asProgramCode(c.Function) != nil
	}
	_, isAsm := c.Callee.(*ir.InlineAsm)
	return !isAsm
}

// mayNotReturn reports whether a call can exit, jump or throw instead of returning.
func mayNotReturn(c *model.Call) bool {
	if !isProgramCall(c) || c.Has(enum.FuncAttrWillReturn) && c.Has(enum.FuncAttrNoUnwind) {
		return false
	}
	return c.Function == nil || !isLibraryLeaf(c.Function)
}

// isLibraryLeaf reports whether g is a library function that returns without
// calling the program, and that the module does not replace with its own.
func isLibraryLeaf(g model.Global) bool { return !model.IsDefined(g) && alwaysReturns(model.Name(g)) }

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
