package crashlog

import (
	"slices"
	"strings"
)

// The common kinds. The others are AddressSanitizer's names for its errors and
// UndefinedBehaviorSanitizer's names for its checks.
const (
	HeapBufferOverflow   = "heap-buffer-overflow"
	StackBufferOverflow  = "stack-buffer-overflow"
	GlobalBufferOverflow = "global-buffer-overflow"
	HeapUseAfterFree     = "heap-use-after-free"
	DoubleFree           = "double-free"
	BadFree              = "bad-free"
	InvalidAccess        = "invalid-access"    // a bad read or write that the tool could not class
	MemoryCorruption     = "memory-corruption" // libc found its heap or a stack damaged
	Uninitialized        = "use-of-uninitialized-value"
	DataRace             = "data-race"
	UndefinedBehavior    = "undefined-behavior" // a check that has no finer name here
	StackOverflow        = "stack-overflow"
	Assertion            = "assertion"
	Leak                 = "leak"
	Timeout              = "timeout"
	OutOfMemory          = "out-of-memory"
	DeadlySignal         = "deadly-signal" // libFuzzer does not say which
	SEGV                 = "SEGV"
	BUS                  = "BUS"
	FPE                  = "FPE"
	ILL                  = "ILL"
	ABRT                 = "ABRT"
	TRAP                 = "TRAP"
)

const (
	allocationTooBig = "allocation-size-too-big"
	allocMismatch    = "alloc-dealloc-mismatch"
	paramOverlap     = "param-overlap"
	nullPointerUse   = "null-pointer-use"
	divideByZero     = "integer-divide-by-zero"
	indexOutOfBounds = "out-of-bounds-index"
	unknownCrash     = "unknown-crash"
)

// badAccesses are AddressSanitizer's kinds of bad read or write.
var badAccesses = []string{
	HeapBufferOverflow, StackBufferOverflow, GlobalBufferOverflow, HeapUseAfterFree,
	"stack-buffer-underflow", "dynamic-stack-buffer-overflow", "stack-use-after-return",
	"stack-use-after-scope", "use-after-poison", "container-overflow", "intra-object-overflow",
	"negative-size-param", unknownCrash,
}

// otherAddressKinds are the rest of what only AddressSanitizer finds.
var otherAddressKinds = []string{
	DoubleFree, BadFree, allocMismatch, paramOverlap, allocationTooBig, "new-delete-type-mismatch",
	"calloc-overflow", "initialization-order-fiasco", "invalid-pointer-pair", "odr-violation",
}

// threadKinds are what only ThreadSanitizer finds.
var threadKinds = []string{DataRace, "lock-order-inversion", "thread-leak"}

// phrase gives the kind of a message that contains text.
type phrase struct{ text, kind string }

func kindOf(phrases []phrase, message string) string {
	for _, p := range phrases {
		if strings.Contains(message, p.text) {
			return p.kind
		}
	}
	return ""
}

// sanitizerPhrases covers the headings whose first word is not the kind.
var sanitizerPhrases = []phrase{
	{"double-free", DoubleFree},
	{"attempting free on address", BadFree},
	{"requested allocation size", allocationTooBig},
	{"out of memory", OutOfMemory},
	{"out-of-memory", OutOfMemory},
	{"failed to allocate", OutOfMemory},
	{"rss limit", OutOfMemory},
	{"rss-limit", OutOfMemory},
	{"calloc parameters overflow", "calloc-overflow"},
	{"param-overlap", paramOverlap},
	{"detected memory leaks", Leak},
	{"byte(s) leaked", Leak},
	{"data race", DataRace},
	{"thread leak", "thread-leak"},
	{"deadly signal", DeadlySignal},
	{"fuzz target exited", "exit"},
	{"tag-mismatch", InvalidAccess},
}

func sanitizerKind(message string) string {
	if kind := kindOf(sanitizerPhrases, message); kind != "" {
		return kind
	}
	word, _, _ := strings.Cut(message, " ")
	return strings.TrimRight(word, ":")
}

// undefinedPhrases covers UndefinedBehaviorSanitizer; the first match counts.
var undefinedPhrases = []phrase{
	{"unsigned integer overflow", "unsigned-integer-overflow"},
	{"signed integer overflow", "signed-integer-overflow"},
	{"negation of", "signed-integer-overflow"},
	{"by -1 cannot be represented", "signed-integer-overflow"},
	{"division by zero", divideByZero},
	{"shift exponent", "invalid-shift-exponent"},
	{"left shift of", "invalid-shift-base"},
	{"out of bounds for type", indexOutOfBounds},
	{"applying non-zero offset", "pointer-overflow"},
	{"applying zero offset", "pointer-overflow"},
	{"overflowed to", "pointer-overflow"},
	{"null pointer passed as argument", "invalid-null-argument"},
	{"null pointer returned", "invalid-null-return"},
	{"null pointer of type", nullPointerUse},
	{"misaligned address", "misaligned-pointer-use"},
	{"insufficient space", "insufficient-object-size"},
	{"outside the range of representable", "float-cast-overflow"},
	{"not a valid value for type", "invalid-value-load"},
	{"implicit conversion", "implicit-conversion"},
	{"incorrect function type", "function-type-mismatch"},
	{"does not point to an object of type", "dynamic-type-mismatch"},
	{"unreachable program point", "unreachable-call"},
	{"without returning a value", "missing-return"},
	{"variable length array bound", "non-positive-vla-index"},
}

// SignalKind returns the kind for a signal's name, such as SIGSEGV.
func SignalKind(name string) string { return strings.TrimPrefix(name, "SIG") }

// DetectedBy lists the sanitizers, as -fsanitize= names them, of which a build
// needs one to show this kind. It is empty if any build can show it.
func DetectedBy(kind string) []string {
	switch {
	case kind == divideByZero, kind == nullPointerUse:
		return nil // without a check these end in a signal
	case kind == Leak:
		return []string{"address", "leak"}
	case kind == Uninitialized:
		return []string{"memory"}
	case slices.Contains(threadKinds, kind):
		return []string{"thread"}
	case slices.Contains(badAccesses, kind), slices.Contains(otherAddressKinds, kind):
		return []string{"address"}
	case isUndefined(kind):
		return []string{"undefined"}
	}
	return nil
}

func isUndefined(kind string) bool {
	return kind == UndefinedBehavior || slices.ContainsFunc(undefinedPhrases, func(p phrase) bool { return p.kind == kind })
}

// SanitizerFlag returns the compiler flag that a build needs to show this
// kind, or "" if it needs none.
func SanitizerFlag(kind string) string {
	if kind == "unsigned-integer-overflow" || kind == "implicit-conversion" {
		return "-fsanitize=" + kind // -fsanitize=undefined leaves these two out
	}
	if sanitizers := DetectedBy(kind); sanitizers != nil {
		return "-fsanitize=" + sanitizers[0]
	}
	return ""
}

// synonyms are kinds that differ only in which tool saw the bug first.
var synonyms = [][]string{
	{SEGV, BUS, nullPointerUse},
	{FPE, divideByZero},
	{ABRT, Assertion},
	{ILL, TRAP},
	{OutOfMemory, allocationTooBig},
}

// SameKind reports whether a crash of the observed kind can be the bug in r.
// A tool that sees little matches every finer kind: gdb's SEGV matches a
// heap-buffer-overflow, but AddressSanitizer's SEGV does not, because
// AddressSanitizer would have said so. A report without a kind matches any crash.
func (r *Report) SameKind(observed string) bool {
	among := func(kinds ...string) bool { return slices.Contains(kinds, observed) }
	for _, group := range synonyms {
		if slices.Contains(group, r.Kind) && among(group...) {
			return true
		}
	}
	badAccess := among(badAccesses...) || among(SEGV, BUS, InvalidAccess, nullPointerUse, indexOutOfBounds)
	switch r.Kind {
	case observed:
		return true
	case "":
		return !among(Leak, Timeout, OutOfMemory)
	case InvalidAccess, unknownCrash:
		return badAccess
	case SEGV, BUS:
		return r.Tool != "AddressSanitizer" && (badAccess || observed == StackOverflow)
	case MemoryCorruption:
		return badAccess || among(ABRT, DoubleFree, BadFree)
	case ABRT:
		return r.Tool != "AddressSanitizer" && among(MemoryCorruption, DoubleFree, BadFree)
	case DeadlySignal:
		return among(SEGV, BUS, FPE, ILL, ABRT, TRAP, Assertion, MemoryCorruption)
	case UndefinedBehavior:
		return isUndefined(observed)
	}
	// AddressSanitizer gives up on naming an access that straddles the end of a buffer.
	return observed == unknownCrash && strings.Contains(r.Kind, "-buffer-")
}
