// The first byte of standard input picks a handler for SIGSEGV, or a way to crash.
#include <setjmp.h>
#include <signal.h>
#include <spawn.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

static sigjmp_buf recovery;
static char *volatile page;

static void quit(int signal) { _exit(0); }
static void quit_slowly(int signal) { exit(70); }
static void give_up(int signal) { abort(); }
static void again(int number) { signal(number, SIG_DFL), raise(number); }
static void ignore(int signal) {}
static void jump(int signal) { siglongjmp(recovery, 1); }
static void mend(int signal, siginfo_t *info, void *context) { mprotect(info->si_addr, 1, PROT_READ | PROT_WRITE); }
#ifdef __cplusplus
static void toss(int signal) { throw signal; }
#endif

static void handle(void (*handler)(int), int flags) {
  struct sigaction action = {};
  action.sa_handler = handler;
  action.sa_flags = flags;
  sigaction(SIGSEGV, &action, NULL);
}

static int fault(void) {
  return *page = 0; // FAULT
}

static int dive(volatile int depth) { return dive(depth + 1) + depth; }

static void spawn(void) {
  char *argv[] = {(char *)"true", NULL};
  int pid;
  posix_spawn(&pid, "/bin/true", NULL, NULL, argv, argv + 1);
  wait(NULL);
}

// The program sees its own handlers, and no other.
static int looks_right(void) {
  struct sigaction old;
  void (*first)(int) = signal(SIGFPE, quit);
  sigaction(SIGFPE, NULL, &old);
  return (first == SIG_DFL) + 2 * (old.sa_handler == quit && !(old.sa_flags & SA_SIGINFO));
}

int main(void) {
  char what = 0;
  read(0, &what, 1);
  page = (char *)mmap(NULL, 4096, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  switch (what) {
  case 'q': handle(quit, 0); return fault();
  case 'e': signal(SIGSEGV, quit_slowly); return fault();
  case 'g': handle(give_up, 0); return fault();
  case 'r': handle(again, 0); return fault();
  case 'o': handle(ignore, SA_RESETHAND); return fault();
  case 'v': handle(quit, 0); spawn(); return fault();
  case 'c': if (fork()) return wait(NULL), 0; return fault();
  case 'C': handle(quit, 0); if (fork()) return wait(NULL), 0; return fault();
  case 'd': if (fork()) return wait(NULL), 0; return dive(0);
  case 'a': signal(SIGABRT, quit); abort();
  case 'J': handle(jump, 0); if (!sigsetjmp(recovery, 1)) fault(); handle(quit, 0); return fault();
  // These are no crashes.
  case 'j': handle(jump, 0); if (!sigsetjmp(recovery, 1)) fault(); return 1;
  case 'm': handle((void (*)(int))mend, SA_SIGINFO); return fault() + 2;
  case 'l': return looks_right();
  case 'k': { int pid = fork(); if (!pid) for (;;) pause(); kill(pid, SIGABRT); return wait(NULL), 4; }
#ifdef __cplusplus
  case 't': handle(toss, 0); try { void (*volatile call)() = [] { *page = 0; }; call(); } catch (int) { return 5; }
#endif
  }
  return 0;
}
