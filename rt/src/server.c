// The fork server: stops the program where it is, and lets a child go on from
// there for each request.
#include "restore.c"

#include <locale.h>
#include <sys/wait.h>
#include <wchar.h>

// Kills whatever a run left running. The server adopts all of it, since it is
// a subreaper.
static void sweep_children(void) {
  char list[4096];
  while (SYS(wait4, -1, 0, WNOHANG | __WALL, 0) != -ECHILD) {
    list[0] = 0;
    read_text("/proc/thread-self/children", list, sizeof list);
    if (!list[0]) return;
    for (const char *at = list; *at; at++) {
      long pid = scan_number(&at, 10);
      if (*at != ' ') break; // the list was cut short in this number
      SYS(kill, pid, SIGKILL);
      SYS(wait4, pid, 0, __WALL, 0);
    }
  }
}

static void on_abort(int signal) {
  struct lasting *l = __fgo.lasting;
  struct fgo_control *control = __fgo.control;
  if (SYS(getpid) != l->server) { // a child has inherited the handler
    set_handler(signal, SIG_DFL, 0, NULL);
    SYS(kill, SYS(getpid), signal);
  } else if (SYS(getppid) != l->driver || control->abort == FGO_ABORT_ALL) {
    sweep_children();
    SYS(kill, 0, SIGKILL);
  } else if (l->child && control->abort == control->taken && control->taken != control->done) {
    SYS(kill, l->child, SIGKILL);
  }
}

static NORETURN void run_child(uint32_t mode) {
  struct lasting *l = __fgo.lasting;
  l->child = SYS(getpid);
  l->looping = mode == FGO_MODE_LOOP;
  SYS(prctl, PR_SET_PDEATHSIG, SIGKILL);
  if (mode == FGO_MODE_RESTORE) start_restoring();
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
        if (l->sweep) sweep_children();
      }
    }
    if (LOAD(control->taken) != control->done) answer(status);
  }
}

static bool has_threads(void) {
  struct stat tasks; // a folder's link count is 2 more than its subfolders
  return SYS(stat, "/proc/self/task", &tasks) == 0 && tasks.st_nlink > 3;
}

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
  __fgo.control->features = features | (has_threads() ? FGO_FEATURE_THREADS : 0);
  if (__fgo.control->sets_locale) preload_locale();
  l->server = SYS(getpid);
  l->driver = SYS(getppid);
  l->sweep = SYS(wait4, -1, 0, WNOHANG | __WALL, 0) == -ECHILD;
  SYS(prctl, PR_SET_CHILD_SUBREAPER, 1);
  set_handler(FGO_ABORT_SIGNAL, on_abort, 0, NULL);
  SYS(prctl, PR_SET_PDEATHSIG, FGO_ABORT_SIGNAL);

  // The driver keeps the output up to here, to explain a failed start.
  long null = SYS(open, "/dev/null", O_WRONLY);
  SYS(dup2, null, 1);
  SYS(dup2, null, 2);
  if (null > 2) SYS(close, null);

  SYS(mprotect, &__fgo, sizeof __fgo, PROT_READ);
  __fgo_suspend(&l->start, own_stack(), serve_requests);
}
