// The state of an executable's runtime.
#include "sys.h"

#include <sys/stat.h>

enum {
  MAX_REGIONS = 1024, // parts of the writable mappings at the snapshot
  MAX_SPANS = 4096,   // stretches of written pages
  MAX_MAPPINGS = 256, // mappings that one run makes
  MAX_CLAIMS = 512,   // parts of reserved address space that runs have put to use
  MAX_KEPT = 32,      // mappings that wait for the next run
  CLAIM_PAGES = 256,  // of a claim whose pages are kept
  MAX_FDS = 64,       // descriptors that one run may hold: a word of bits
  STACK_SIZE = 1 << 17,
};

struct range {
  uintptr_t begin, end;
};

// Memory and what it held at the snapshot; a null original stands for zeros.
struct region {
  uintptr_t begin, end;
  const char *original;
  bool anonymous, blank; // blank: large, and without a single page at the snapshot
  bool wiped;            // by MADV_WIPEONFORK
};

// Anonymous memory that a run has mapped, and that stays for later runs which map the same.
struct claim {
  uintptr_t begin, end;
  uint64_t written[CLAIM_PAGES / 64]; // a bit for each page
  bool used;                          // by this run
  bool passing;                       // only its place among the kept mappings stays
};

// The registers that a function keeps, and the floating-point modes.
struct context {
  uint64_t registers[8];
  uint32_t mxcsr;
  uint16_t x87;
};

// What one run has done to its process, apart from writing memory.
struct journal {
  uint64_t opened;    // descriptors that it made
  uint64_t replaced;  // standard descriptors that it closed or replaced
  uint64_t simulated; // descriptors of the input file, whose reads come from shared memory
  uint64_t handlers;  // signals whose action it changed
  uint32_t limits;    // resource limits that it changed
  bool input_on_disk, mask_changed, umask_changed, timer_set, altstack_changed, folder_changed, locked, file_locked;
  bool sigsys_blocked;   // as far as the program can tell
  bool spent;            // the runtime has done something that cannot be undone
  volatile bool in_call; // a system call may have been made and not yet noted
  bool diverged;         // its later mappings are not kept
  unsigned mapping_count, shadowed_count, kept_used;
};

// Everything that must outlive a restore. It has a mapping of its own.
struct lasting {
  char stack[STACK_SIZE];    // the fork server runs on this, and so does a restore
  volatile char selector;    // the kernel diverts system calls while this is 1
  struct context start;      // where every run begins
  int driver, server, child; // process ids; in a child, child is its own
  uint32_t warned;           // the last request whose child was asked to end it
  bool looping;              // this child runs the program's persistent loop
  int helpers[64];           // processes that the program started before the server
  unsigned helper_count;
  uint64_t handled; // signals that had a handler by then
  uint64_t one_shot; // those of them whose handler the kernel removes when it runs

  uintptr_t random_site; // where getrandom last trapped
  bool seeds_random;     // it has done so twice there

  bool snapshot_taken, input_is_stdin;
  uint32_t refusal;
  struct region regions[MAX_REGIONS], spans[MAX_SPANS];
  unsigned region_count, span_count;
  struct range reserved[64]; // large inaccessible mappings, from which allocators carve
  struct claim claims[MAX_CLAIMS], kept[MAX_KEPT];
  unsigned reserved_count, claim_count, kept_count, runs;
  struct range shadowed[MAX_MAPPINGS]; // all that this run has mapped, for ASan's shadow of it
  struct region heap, deep_stack; // growth since the snapshot
  long faults;                    // page faults when spans was last rebuilt
  size_t pages, first_pages, waste;
  int pagemap;
  uint64_t entries[512];
  struct { uint64_t begin, end, categories; } found[128];
  char thread_block[1024];

  struct journal run;
  uint64_t inherited; // descriptors that were open at the snapshot
  int standard[3];    // copies of descriptors 0 to 2
  int folder;         // the working folder, once a run has left it; else 0
  uint64_t positions[MAX_FDS];
  struct range mappings[MAX_MAPPINGS];
  uintptr_t first_break, program_break, kernel_break;
  struct kernel_action actions[64], sigsys_action;
  uint64_t mask;
  long umask;
  stack_t altstack;
  struct stubs { uint8_t *next, *end; } stubs[2]; // near the C library, and near the executable
  struct rlimit limits[RLIM_NLIMITS];
  const uint8_t *first_site, *first_stub; // of the call at which a late server stopped
  const uint8_t *unwritable[61]; // system-call sites that cannot be rewritten
  struct stat input_status;      // of the input file, if its inode matches
};

// Pointers that the runtime cannot do without. Their page is made read-only
// before the first run, as the program's globals lie right before it.
struct sealed {
  struct lasting *lasting; // these two are null unless fgo is the driver
  struct fgo_control *control;
  uint8_t *counters, *guards, *input, *before;
  uint32_t before_size;
  uint32_t *hits;
  uint64_t *ticks;
  struct fgo_comparison *log;
  uintptr_t shadow_offset; // ASan's, or 0
  int poison_file;         // see shadow.c
  uint64_t poison_inode;
} __attribute__((aligned(FGO_PAGE_SIZE)));
CALLED_FROM_ASM struct sealed __fgo;

static inline bool is_restoring(void) { return __fgo.lasting && __fgo.lasting->selector; }
static inline void note_event(uint32_t event) { __atomic_fetch_or(&__fgo.control->events, event, __ATOMIC_RELAXED); }

// A fork server must learn how its children end, even if the program ignores
// SIGCHLD or has a handler that reaps them. Each child gets the action back.
static struct kernel_action child_action;
static void take_sigchld(void) { set_handler(SIGCHLD, SIG_DFL, 0, &child_action); }
static void return_sigchld(void) {
  if (child_action.handler || child_action.flags) SYS(rt_sigaction, SIGCHLD, &child_action, 0, sizeof child_action.mask);
}

// Tells the driver how the run ended.
static void answer(uint32_t status) {
  struct fgo_control *control = __fgo.control;
  control->status = status;
  STORE(control->done, control->taken);
  SYS(futex, &control->done, FUTEX_WAKE, 1);
}

// Waits for a request that nobody has answered, and returns its mode.
static uint32_t await_request(void) {
  struct fgo_control *control = __fgo.control;
  for (uint32_t seen; (seen = LOAD(control->request)) == control->done;) SYS(futex, &control->request, FUTEX_WAIT, seen);
  return control->mode;
}

// Takes the next request in a child that stays. A request for another mode is
// left to the server.
static void take_request(uint32_t mode) {
  if (await_request() != mode) leave(0);
  STORE(__fgo.control->taken, __fgo.control->request);
}

static NORETURN void end_restored_run(uint32_t status);
static void on_fatal_signal(int signal, siginfo_t *info, void *context);
