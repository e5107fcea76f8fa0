package rt

// Control is the head of the memory that driver and runtime share. The C
// runtime's copy of this struct is generated from it. The program under test
// can scribble on it, so the driver trusts none of it further than it must.
//
// The driver fills in a request and raises Request. The process that runs it
// copies that number to Taken. When the run is over, that process or, if it
// died, the fork server fills in the answer and copies Taken to Done. Request
// and Done are futexes.
type Control struct {
	Version        uint32 // the driver's; these two fields never move
	RuntimeVersion uint32

	Request, Taken, Done uint32
	Abort                uint32 // the request to end when the server gets AbortSignal

	// The request.
	Mode         uint32 // one of the Mode constants
	InputSize    uint32
	Countdown    uint64 // armed blocks until the cut, or NoCut
	MapLimit     uint64 // bytes that a restored run may map before it is cut, or 0
	Profile      uint32 // one of the Profile constants
	CompareLimit uint32 // log entries per block
	Custom       uint32 // one of the Custom constants
	CustomSeed   uint32
	OtherSize    uint32 // of the second parent of a CustomCrossOver

	// The answer.
	Status      uint32 // as wait(2) gives it
	Events      uint32 // the Event bits
	Mapped      uint64 // bytes that a restored run asked mmap for
	Comparisons uint32 // entries in the comparison log
	Escape      uint32 // the system call behind EventEscaped

	// Set before the program starts.
	StartEarly              uint32 // serve before the program's constructors
	SetsLocale              uint32 // the program may call setlocale
	InputDevice, InputInode uint64
	Size                    uint64 // of the shared memory; the next fields are offsets into it
	Counters, Guards        uint64 // a byte per slot
	Hits                    uint64 // 32 bits per slot
	Ticks                   uint64 // 64 bits per slot
	Log                     uint64 // LogSize Comparison entries
	Input, Other            uint64 // MaxInput bytes each
	MaxInput, ModuleCount   uint32

	// Set by the runtime.
	Features uint32 // the Feature bits, valid once the first request is done
	Refusal  uint32 // one of the Refusal constants

	Modules   [MaxModules]Placement
	InputPath [4096]byte
	Stranger  [4096]byte // an instrumented library that Modules does not list

	// A runtime uses the remaining fields only if it reports their Feature bit. New
	// ones go at the end, so that programs which are already built still run.

	// Fuel is how many more blocks with ActCount or ActProfile may run; memory that
	// a restored run maps uses some too. The run ends with
	// EventOutOfFuel when it is used up. 0 sets no limit.
	Fuel int64

	// With FeatureFaults, a run has crashed if Fault or Handling is not 0, however it ended.
	Fault    uint32 // a signal that killed one of its processes
	Handling uint32 // the fatal signals that the program's handlers have not recovered from
	Handled  uint32 // the first of those

	SeeksLeaks uint32 // asks for FeatureLeaks; set before the program starts

	// StartCall is the answer to ModeScout: the number, counted from 1, of the system call
	// at which runs can begin. Set before the program starts, it has the server start there.
	StartCall uint32

	// CutAfterGoal, with FeatureMargins, lets a run be cut though it has passed a goal, but not by ActStop.
	CutAfterGoal uint32

	// With FeatureOptions, and if ArgumentsAt is not 0 when the program starts, runs begin at
	// main. Its argv then has the strings in Arguments, from that index on.
	ArgumentsAt, ArgumentsSize uint32
	ReportsGetopt              uint32 // asks a forked run to put getopt's arguments in the comparison log's place
	GetoptSize                 uint32 // bytes of those
	Arguments                  [ArgumentsSize]byte

	// A run that passes a block with ActGoal and ActMargin, where margins count, copies the
	// first BeforeSize counters to the offset Before. It does so at the first few passes and then
	// ever more rarely, and reports EventBefore. Both are set before the program starts.
	BeforeSize uint32
	Before     uint64
}

// An input's options have at most MaxOptions bytes, and ArgumentsSize once @@ is spelt out.
const MaxOptions, ArgumentsSize = 4096, 32 << 10

// What each string that ReportsGetopt asks for starts with.
const (
	GetoptLetters = 's' // getopt's string
	GetoptLong    = '0' // plus has_arg: a long option's name
)

// Placement tells the runtime which slots an ELF file's blocks have.
type Placement struct {
	Device, Inode uint64
	Base, Size    uint32
}

// Limits of the shared memory.
const (
	MaxModules = 256
	LogSize    = 1 << 16
	// ReservedSlots is the padding at the head of each module's counters and
	// guards. A program that runs off the end of its globals hits it first.
	ReservedSlots = 64
)

// NoCut is the Countdown of a run that must not be cut.
const NoCut = 1 << 62

// AbortSignal makes the fork server end the run that Control.Abort names. If
// the driver is gone, the server kills everything and exits. Programs that use
// real-time signals count up from the lowest, so this is one of the highest.
const AbortSignal = 62

// AbortAll, as Control.Abort, makes the server do the same while the driver lives.
const AbortAll = 1<<32 - 1

// How a request is run.
const (
	ModeHello   = iota // not at all: the answer says that the server is up
	ModeFork           // in a fresh child
	ModeRestore        // in a child that then puts its state back and stays
	ModeLoop           // as one turn of the program's own persistent loop
	ModeScout          // in a fresh child, up to where runs can begin; it needs FeatureLateStart
)

// What a profiling run measures.
const (
	ProfileNone = iota
	ProfileHits
	ProfileTimes  // and hits
	ProfileStacks // the distinct stacks at blocks with ActGoal; older runtimes log none
)

// What a harness does to the input before it runs it.
const (
	CustomNone = iota
	CustomMutate
	CustomCrossOver
)

// What happened in a run.
const (
	EventCut         = 1 << iota // __fgo_noway ended it
	EventGoal                    // a guard with ActGoal fired
	EventRejected                // the harness returned -1
	EventRestored                // it ended without its process ending
	EventEscaped                 // it did something that cannot be undone, and went on as under fork
	EventWrote                   // the runtime wrote the input file, and the program may have changed it
	EventStranger                // Control.Stranger is filled in
	EventNoFork                  // the server could not fork; Status is errno
	EventNoInput                 // the runtime could not write the input file, so the run counts for nothing
	EventOutOfFuel               // it was ended for having used up Control.Fuel
	EventRecovered               // the program's handler recovered from a fatal signal
	EventLeftRunning             // the server killed a process that the run had started
	EventTrapped                 // a system call took the slow way, through a signal
	EventServed                  // the server had dealt with its client, and the runtime ended the run
	EventBefore                  // it copied the counters to Control.Before
)

// What the runtime found at start-up.
const (
	FeatureSharedInput = 1 << iota // the program reads its input from shared memory
	FeatureMutator                 // it defines LLVMFuzzerCustomMutator
	FeatureCrossOver               // it defines LLVMFuzzerCustomCrossOver
	FeatureThreads                 // it had started threads, which a fork would lose
	FeatureFuel                    // it counts blocks against Control.Fuel
	FeatureFaults                  // it fills in Control.Fault, and takes a harness's exit for a crash
	FeatureHandlers                // it sees the signal handlers that the program sets
	FeatureLeaks                   // it looks for leaks at the end of a run
	FeatureLateStart               // it knows ModeScout and Control.StartCall
	FeatureMargins                 // it understands the probes of ActMargin
	FeatureOptions                 // it knows Control.ArgumentsAt
)

// Why ModeRestore runs as ModeFork.
const (
	_               = iota
	RefusalKernel   // no syscall user dispatch
	RefusalProc     // /proc/self/smaps or pagemap cannot be read
	RefusalMappings // too many or too large writable mappings
)
