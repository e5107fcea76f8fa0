// Aborts on any trace of an earlier run, and then leaves the traces that the
// bytes of its input name.
#define _GNU_SOURCE
#include <dirent.h>
#include <fcntl.h>
#include <fenv.h>
#include <locale.h>
#include <poll.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/file.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/time.h>
#include <sys/wait.h>
#include <unistd.h>

#ifndef FIXED
#define FIXED ((void *)0x7e0000000000)
#endif
#define CHECK(ok) do { if (!(ok)) abort(); } while (0)

static volatile int global = 7, exited;
static volatile char large[8 << 20];
static __thread volatile int local;
static char start_folder[4096];
static mode_t start_umask;
static void *start_break;
static int start_fd;
static volatile char *wiped;
static stack_t start_stack;
static volatile sig_atomic_t handled;

static void on_signal(int signal) { handled = signal; }
static void on_exit_(void) { CHECK(exited++ == 0); }
static void *idle(void *p) { pause(); return p; }
static int free_fd(void) { int fd = open("/", O_RDONLY); close(fd); return fd; }
static int dive(int depth) { volatile char pad[4096]; pad[0] = depth; return depth ? dive(depth - 1) + pad[0] : 0; }

__attribute__((constructor)) static void remember(void) {
  CHECK(getcwd(start_folder, sizeof start_folder));
  umask(start_umask = umask(0));
  void *volatile heap = malloc(1); // the server allocates too, as it loads the locale
  start_break = sbrk(0);
  start_fd = free_fd();
  wiped = mmap(NULL, 4096, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  CHECK(!madvise((void *)wiped, 4096, MADV_WIPEONFORK));
  *wiped = 1;
  sigaction(SIGURG, &(struct sigaction){.sa_handler = on_signal, .sa_flags = SA_RESETHAND}, NULL);
  sigaltstack(NULL, &start_stack);
}

static void check(void) {
  char folder[4096];
  struct sigaction action;
  struct rlimit limit;
  sigset_t blocked;
  struct itimerval timer;
  stack_t stack;
  CHECK(global == 7 && !local && !exited && !handled && sbrk(0) == start_break);
  for (size_t i = 0; i < sizeof large; i += 1 << 20) CHECK(!large[i]);
  CHECK(free_fd() == start_fd && fcntl(0, F_GETFD) == 0 && fcntl(1, F_GETFD) == 0 && fcntl(40, F_GETFD) < 0 && fcntl(200, F_GETFD) < 0);
  CHECK(!getenv("TRACE") && getcwd(folder, sizeof folder) && !strcmp(folder, start_folder));
  CHECK(umask(start_umask) == start_umask && fegetround() == FE_TONEAREST);
  CHECK(!sigaction(SIGUSR1, NULL, &action) && action.sa_handler == SIG_DFL);
  CHECK(!sigprocmask(SIG_BLOCK, NULL, &blocked) && !sigismember(&blocked, SIGUSR2) && !sigismember(&blocked, SIGSYS));
  CHECK(!sigaction(SIGURG, NULL, &action) && action.sa_handler == on_signal && !*wiped);
  CHECK(!getitimer(ITIMER_PROF, &timer) && !timer.it_value.tv_sec);
  CHECK(!sigaltstack(NULL, &stack) && stack.ss_sp == start_stack.ss_sp);
  CHECK(alarm(0) == 0);
  void *page = mmap(FIXED, 4096, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  CHECK(page == FIXED && !munmap(page, 4096));
  CHECK(!getrlimit(RLIMIT_FSIZE, &limit) && limit.rlim_cur != 12345678);
  CHECK(!strcmp(setlocale(LC_ALL, NULL), "C"));
  char *block = calloc(1, 100000);
  for (int i = 0; i < 100000; i++) CHECK(!block[i]);
  memset(block, 1, 100000);
}

static void leave_trace(int what) {
  pthread_t thread;
  sigset_t set;
  struct rlimit limit;
  int fds[2];
  switch (what) {
  case 'g': global++; local++; *wiped = 2; break;
  case 'l': for (size_t i = 0; i < sizeof large; i += 1 << 20) large[i] = 1; break;
  case 'h': for (int i = 0; i < 40; i++) memset(malloc(50000), 2, 50000); break;
  case 'm': mmap(FIXED, 4096, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0); memset(malloc(1 << 20), 3, 1 << 20); break;
  case 'f': fopen("/dev/zero", "r"); opendir("/"); dup2(1, 40); break;
  case 'c': fclose(stdout); close(0); break;
  case 'e': setenv("TRACE", "1", 1); setlocale(LC_ALL, "C.UTF-8"); break;
  case 'u': umask(0123); fesetround(FE_UPWARD); break;
  case 's': signal(SIGUSR1, on_signal); sigemptyset(&set); sigaddset(&set, SIGUSR2); sigprocmask(SIG_BLOCK, &set, NULL); break;
  case 'k': sigaltstack(&(stack_t){.ss_sp = malloc(1 << 16), .ss_size = 1 << 16}, NULL); break;
  case 'a': alarm(1000); break;
  case 'x': if (!exited++) { exited = 0; atexit(on_exit_); exit(5); } break;
  case 'q': _exit(6);
  case 'r': dive(300); break;
  case 'd': CHECK(!chdir("/")); break;
  case 'S': signal(SIGUSR1, on_signal); sigemptyset(&set); sigprocmask(SIG_SETMASK, &set, NULL); raise(SIGUSR1); raise(SIGURG); CHECK(handled); break;
  case 'b': sigfillset(&set); sigprocmask(SIG_BLOCK, &set, NULL); sigprocmask(SIG_BLOCK, NULL, &set); CHECK(sigismember(&set, SIGSYS)); break;
  case 'p': CHECK(!pipe(fds) && !socketpair(AF_UNIX, SOCK_STREAM, 0, fds) && send(fds[0], "", 1, 0) == 1);
            CHECK(poll(&(struct pollfd){fds[1], POLLIN}, 1, 0) == 1 && epoll_create1(0) >= 0); break;
  case 'o': CHECK(!flock(open("/", O_RDONLY), LOCK_SH) && !faccessat(AT_FDCWD, "/", R_OK, AT_EACCESS) && waitpid(1, NULL, WNOHANG) < 0); break;
  case 't': setitimer(ITIMER_PROF, &(struct itimerval){.it_value = {1000}}, NULL); getrlimit(RLIMIT_FSIZE, &limit);
            limit.rlim_cur = 12345678; setrlimit(RLIMIT_FSIZE, &limit); break;
  // These never end.
  case 'w': for (;;) global++;
  case 'W': for (;;) { close(open("/", O_RDONLY)); munmap(mmap(FIXED, 4096, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0), 4096); }
  case 'z': for (;;) sleep(100);
  // These cannot be undone.
  case 'T': pthread_create(&thread, NULL, idle, NULL); break;
  case 'P': if (!fork()) { pause(); } break;
  case 'F': dup2(2, 200); break;
  case 'L': setrlimit(RLIMIT_FSIZE, &(struct rlimit){12345678, 12345678}); break;
  case 'E': CHECK(system("exit 3") == 3 << 8); break;
  }
}

int main(int argc, char **argv) {
  char input[64];
  check();
  FILE *file = argc > 1 ? fopen(argv[1], "rb") : stdin;
  size_t size = fread(input, 1, sizeof input, file);
  for (size_t i = 0; i < size; i++) leave_trace(input[i]);
  return size;
}
