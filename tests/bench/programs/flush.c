// Preloaded into a coverage build: turns a fatal signal into exit(), which writes the counts.
#include <signal.h>
#include <stdlib.h>

static void leave(int number) { exit(128 + number); }

__attribute__((constructor)) static void install(void) {
  static char stack[1 << 18]; // the program's own may have overflowed
  sigaltstack(&(stack_t){.ss_sp = stack, .ss_size = sizeof stack}, 0);
  struct sigaction action = {.sa_handler = leave, .sa_flags = SA_ONSTACK};
  sigfillset(&action.sa_mask);
  const int fatal[] = {SIGSEGV, SIGBUS, SIGFPE, SIGILL, SIGTRAP, SIGABRT, SIGTERM};
  for (unsigned i = 0; i < sizeof fatal / sizeof *fatal; i++) sigaction(fatal[i], &action, 0);
}
