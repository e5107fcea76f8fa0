// Package rt holds the C runtime that fgo-cc links into programs, and the one
// definition of everything that probes, runtime and driver must agree on.
//
// Each block has a counter byte in CounterSection and a guard byte at the same
// offset in GuardSection. Both sections are page-aligned, and under the driver
// the runtime maps shared memory over them, so a probe needs no pointer:
//
//	cmpb  $255, counter(%rip)       the counter stops at 255
//	adcb  $0, counter(%rip)
//	testb $BlockActions, guard(%rip)
//	jne   cold
//
// In a tight loop, a branch skips the addition once the counter is full.
//
// The cold path loads the guard's address into %r11 and calls ActSymbol. A
// comparison's probe tests ActCompare, pushes the length (CompareMem and
// CompareStrN only), the left operand, the right operand and CompareInfo,
// calls CompareSymbol with the same %r11, and pops them. Both entry points keep
// every register but %r11 and the flags, and accept any stack alignment.
// Instrumented functions must not use the red zone.
package rt

// Version is the version of the probe interface and of the shared memory.
const Version = 1

// PageSize is the alignment of the counter and guard sections.
const PageSize = 4096

// Names of the ELF sections and symbols of an instrumented module.
const (
	CounterSection = "__fgo_cnt" // "aw", @nobits
	GuardSection   = "__fgo_grd" // "aw", @nobits
	SummarySection = "__fgo_sum" // "a", @progbits
	// NoteSection is there when fgo-cc linked the module. It holds one note
	// named "fgo" whose descriptor starts with Version as 32 bits.
	NoteSection = ".note.fgo"
	// TraitSection lists NUL-terminated words (the Trait constants) about how the
	// program takes its input. It is absent when there is nothing to say.
	TraitSection = "__fgo_traits"

	// ActSymbol and CompareSymbol are hidden. Objects carry weak definitions
	// that only return, so that any linker driver can link them.
	ActSymbol     = "__fgo_act"
	CompareSymbol = "__fgo_compare"
)

// TraitHarness marks a program whose main is fgo's driver for LLVMFuzzerTestOneInput.
const TraitHarness = "harness"

// TraitFlags marks a harness that knows EnvStandIn, and keeps libFuzzer's limits on memory.
const TraitFlags = "flags"

// libFuzzer's exit statuses, and its default for -rss_limit_mb.
const (
	StatusCrash     = 77
	StatusTimeout   = 70
	StatusOOM       = 71
	DefaultRSSLimit = 2048
)

// The bits of a guard.
const (
	ActCut     = 1 << iota // count down to ending the run
	ActGoal                // a goal is reached: cut nothing from here on
	ActProfile             // count hits exactly and take times
	ActCompare             // log the operands of the block's comparisons
	ActStop                // end the run at once, if it has a countdown
	actCount               // with ActProfile: only take one from Control.Fuel
	ActMargin              // log how near the block's accesses, divisors and shifts came to going wrong
	ActCall                // margins count from here on if the guard has ActMargin too, and else do not

	// BlockActions are the bits that the probe at the head of a block tests.
	BlockActions = ActCut | ActGoal | ActProfile | ActStop | ActCall
)

// ActCount, as a guard, counts the block against Control.Fuel. It needs FeatureFuel.
const ActCount = ActProfile | actCount

// CompareKind says what a comparison's operands are.
type CompareKind uint8

// The kinds of comparison.
const (
	CompareInt    CompareKind = iota // two integers; bits above their size are arbitrary
	CompareConst                     // the same, and the right one is a constant
	CompareSwitch                    // the left one is switched on; the right one is 0
	CompareMem                       // two pointers and a length, as memcmp takes
	CompareStr                       // two C strings, as strcmp and strstr take
	CompareStrN                      // two C strings and a limit, as strncmp takes
	// CompareFrame is no comparison, but a frame that ProfileStacks logs. Site is its depth.
	// Right is its module's first slot, and Left how far below that module's guards it lies.
	CompareFrame

	// A margin's probe tests ActMargin, and pushes two words as a comparison's does.
	MarginRange   // a pointer and the bytes that are accessed there
	MarginCopy    // a buffer and the C string that is copied to it
	MarginAppend  // a C string and the one that is appended to it
	MarginDivisor // the divisor
	MarginShift   // the number of bits
)

// MarginSite is set in the Site of a margin. The runtime logs one as a CompareInt that goes
// wrong once Left is above Right, or for a divisor as a CompareConst that does once they are
// equal. A range has two sites: an even one for its end, and the next for its start.
const MarginSite = MaxSites

// MaxSites is the number of comparisons per block that get a probe.
const MaxSites = 1 << 15

// CompareInfo is the word that a comparison's probe pushes last: the operand
// size in bytes (0 for pointers), the kind, and the site's number in its block.
func CompareInfo(kind CompareKind, size uint8, site int) uint32 {
	return uint32(size) | uint32(kind)<<8 | uint32(site)<<16
}

// Comparison is one logged execution of a comparison.
type Comparison struct {
	Block uint32 // the block's slot
	Size  uint8  // bytes of Left and Right that count
	Kind  CompareKind
	Site  uint16
	// Left and Right are little-endian integers, or the first bytes of the two
	// buffers. A string is padded with zeros after its end.
	Left, Right [32]byte
}

// IsMargin reports whether the entry is a margin's.
func (c *Comparison) IsMargin() bool { return c.Site&MarginSite != 0 }

// Origin returns, for the margin of an access, a number that stands for the call stack under which
// its object was allocated. It is 0 if that is not known, and holds for one fork server.
func (c *Comparison) Origin() uint16 { return uint16(c.Right[8]) | uint16(c.Right[9])<<8 }

// Environment variables that the driver sets for the runtime.
const (
	// EnvShared is the descriptor of the shared memory.
	EnvShared = "__FGO_SHARED_FD"
	// EnvTriage asks for a stack trace on a fatal signal.
	EnvTriage = "__FGO_TRIAGE"
	// EnvStandIn says that a harness's arguments are libFuzzer's, and that fgo acts on them.
	// The harness keeps its limits on memory, and with EnvTriage it runs only standard input.
	EnvStandIn = "__FGO_STAND_IN"
	// EnvSocket has the runtime play a server's client. It names the file with the messages, and
	// users set it too. EnvPort chooses among several sockets: tcp, udp, a number, or as in udp:53.
	EnvSocket = "FGO_SOCKET"
	EnvPort   = "FGO_PORT"
)

// MessageHead precedes each message in an input of several parts.
const MessageHead = "--fgo1 message\n"

// If EnvTriage is an absolute path, a report goes to that with a dot and the process id
// added. These follow for a signal that went to the program's own handler.
const (
	HandledSuffix   = ".handled"
	RecoveredSuffix = ".recovered" // once the program has recovered
	// ClientSuffix names no report. The file's first byte says that the client came,
	// and its second that the runtime ended the run by killing the first process.
	ClientSuffix = ".client"
)
