// The system calls of a restored run: each is harmless, or is noted so that it
// can be undone, or is refused. After a refusal the run goes on as under fork.
#include "input.c"

#include <sys/ioctl.h>
#include <sys/time.h>

// A system call, in the order in which intercept.c pushes the registers.
struct call {
  long argument[6];
  long number; // and then the result
};

static inline long perform(const struct call *c) {
  const long *a = c->argument;
  return __fgo_syscall(a[0], a[1], a[2], a[3], a[4], a[5], c->number);
}

// Gives up on restoring: from here on the process is an ordinary child.
static void escape(long number) {
  struct lasting *l = __fgo.lasting;
  write_input_out();
  l->selector = 0;
  SYS(brk, l->program_break);
  SYS(rt_sigaction, SIGSYS, &l->sigsys_action, 0, sizeof l->mask);
  SYS(close, l->pagemap);
  for (int fd = 0; fd < 3; fd++) SYS(close, l->standard[fd]);
  __fgo.control->escape = number;
  note_event(FGO_EVENT_ESCAPED);
}

static long note_opened(long fd, long number) {
  if (fd >= MAX_FDS) escape(number);
  else if (fd >= 0) __fgo.lasting->run.opened |= 1ULL << fd;
  return fd;
}

// Notes that fd is about to be closed or replaced, if that can be undone.
static bool release_fd(unsigned fd) {
  struct lasting *l = __fgo.lasting;
  if (fd >= MAX_FDS || (fd > 2 && has_fd(l->inherited, fd))) return false;
  if (fd <= 2) l->run.replaced |= 1ULL << fd;
  l->run.opened &= ~(1ULL << fd);
  l->run.simulated &= ~(1ULL << fd);
  return true;
}

static long open_file(const struct call *c, long flags) {
  struct lasting *l = __fgo.lasting;
  if ((flags & O_ACCMODE) != O_RDONLY || (flags & O_TRUNC)) {
    struct stat file;
    bool at = c->number == SYS_openat;
    if (SYS(newfstatat, at ? c->argument[0] : AT_FDCWD, c->argument[at], &file, 0) == 0 && is_stale_input(&file))
      write_input_out();
  }
  long fd = note_opened(perform(c), c->number);
  if (fd >= 0 && opens_stale_input(fd)) {
    l->run.simulated |= 1ULL << fd;
    l->positions[fd] = 0;
  }
  return fd;
}

static bool control_file(struct call *c) {
  long fd = c->argument[0];
  switch (c->argument[1]) {
  case F_DUPFD:
  case F_DUPFD_CLOEXEC:
    if (is_simulated(fd)) write_input_out();
    c->number = note_opened(perform(c), c->number);
    return true;
  case F_GETFD:
  case F_GETFL:
    break;
  default:
    if (!has_fd(__fgo.lasting->run.opened, fd)) return false;
  }
  c->number = perform(c);
  return true;
}

// Handles the calls that read, make or close descriptors. Returns false to refuse.
static bool descriptor_call(struct call *c) {
  struct lasting *l = __fgo.lasting;
  long *a = c->argument, *result = &c->number;
  unsigned fd = a[0];
  switch (c->number) {
  case SYS_read:
    if (!is_simulated(fd)) break;
    l->positions[fd] += *result = read_input((void *)a[1], a[2], l->positions[fd]);
    return true;
  case SYS_pread64:
    if (!is_simulated(fd) || a[3] < 0) break;
    *result = read_input((void *)a[1], a[2], a[3]);
    return true;
  case SYS_lseek:
    if (is_simulated(fd) && seek_input(fd, a[1], a[2], result)) return true;
    break;
  case SYS_write:
    if ((fd != 1 && fd != 2) || has_fd(l->run.replaced, fd) || a[2] < 0) break;
    *result = a[2]; // these go to /dev/null
    return true;
  case SYS_open:
  case SYS_openat:
    *result = open_file(c, a[c->number == SYS_open ? 1 : 2]);
    return true;
  case SYS_close:
    if (!release_fd(fd)) return false;
    break;
  case SYS_dup2:
  case SYS_dup3:
    if (is_simulated(fd) || is_simulated(a[1])) write_input_out();
    if (fd == (unsigned)a[1] || SYS(fcntl, fd, F_GETFD) < 0) break;
    if (!release_fd(a[1])) return false;
    // fall through
  case SYS_dup:
    if (is_simulated(fd)) write_input_out();
    *result = note_opened(perform(c), c->number);
    return true;
  case SYS_fcntl:
    return control_file(c);
  case SYS_ioctl:
    if (a[1] != TCGETS && a[1] != TIOCGWINSZ && a[1] != FIONREAD) return false;
    if (a[1] == FIONREAD) break;
    // fall through
  case SYS_fadvise64:
    *result = perform(c);
    return true;
  }
  if (is_simulated(fd)) write_input_out();
  *result = perform(c);
  return true;
}

static bool owns_pages(uintptr_t begin, size_t size) {
  struct lasting *l = __fgo.lasting;
  for (unsigned i = 0; i < l->run.mapping_count; i++)
    if (l->mappings[i].begin <= begin && begin <= l->mappings[i].end && size <= l->mappings[i].end - begin) return true;
  return false;
}

static void forget_mapping(uintptr_t begin, size_t size) {
  struct lasting *l = __fgo.lasting;
  for (unsigned i = 0; i < l->run.mapping_count; i++)
    if (l->mappings[i].begin == begin && l->mappings[i].end == begin + page_up(size)) {
      l->mappings[i] = l->mappings[--l->run.mapping_count];
      return;
    }
}

static long note_mapped(long at, size_t size) {
  struct lasting *l = __fgo.lasting;
  if (!failed(at)) l->mappings[l->run.mapping_count++] = (struct range){at, at + page_up(size)};
  return at;
}

// The kernel's break only ever rises, so that heap pages are not faulted in
// anew on every run. Memory that the program gives back must read as zeros.
static bool move_break(uintptr_t to, long *result) {
  enum { CLEARED_BY_HAND = 1 << 18 }; // above this, dropping the pages is quicker
  struct lasting *l = __fgo.lasting;
  if (to && to < l->first_break) return false;
  if (to > l->kernel_break) l->kernel_break = SYS(brk, to);
  if (to && to < l->program_break) {
    size_t size = page_up(l->program_break) - page_up(to);
    if (size > CLEARED_BY_HAND) SYS(madvise, page_up(to), size, MADV_DONTNEED);
    else zero_bytes((void *)page_up(to), size);
  }
  if (to && to <= l->kernel_break) l->program_break = to;
  *result = l->program_break;
  return true;
}

// A run may do as it likes with the mappings that it made, and with no others.
static bool memory_call(struct call *c) {
  long *a = c->argument, number = c->number;
  if (number == SYS_brk) return move_break(a[0], &c->number);
  if (__fgo.lasting->run.mapping_count == MAX_MAPPINGS) return false;
  bool fresh = number == SYS_mmap && !(a[3] & MAP_FIXED);
  if (!fresh && !owns_pages(a[0], a[1])) return false;
  if (number == SYS_mmap && (a[3] & MAP_GROWSDOWN)) return false;
  if (number == SYS_mremap && (a[3] & ~MREMAP_MAYMOVE)) return false;
  if (number == SYS_mmap && !(a[3] & MAP_ANONYMOUS) && is_simulated(a[4])) write_input_out();
  c->number = perform(c);
  if (failed(c->number)) return true;
  if (number == SYS_munmap || number == SYS_mremap) forget_mapping(a[0], a[1]);
  if (fresh || number == SYS_mremap) note_mapped(c->number, a[fresh ? 1 : 2]);
  return true;
}

// Signal actions, masks and stacks, the umask and timers: the old value is
// saved at the first change. SIGSYS must stay ours and unblocked.
static bool setting_call(struct call *c) {
  struct lasting *l = __fgo.lasting;
  long *a = c->argument;
  switch (c->number) {
  case SYS_rt_sigaction:
    if (a[0] == SIGSYS) return false;
    if (a[1] && a[0] >= 1 && a[0] <= 64 && !(l->run.handlers & SIGNAL_BIT(a[0])) &&
        SYS(rt_sigaction, a[0], 0, &l->actions[a[0] - 1], sizeof l->mask) == 0)
      l->run.handlers |= SIGNAL_BIT(a[0]);
    break;
  case SYS_rt_sigprocmask:
    if (a[1] && a[0] != SIG_UNBLOCK && (*(uint64_t *)a[1] & SIGNAL_BIT(SIGSYS))) return false;
    l->run.mask_changed |= a[1] != 0;
    break;
  case SYS_sigaltstack:
    l->run.altstack_changed |= a[0] != 0;
    break;
  case SYS_umask:
    l->run.umask_changed = true;
    break;
  case SYS_setitimer:
    if (a[0] != ITIMER_REAL) return false;
    // fall through
  case SYS_alarm:
    l->run.timer_set = true;
    break;
  }
  c->number = perform(c);
  return true;
}

// Carries out a call and leaves its result in c->number, or returns false.
static bool journal_call(struct call *c) {
  long *a = c->argument;
  switch (c->number) {
  case SYS_exit:
  case SYS_exit_group:
    end_restored_run((a[0] & 0xff) << 8);
  case SYS_read: case SYS_pread64: case SYS_readv: case SYS_lseek: case SYS_write: case SYS_pwrite64:
  case SYS_writev: case SYS_open: case SYS_openat: case SYS_close: case SYS_dup: case SYS_dup2:
  case SYS_dup3: case SYS_fcntl: case SYS_ioctl: case SYS_fadvise64: case SYS_getdents64:
  case SYS_ftruncate: case SYS_fsync: case SYS_fdatasync: case SYS_fchmod: case SYS_fstatfs:
    return descriptor_call(c);
  case SYS_brk: case SYS_mmap: case SYS_munmap: case SYS_mremap: case SYS_mprotect: case SYS_madvise:
    return memory_call(c);
  case SYS_rt_sigaction: case SYS_rt_sigprocmask: case SYS_sigaltstack: case SYS_umask:
  case SYS_alarm: case SYS_setitimer:
    return setting_call(c);
  case SYS_stat: case SYS_lstat: case SYS_fstat:
    c->number = correct_size(perform(c), (struct stat *)a[1]);
    return true;
  case SYS_newfstatat:
    c->number = correct_size(perform(c), (struct stat *)a[2]);
    return true;
  case SYS_prlimit64:
    if (a[2]) return false;
    break;
  // What these do to files outlasts a forked run too.
  case SYS_statx: case SYS_unlink: case SYS_unlinkat: case SYS_rename: case SYS_renameat:
  case SYS_renameat2: case SYS_link: case SYS_linkat: case SYS_chmod: case SYS_fchmodat: case SYS_truncate:
    write_input_out();
    break;
  case SYS_mkdir: case SYS_mkdirat: case SYS_rmdir: case SYS_utimensat: case SYS_access: case SYS_faccessat:
  case SYS_readlink: case SYS_readlinkat: case SYS_getcwd: case SYS_statfs: case SYS_getpid: case SYS_getppid:
  case SYS_gettid: case SYS_getuid: case SYS_geteuid: case SYS_getgid: case SYS_getegid: case SYS_getgroups:
  case SYS_getrandom: case SYS_getrlimit: case SYS_getrusage: case SYS_times: case SYS_time:
  case SYS_gettimeofday: case SYS_clock_gettime: case SYS_clock_getres: case SYS_nanosleep:
  case SYS_clock_nanosleep: case SYS_sched_yield: case SYS_sched_getaffinity: case SYS_futex:
  case SYS_uname: case SYS_sysinfo:
    break;
  default:
    return false;
  }
  c->number = perform(c);
  return true;
}

// Undoes the journal. Returns false if a fresh child is needed.
static bool undo_journal(void) {
  struct lasting *l = __fgo.lasting;
  struct journal *run = &l->run;
  uint64_t pending = 0;
  if (run->timer_set) SYS(alarm, 0);
  if (run->mask_changed && (SYS(rt_sigpending, &pending, sizeof pending) || pending)) return false;
  for (uint64_t set = run->handlers; set; set &= set - 1)
    SYS(rt_sigaction, __builtin_ctzll(set) + 1, &l->actions[__builtin_ctzll(set)], 0, sizeof l->mask);
  // A run that ends inside a signal handler leaves that signal blocked.
  if (run->mask_changed || run->handlers) SYS(rt_sigprocmask, SIG_SETMASK, &l->mask, 0, sizeof l->mask);
  if (run->altstack_changed && SYS(sigaltstack, &l->altstack, 0)) return false;
  if (run->umask_changed) SYS(umask, l->umask);
  for (uint64_t set = run->opened; set; set &= set - 1) SYS(close, __builtin_ctzll(set));
  for (int fd = 0; fd < 3; fd++)
    if (has_fd(run->replaced, fd) && SYS(dup2, l->standard[fd], fd) != fd) return false;
  for (unsigned i = 0; i < run->mapping_count; i++)
    if (SYS(munmap, l->mappings[i].begin, l->mappings[i].end - l->mappings[i].begin)) return false;
  l->program_break = l->first_break;
  return true;
}
