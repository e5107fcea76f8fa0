// The fork server: stops the program where it is, and lets a child go on from
// there for each request.
#include "late.c"

#include <locale.h>
#include <sys/wait.h>
#include <wchar.h>

// Lists the server's children, or the first of them, and returns how many.
static unsigned list_children(int *pids, unsigned capacity) {
  char list[4096];
  unsigned n = 0;
  list[0] = 0;
  read_text("/proc/thread-self/children", list, sizeof list);
  for (const char *at = list; *at && n < capacity; at++) {
    pids[n] = scan_number(&at, 10);
    if (*at != ' ') break; // the list was cut short in this number
    n++;
  }
  return n;
}

static bool is_helper(int pid) {
  struct lasting *l = __fgo.lasting;
  for (unsigned i = 0; i < l->helper_count; i++)
    if (l->helpers[i] == pid) return true;
  return false;
}

// Kills whatever a run left running. The server adopts all of it, since it is
// a subreaper.
static void sweep_children(void) {
  int pids[2 * COUNT(__fgo.lasting->helpers)];
  for (bool found = true; found && SYS(wait4, -1, 0, WNOHANG | __WALL, 0) != -ECHILD;) {
    found = false;
    for (unsigned i = list_children(pids, COUNT(pids)); i-- > 0;) {
      if (is_helper(pids[i]) || SYS(kill, pids[i], SIGKILL)) continue;
      int status = 0;
      SYS(wait4, pids[i], &status, __WALL, 0);
      if (status == SIGKILL && !(__fgo.control->events & FGO_EVENT_SERVED)) note_event(FGO_EVENT_LEFT_RUNNING);
      found = true;
    }
  }
}

// The server must hear the driver, and must run none of the program's handlers.
static uint64_t server_mask(void) {
  return (__fgo.lasting->mask | __fgo.lasting->handled) & ~SIGNAL_BIT(FGO_ABORT_SIGNAL);
}

static void on_abort(int signal) {
  struct lasting *l = __fgo.lasting;
  struct fgo_control *control = __fgo.control;
  if (SYS(getpid) != l->server) { // a child has inherited the handler
    set_handler(signal, SIG_DFL, 0, NULL);
    SYS(kill, SYS(getpid), signal);
  } else if (SYS(getppid) != l->driver || control->abort == FGO_ABORT_ALL) {
    l->helper_count = 0;
    sweep_children();
    SYS(kill, 0, SIGKILL);
  } else if (l->child && control->abort == control->taken && control->taken != control->done) {
    // A restoring child gets one chance to end the run itself.
    bool ask = control->mode == FGO_MODE_RESTORE && !control->refusal && !(control->events & FGO_EVENT_ESCAPED) &&
               l->warned != control->taken;
    l->warned = control->taken;
    SYS(kill, l->child, ask ? SIGSYS : SIGKILL);
  }
}

static NORETURN void run_child(uint32_t mode) {
  struct lasting *l = __fgo.lasting;
  l->child = SYS(getpid);
  l->looping = mode == FGO_MODE_LOOP;
  SYS(prctl, PR_SET_PDEATHSIG, SIGKILL);
  return_sigchld();
  if (server_mask() != l->mask) SYS(rt_sigprocmask, SIG_SETMASK, &l->mask, 0, sizeof l->mask);
  if (mode == FGO_MODE_RESTORE) start_restoring();
  if (mode == FGO_MODE_SCOUT) watch_early_calls(0);
  begin_probes();
  __fgo_resume(&l->start);
}

static NORETURN void serve_requests(void) {
  struct lasting *l = __fgo.lasting;
  struct fgo_control *control = __fgo.control;
  for (;;) {
    uint32_t mode = await_request();
    STORE(control->taken, control->request);
    int status = 0;
    if (mode == FGO_MODE_RESTORE) prepare_restoring();
    if (mode != FGO_MODE_HELLO) {
      int child = fork_plainly();
      if (child == 0) run_child(mode);
      if (child < 0) {
        note_event(FGO_EVENT_NO_FORK);
        status = errno;
      } else {
        l->child = child;
        while (SYS(wait4, child, &status, 0, 0) == -EINTR) continue;
        l->child = 0;
        sweep_children();
      }
    }
    if (LOAD(control->taken) != control->done) answer(status);
  }
}

static bool has_threads(void) {
  struct stat tasks; // a folder's link count is 2 more than its subfolders
  return SYS(stat, "/proc/self/task", &tasks) == 0 && tasks.st_nlink > 3;
}

// Weak, so that the driver can tell whether the program itself imports it.
#pragma weak setlocale

// The C library keeps a locale's files once it has read them. Reading them here
// saves each run that calls setlocale some thirty system calls.
static void preload_locale(void) {
  const char *current = setlocale(LC_ALL, NULL);
  if (!current || current[0] != 'C' || current[1]) return;
  static const int categories[] = {LC_CTYPE, LC_MESSAGES, LC_NUMERIC, LC_TIME, LC_COLLATE, LC_MONETARY, LC_ALL};
  int saved = errno;
  for (size_t i = 0; i < COUNT(categories); i++) setlocale(categories[i], "");
  volatile wint_t loads_converters = btowc(0x80);
  (void)loads_converters;
  setlocale(LC_ALL, "C");
  errno = saved;
}

// Returns at the start of every run.
static void serve(uint32_t features) {
  struct lasting *l = __fgo.lasting;
  __fgo.control->features = features | FGO_FEATURE_OPTIONS | FGO_FEATURE_FUEL | FGO_FEATURE_MARGINS | (has_threads() ? FGO_FEATURE_THREADS : 0) |
                            (_Fork ? FGO_FEATURE_LATE_START : 0); // fork would take the C library's locks
  find_shadow();
  l->server = SYS(getpid);
  l->driver = SYS(getppid);
  l->helper_count = list_children(l->helpers, COUNT(l->helpers));
  SYS(prctl, PR_SET_CHILD_SUBREAPER, 1);
  for (int signal = 1; signal <= 64; signal++)
    if (admit_sigsys(signal)) l->handled |= SIGNAL_BIT(signal);
  take_sigchld();
  set_handler(FGO_ABORT_SIGNAL, on_abort, 0, NULL);
  SYS(rt_sigprocmask, SIG_BLOCK, 0, &l->mask, sizeof l->mask);
  uint64_t mask = server_mask();
  SYS(rt_sigprocmask, SIG_SETMASK, &mask, 0, sizeof mask);
  SYS(prctl, PR_SET_PDEATHSIG, FGO_ABORT_SIGNAL);

  SYS(mprotect, &__fgo, sizeof __fgo, PROT_READ);
  __fgo_suspend(&l->start, own_stack(), serve_requests);
}

// Returns at the start of every run or, if the server is to start late, at once.
static void start_server(uint32_t features) {
  watch_origins();
  if (__fgo.control->sets_locale) preload_locale();
  seed_random();

  // The driver keeps the output up to here, to explain a failed start.
  long null = SYS(open, "/dev/null", O_WRONLY);
  SYS(dup2, null, 1);
  SYS(dup2, null, 2);
  if (null > 2) SYS(close, null);

  if (!__fgo.control->start_call) return serve(features);
  zero_bytes(__fgo.counters, __fgo.guards - __fgo.counters); // the driver wants the counts from here on
  watch_early_calls(features);
}
