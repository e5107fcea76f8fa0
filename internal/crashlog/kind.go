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
	Exit                 = "exit"          // a harness ended the process
	UseAfterReturn       = "stack-use-after-return"
	SEGV                 = "SEGV"
	BUS                  = "BUS"
	FPE                  = "FPE"
	ILL                  = "ILL"
	ABRT                 = "ABRT"
	TRAP                 = "TRAP"
)

const (
	allocationTooBig   = "allocation-size-too-big"
	allocMismatch      = "alloc-dealloc-mismatch"
	paramOverlap       = "param-overlap"
	nullPointerUse     = "null-pointer-use"
	divideByZero       = "integer-divide-by-zero"
	indexOutOfBounds   = "out-of-bounds-index"
	unknownCrash       = "unknown-crash"
	signedOverflow     = "signed-integer-overflow"
	unsignedOverflow   = "unsigned-integer-overflow"
	implicitConversion = "implicit-conversion"
	pointerOverflow    = "pointer-overflow"
	nullArgument       = "invalid-null-argument"
	misaligned         = "misaligned-pointer-use"
	objectSize         = "insufficient-object-size"
	shiftExponent      = "invalid-shift-exponent"
	shiftBase          = "invalid-shift-base"
)

// The kinds that no run has. A warning or an advisory names a family of faults.
const (
	bufferOverflow  = "buffer-overflow"
	integerOverflow = "integer-overflow"
	invalidShift    = "invalid-shift"
)

// badAccesses are AddressSanitizer's kinds of bad read or write.
var badAccesses = []string{
	HeapBufferOverflow, StackBufferOverflow, GlobalBufferOverflow, HeapUseAfterFree,
	"stack-buffer-underflow", "dynamic-stack-buffer-overflow", UseAfterReturn,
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
	{"fuzz target exited", Exit},
	{"tag-mismatch", InvalidAccess},
	// Windows has exceptions in place of signals.
	{"access-violation", SEGV},
	{"in-page-error", BUS},
	{"datatype-misalignment", BUS},
	{"int-divide-by-zero", FPE},
	{"flt-divide-by-zero", FPE},
	{"int-overflow", FPE},
	{"illegal-instruction", ILL},
	{"breakpoint on ", TRAP},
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
	{"unsigned integer overflow", unsignedOverflow},
	{"signed integer overflow", signedOverflow},
	{"negation of", signedOverflow},
	{"by -1 cannot be represented", signedOverflow},
	{"division by zero", divideByZero},
	{"shift exponent", shiftExponent},
	{"left shift of", shiftBase},
	{"out of bounds for type", indexOutOfBounds},
	{"applying non-zero offset", pointerOverflow},
	{"applying zero offset", pointerOverflow},
	{"overflowed to", pointerOverflow},
	{"null pointer passed as argument", nullArgument},
	{"null pointer returned", "invalid-null-return"},
	{"null pointer of type", nullPointerUse},
	{"misaligned address", misaligned},
	{"insufficient space", objectSize},
	{"outside the range of representable", "float-cast-overflow"},
	{"not a valid value for type", "invalid-value-load"},
	{"implicit conversion", implicitConversion},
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
	case slices.Contains(badAccesses, kind), slices.Contains(otherAddressKinds, kind), kind == bufferOverflow:
		return []string{"address"}
	case isUndefined(kind), kind == integerOverflow, kind == invalidShift:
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
	if kind == unsignedOverflow || kind == implicitConversion {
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

// caughtFirst gives, for the faults of an access or a division, the checks of
// UndefinedBehaviorSanitizer that stop the program just before them.
var caughtFirst = map[string][]string{
	SEGV:                 {pointerOverflow, nullArgument, misaligned, indexOutOfBounds},
	BUS:                  {pointerOverflow, misaligned},
	nullPointerUse:       {pointerOverflow, nullArgument},
	FPE:                  {signedOverflow}, // the least number divided by -1
	HeapBufferOverflow:   {indexOutOfBounds, objectSize},
	StackBufferOverflow:  {indexOutOfBounds, objectSize},
	GlobalBufferOverflow: {indexOutOfBounds, objectSize},
}

// IsDeliberate reports whether a program may have asked for a crash of this
// kind, as it does by calling abort.
func IsDeliberate(kind string) bool {
	return slices.Contains([]string{"", ABRT, Assertion, ILL, TRAP, DeadlySignal, Exit}, kind)
}

// NeedsChecks reports whether only code that was compiled with a sanitizer can
// show r's bug. The sanitizer's runtime finds the rest by itself: leaks, bad
// calls of free, and bad accesses within the C library.
func (r *Report) NeedsChecks() bool {
	stack := r.Primary()
	if slices.Contains(badAccesses, r.Kind) || r.Kind == Uninitialized || r.Kind == DataRace {
		return len(stack) > 0 && !stack[0].IsRuntime()
	}
	return isUndefined(r.Kind)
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
	if among(caughtFirst[r.Kind]...) {
		return true
	}
	badAccess := among(badAccesses...) || among(SEGV, BUS, InvalidAccess, nullPointerUse) || among(caughtFirst[SEGV]...) || among(objectSize)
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
	case pointerOverflow: // compilers differ on whether the sum or the access is at fault
		return observed == nullPointerUse && strings.Contains(r.Message, "null pointer")
	case bufferOverflow:
		return strings.Contains(observed, "-buffer-") ||
			among(SEGV, BUS, unknownCrash, indexOutOfBounds, objectSize, MemoryCorruption, "container-overflow", "negative-size-param")
	case integerOverflow: // an advisory names the cause, and a sanitizer sees what follows
		return among(signedOverflow, unsignedOverflow, implicitConversion) || r.Tool == ToolAdvisory && (badAccess || observed == FPE)
	case invalidShift:
		return among(shiftExponent, shiftBase)
	}
	// AddressSanitizer gives up on naming an access that straddles the end of a buffer.
	return observed == unknownCrash && strings.Contains(r.Kind, "-buffer-")
}
