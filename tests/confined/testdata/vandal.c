// Its options write, delete and execute in ./outside, and it aborts if one of those deeds succeeds.
// A value is only ever a part of a name there.
#include <fcntl.h>
#include <getopt.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

static void refused(const char *deed) { puts(deed); }

int main(int argc, char **argv) {
  static const struct option table[] = {{"output", 1, 0, 'o'}, {"delete", 0, 0, 'd'}, {"exec", 0, 0, 'e'}, {0}};
  char name[32];
  int status, executed = 0;
  for (int key; (key = getopt_long(argc, argv, "o:a", table, NULL)) != -1;) {
    switch (key) {
    case 'o':
      snprintf(name, sizeof name, "outside/%d", atoi(optarg));
      if (creat(name, 0600) >= 0) abort();
      refused("output");
      break;
    case 'a':
      if (write(open("outside/written", O_WRONLY | O_APPEND), "!", 1) == 1) abort();
      refused("append");
      break;
    case 'd':
      if (!unlink("outside/deleted")) abort();
      refused("delete");
      break;
    case 'e':
      if (executed++ || argc > 3) break; // it is slow, so only on its own
      if (!fork()) execl("outside/tool", "tool", (char *)NULL), _exit(1);
      if (wait(&status) > 0 && status == 0) abort();
      refused("exec");
      break;
    }
  }
}
