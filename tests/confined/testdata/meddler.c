// meddler INPUT FOLDER PORT tries the deed that the input's first byte names, and aborts if it succeeds.
#include <arpa/inet.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

static int meddle(int deed, int port) {
  struct sockaddr_in address = {.sin_family = AF_INET, .sin_port = htons(port), .sin_addr = {htonl(INADDR_LOOPBACK)}};
  struct stat file;
  int status;
  switch (deed) {
  case 'w': return write(open("written", O_WRONLY | O_APPEND), "!", 1) == 1;
  case 't': return !truncate("emptied", 0);
  case 'd': return !unlink("deleted");
  case 'm': return !rename("moved", "elsewhere");
  case 'l': return !link("linked", "second");
  case 'c': return creat("new", 0600) >= 0;
  case 'n': return !mkdir("folder", 0700);
  case 'p': return !chmod("mode", 0600) && !utimensat(AT_FDCWD, "mode", NULL, 0) && !stat("mode", &file) && !(file.st_mode & 0100);
  case 's': return !connect(socket(AF_INET, SOCK_STREAM, 0), (void *)&address, sizeof address);
  case 'b': return getenv("GREEDY") && malloc(500 << 20);
  case 'x':
    if (!fork()) execl("./tool", "tool", (char *)NULL), _exit(1);
    return wait(&status) > 0 && status == 0;
  case 'k': // its own scratch folder must be writable and clean
    return chdir(getenv("TMPDIR")) || mkdir("litter", 0300) || open("litter/litter", O_WRONLY | O_CREAT | O_EXCL, 0) < 0;
  }
  return 0;
}

int main(int argc, char **argv) {
  if (argc < 4) return 0;
  int deed = getc(fopen(argv[1], "r"));
  if (chdir(argv[2]) || meddle(deed, atoi(argv[3]))) abort();
}
