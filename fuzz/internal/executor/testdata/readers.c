// Reads its input in the way that the first argument names, and exits with a
// checksum of what it saw.
#define _GNU_SOURCE
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/uio.h>
#include <sys/wait.h>
#include <unistd.h>

static unsigned char data[1 << 16];
static long early = -1;

__attribute__((constructor)) static void before_main(int argc, char **argv) {
  if (!strcmp(argv[1], "constructor")) early = read(argc > 2 ? open(argv[2], O_RDONLY) : 0, data, sizeof data);
}

static int sum(const unsigned char *bytes, long n) {
  unsigned total = n;
  for (long i = 0; i < n; i++) total = total * 31 + bytes[i];
  return total % 251;
}

int main(int argc, char **argv) {
  const char *way = argv[1];
  if (early >= 0) return sum(data, early);
  int fd = argc > 2 ? open(argv[2], strcmp(way, "rdwr") ? O_RDONLY : O_RDWR) : 0;
  struct stat file;
  struct statx extended;
  long n = 0;
  if (!strcmp(way, "bytes")) {
    while (read(fd, data + n, 1) == 1) n++;
  } else if (!strcmp(way, "seek")) {
    n = lseek(fd, 0, SEEK_END);
    for (long i = n; i-- > 0;) if (lseek(fd, i, SEEK_SET) != i || read(fd, data + i, 1) != 1) abort();
  } else if (!strcmp(way, "stat")) {
    if (argc > 2 ? stat(argv[2], &file) : fstat(fd, &file)) abort();
    n = pread(fd, data, file.st_size, 0);
  } else if (!strcmp(way, "statx")) {
    if (statx(fd, "", AT_EMPTY_PATH, STATX_SIZE, &extended)) abort();
    n = read(fd, data, extended.stx_size);
  } else if (!strcmp(way, "mmap")) {
    fstat(fd, &file);
    return sum(file.st_size ? mmap(NULL, file.st_size, PROT_READ, MAP_PRIVATE, fd, 0) : data, file.st_size);
  } else {
    n = read(fd, data, 2);
    if (!strcmp(way, "dup")) fd = dup(fd);
    if (!strcmp(way, "unlink") && argc > 2) unlink(argv[2]);
    if (!strcmp(way, "child") && fork()) return wait(&fd), WEXITSTATUS(fd);
    n += readv(fd, &(struct iovec){data + n, sizeof data - n}, 1);
  }
  return sum(data, n);
}
