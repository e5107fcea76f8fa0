// libFuzzer's limits on a harness's memory and time, and its exit statuses.
#include "flags.c"
#include "harness.h"

#include <fcntl.h>
#include <signal.h>
#include <sys/time.h>

void __sanitizer_print_stack_trace(void) __attribute__((weak));
int __sanitizer_install_malloc_and_free_hooks(void (*)(const volatile void *, size_t), void (*)(const volatile void *))
    __attribute__((weak));

static volatile bool in_harness;

static struct {
  long rss_mb, malloc_mb, seconds; // none unless above 0
  int crash_status, timeout_status;
  bool alone, timer_set; // alone: no fuzzer has started the process
} limits;

static __attribute__((noreturn)) void end_alone(const char *kind, int status) {
  char line[80];
  in_harness = false;
  (void)!write(2, line, snprintf(line, sizeof line, "==%d== ERROR: libFuzzer: %s\n", getpid(), kind));
  if (__sanitizer_print_stack_trace) __sanitizer_print_stack_trace();
  _exit(status);
}

static void out_of_memory(void) {
  if (limits.alone) end_alone("out-of-memory", FGO_STATUS_OOM);
  in_harness = false;
  __fgo_fail("out-of-memory");
}

// getrusage would count the peak of the process that started this one.
static void check_rss(void) {
  char text[4096];
  int error = errno, fd = open("/proc/self/status", O_RDONLY | O_CLOEXEC);
  ssize_t size = fd < 0 ? 0 : read(fd, text, sizeof text - 1);
  if (fd >= 0) close(fd);
  text[size > 0 ? size : 0] = 0;
  const char *peak = strstr(text, "VmHWM:");
  if (peak && atol(peak + 6) >> 10 >= limits.rss_mb) out_of_memory();
  errno = error;
}

static void on_malloc(const volatile void *block, size_t size) {
  if (block && in_harness && size >> 20 >= (size_t)limits.malloc_mb) out_of_memory();
}
static void on_free(const volatile void *block) { (void)block; }

static void on_signal(int signal) {
  if (signal == SIGALRM) end_alone("timeout", limits.timeout_status);
  if (signal != SIGPROF) end_alone("deadly signal", signal == SIGABRT || signal == SIGILL ? limits.crash_status : 1);
  if (in_harness) check_rss();
}

// A handler of the program's or a sanitizer's stays.
static bool catch_signal(int signal) {
  struct sigaction old = {0}, action = {.sa_handler = on_signal, .sa_flags = SA_RESTART};
  return sigaction(signal, NULL, &old) == 0 && old.sa_handler == SIG_DFL && sigaction(signal, &action, NULL) == 0;
}

static void set_limits(char **argv, bool alone) {
  limits.alone = alone;
  limits.rss_mb = flag(argv, "rss_limit_mb", getenv(FGO_ENV_STAND_IN) ? FGO_DEFAULT_RSS_LIMIT : 0);
  if (!(limits.malloc_mb = flag(argv, "malloc_limit_mb", 0))) limits.malloc_mb = limits.rss_mb;
  if (limits.malloc_mb > 0 && __sanitizer_install_malloc_and_free_hooks) __sanitizer_install_malloc_and_free_hooks(on_malloc, on_free);
  limits.timer_set = limits.rss_mb <= 0 || !catch_signal(SIGPROF);
  if (!alone || !has_flags(argv)) return;
  limits.crash_status = flag(argv, "error_exitcode", FGO_STATUS_CRASH);
  limits.timeout_status = flag(argv, "timeout_exitcode", FGO_STATUS_TIMEOUT);
  if (flag(argv, "timeout", 0) > 0 && catch_signal(SIGALRM)) limits.seconds = flag(argv, "timeout", 0);
  catch_signal(SIGABRT), catch_signal(SIGILL), catch_signal(SIGSEGV), catch_signal(SIGBUS), catch_signal(SIGFPE);
}

// Memory is looked at on a timer, which a fork does not inherit, and after a run
// that was long enough to touch some megabytes.
static uint64_t begin_limits(void) {
  static const struct itimerval often = {{0, 100000}, {0, 100000}};
  if (!limits.timer_set) limits.timer_set = true, setitimer(ITIMER_PROF, &often, NULL);
  if (limits.seconds) alarm(limits.seconds);
  return limits.rss_mb > 0 ? __builtin_ia32_rdtsc() : 0;
}

static void end_limits(uint64_t began) {
  if (limits.seconds) alarm(0);
  if (began && __builtin_ia32_rdtsc() - began > 1 << 21) check_rss();
}
