// The system calls of a restored run that read, make or close descriptors.
#include "call.h"

#include <sys/ioctl.h>

extern int __asan_report_present(void) __attribute__((weak));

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

// Comes before a call that may change a file, or tell its size.
static void expose_path(long folder, long path) {
  struct stat file;
  if (!__fgo.lasting->run.input_on_disk && SYS(newfstatat, folder, path, &file, AT_EMPTY_PATH) == 0 && is_stale_input(&file))
    write_input_out();
}

// When a file that was truncated is next closed, ext4, XFS and Btrfs send it to the disk, and
// the next run's truncation waits for that. So it is closed once while it is still empty.
static void forestall_flush(long fd, long folder, long path) {
  struct stat file;
  if (__fgo.lasting->run.file_locked || SYS(fstat, fd, &file) || !S_ISREG(file.st_mode)) return; // closing would drop a lock
  long other = SYS(openat, folder, path, O_RDONLY | O_NONBLOCK | O_CLOEXEC);
  if (other >= 0) SYS(close, other);
}

static long open_file(const struct call *c, long flags) {
  struct lasting *l = __fgo.lasting;
  bool at = c->number == SYS_openat;
  long folder = at ? c->argument[0] : AT_FDCWD;
  if ((flags & O_ACCMODE) != O_RDONLY || (flags & O_TRUNC)) expose_path(folder, c->argument[at]);
  long fd = note_opened(perform(c), c->number);
  if (fd >= 0 && (flags & O_TRUNC)) forestall_flush(fd, folder, c->argument[at]);
  if (fd >= 0 && (names_known_input((const char *)c->argument[at]) || opens_stale_input(fd))) {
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
  case F_GETLK:
    break;
  default:
    if (!has_fd(__fgo.lasting->run.opened, fd)) return false;
    __fgo.lasting->run.file_locked |= c->argument[1] == F_SETLK || c->argument[1] == F_SETLKW;
  }
  c->number = perform(c);
  return true;
}

// Reports whether an ioctl leaves no trace in the process. It has no terminal.
static bool is_harmless_request(unsigned fd, unsigned request) {
  enum { OPEN_PEER = 0x5441 }; // TIOCGPTPEER
  if (request == FIONBIO || request == FIOCLEX || request == FIONCLEX || request == FIOASYNC) return has_fd(__fgo.lasting->run.opened, fd);
  return _IOC_DIR(request) == _IOC_READ || (_IOC_TYPE(request) == 'T' && request != TIOCSCTTY && request != OPEN_PEER);
}

// Carries out a call that makes a descriptor or, with a place for them, two.
static bool making_call(struct call *c, const int *pair) {
  long number = c->number;
  c->number = perform(c);
  if (!pair) note_opened(c->number, number);
  else if (c->number == 0 && note_opened(pair[0] > pair[1] ? pair[0] : pair[1], number) < MAX_FDS)
    note_opened(pair[0] > pair[1] ? pair[1] : pair[0], number);
  return true;
}

// Returns false to refuse the call.
static bool descriptor_call(struct call *c) {
  struct lasting *l = __fgo.lasting;
  long *a = c->argument, *result = &c->number;
  unsigned fd = a[0];
  switch (c->number) {
  case SYS_read:
    if (!is_simulated(fd) || is_null((void *)a[1]) || a[2] < 0) break;
    l->positions[fd] += *result = read_input((void *)a[1], a[2], l->positions[fd]);
    return true;
  case SYS_pread64:
    if (!is_simulated(fd) || is_null((void *)a[1]) || a[2] < 0 || a[3] < 0) break;
    *result = read_input((void *)a[1], a[2], a[3]);
    return true;
  case SYS_lseek:
    if (is_simulated(fd) && seek_input(fd, a[1], a[2], result)) return true;
    break;
  case SYS_write:
    if ((fd != 1 && fd != 2) || has_fd(l->run.replaced, fd) || a[2] < 0) break;
    if (fd == 2 && __asan_report_present && __asan_report_present()) end_restored_run(SIGABRT); // only a replay needs the report
    *result = a[2]; // these go to /dev/null
    return true;
  case SYS_open:
  case SYS_openat:
    *result = open_file(c, a[c->number == SYS_open ? 1 : 2]);
    return true;
  case SYS_creat:
    *result = open_file(c, O_WRONLY | O_TRUNC);
    return true;
  case SYS_sendfile: case SYS_tee:
    if (is_simulated(a[1])) write_input_out();
    break;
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
    if (!is_harmless_request(fd, a[1])) return false;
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
