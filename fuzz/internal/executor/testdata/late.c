// Starts up at length, does what the letters of its first argument say, and only then
// reads its input: the file that follows, or standard input.
#include <dlfcn.h>
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

static volatile unsigned sum;

int main(int argc, char **argv) {
  const char *does = argv[1];
  unsigned char input[16] = {0}, byte = 0;
  char *volatile table = malloc(4 << 20), *shared = NULL;
  double kept = argc * 1.5;
  int file = -1, pid = 0;
  sigset_t set;
  struct stat status = {0};
  for (int i = strchr(does, 'q') ? 99990 : 0; i < 100000; i++) table[i] = sum += i;
  if (strchr(does, 'c')) fclose(fopen(argv[0], "rb")), puts("ready");
  if (strchr(does, 'l') && !dlopen("libresolv.so.2", RTLD_NOW)) abort();
  if (strchr(does, 'm')) sigemptyset(&set), sigaddset(&set, SIGUSR1), sigprocmask(SIG_BLOCK, &set, NULL);
  if (strchr(does, 'f')) file = open(argv[0], O_RDONLY);
  if (strchr(does, 'p')) pid = getpid();
  if (strchr(does, 's')) shared = mmap(NULL, 1, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
  if (strchr(does, 'z')) argc > 2 ? stat(argv[2], &status) : fstat(0, &status);
  if (strchr(does, 'g')) {
    getuid();
    if (argc)
      sum = 0; // GOAL
  }
  int fd = argc > 2 ? open(argv[2], O_RDONLY) : 0, size = 0;
  while (read(fd, input + size, 1) == 1) size++;

  if (file >= 0 && (read(file, &byte, 1) != 1 || byte != 0x7f || close(file))) abort();
  if (strchr(does, 'l') && !dlopen("libm.so.6", RTLD_NOW)) abort();
  sigprocmask(SIG_BLOCK, NULL, &set);
  if (sigismember(&set, SIGUSR1) != !!strchr(does, 'm') || kept != argc * 1.5 || table[99999]++ == 77) abort();
  if ((pid && pid != getpid()) || (shared && shared[0]++) || (strchr(does, 'z') && status.st_size != size)) abort();
  free(table);
  if (input[0] == '!') *(volatile int *)0 = 1;
  return input[0] + size;
}
