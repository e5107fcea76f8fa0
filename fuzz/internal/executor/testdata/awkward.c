// Sets itself up as the letters of its first argument say, before the fork
// server starts. The first byte of standard input then says what a run does.
#define _GNU_SOURCE
#include <errno.h>
#include <fcntl.h>
#include <setjmp.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

extern char guards[] __asm__("__fgo_grd_begin");
static jmp_buf recovery;
static volatile int sink;
static int helper;
static char *reserved;

static void reap(int signal) { while (waitpid(-1, NULL, WNOHANG) > 0) continue; }
static void jump(int signal) { _longjmp(recovery, 1); }
static void quit(int signal) { syscall(SYS_exit_group, 41); }

static void handle(int signal, void (*handler)(int)) {
  struct sigaction action = {.sa_handler = handler};
  sigfillset(&action.sa_mask);
  sigaction(signal, &action, NULL);
}

__attribute__((constructor)) static void set_up(int argc, char **argv) {
  sigset_t all;
  sigfillset(&all);
  if (strchr(argv[1], 'I')) signal(SIGCHLD, SIG_IGN);
  if (strchr(argv[1], 'R')) signal(SIGCHLD, reap);
  if (strchr(argv[1], 'B')) sigprocmask(SIG_BLOCK, &all, NULL);
  if (strchr(argv[1], 'J')) handle(SIGSEGV, jump);
  if (strchr(argv[1], 'H') && !(helper = fork())) for (;;) pause();
  reserved = mmap(NULL, 1 << 24, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
}

static void claim(size_t size) { mmap(reserved, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED, -1, 0); }

// Returns the driver's shared memory.
static char *control_block(void) {
  char line[512], *at;
  unsigned long offset;
  for (FILE *maps = fopen("/proc/self/maps", "r"); fgets(line, sizeof line, maps);)
    if (strstr(line, "memfd:fgo") && sscanf(line, "%p-%*s %*s %lx", &at, &offset) == 2 && !offset) return at;
  abort();
}

int main(void) {
  char in[4096] = {0};
  read(0, in, 1);
  switch (in[0]) {
  case 'c': if (_setjmp(recovery)) return 40; // fall through
  case 'C': *(volatile int *)0 = 1;
  case 'q': handle(SIGSEGV, quit); *(volatile int *)0 = 1;
  case 'h': for (;;) sink++;
  case 'i': return signal(SIGCHLD, SIG_DFL) == SIG_IGN;
  case 'm': { sigset_t set; sigprocmask(SIG_BLOCK, NULL, &set); return sigismember(&set, 62) + sigismember(&set, SIGSEGV); }
  case 'n': return read(0, NULL, 1) < 0 ? errno : 0;
  case 'p': if (!fork()) { setsid(); for (;;) pause(); } return 0;
  case 'l': { // counts the server's children
    int n = 0, pid;
    sprintf(in, "/proc/%d/task/%d/children", getppid(), getppid());
    for (FILE *list = fopen(in, "r"); fscanf(list, "%d", &pid) == 1;) n++;
    return n;
  }
  case 'o': claim(4096); claim(8192); reserved[0] = 1; claim(4096); return reserved[0];
  case 'O': claim(8192); reserved[0] = 1; claim(4096); return reserved[0];
  case 'z': memset(guards, 0, 4096); return 0;
  case 'w': memset(control_block() + 96, 0, 96); return 0;
  case 's': kill(getppid(), SIGSTOP); for (;;) pause();
  case 'u': readlink("/proc/self/fd/0", in, sizeof in - 1); return unlink(in);
  case 'd': read(dup(0), in, 1); return in[0];
  }
  return 23; // GOAL
}
