// usage: unruly HABIT FILE
// Indulges in a bad habit on some inputs, and notes each time in habit.log.
// It has one bug, and one function that no input reaches.
#define _GNU_SOURCE
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static char junk[1 << 16];

static void sleepers(void) {
  if (fork() == 0) _exit(sleep(300));
}

static void daemons(void) {
  if (fork() != 0) return;
  setsid();
  if (fork() == 0) sleep(300);
  _exit(0);
}

static void deaf(void) {
  sigset_t all;
  sigfillset(&all);
  for (int number = 1; number < NSIG; number++) signal(number, SIG_IGN);
  sigprocmask(SIG_BLOCK, &all, NULL);
  sleep(300);
}

static void closes(void) {
  for (int fd = 0; fd < 2048; fd++) close(fd);
}

static void floods(void) {
  memset(junk, 0xa5, sizeof junk);
  for (int i = 0; i < 64; i++) write(1 + i % 2, junk, sizeof junk);
  for (int fd = 0; fd < 2048; fd++) write(fd, junk, 4096);
  for (int i = 0; i < 2048 && dup(1) >= 0; i++) {}
}

// The test passes -m, so this ends long before its own bound.
static void eats(void) {
  for (int i = 0; i < 256; i++) {
    volatile char *block = malloc(1 << 20);
    if (!block) return;
    for (int at = 0; at < 1 << 20; at += 4096) block[at] = 1;
  }
}

static void scribbles(int value) {
  FILE *maps = fopen("/proc/self/maps", "r");
  char line[512], mode[5], *from, *to;
  while (maps && fgets(line, sizeof line, maps))
    if (sscanf(line, "%p-%p %4s", &from, &to, mode) == 3 && !strcmp(mode, "rw-s"))
      memset(from, value, to - from < 4 << 20 ? to - from : 4 << 20);
}

// Kills its parent only if that is the fork server, a copy of this program.
static void kills(void) {
  char path[64], own[512] = "", parent[512] = "";
  pid_t pid = getppid();
  snprintf(path, sizeof path, "/proc/%d/exe", pid);
  readlink(path, parent, sizeof parent - 1);
  readlink("/proc/self/exe", own, sizeof own - 1);
  if (own[0] && !strcmp(own, parent)) kill(pid, SIGKILL);
}

static void indulge(const char *habit, const char *file, int value) {
  int log = open("habit.log", O_WRONLY | O_CREAT | O_APPEND, 0666);
  write(log, ".", 1);
  close(log);
  if (!strcmp(habit, "sleepers")) sleepers();
  if (!strcmp(habit, "daemons")) daemons();
  if (!strcmp(habit, "deaf")) deaf();
  if (!strcmp(habit, "stops")) raise(SIGSTOP);
  if (!strcmp(habit, "closes")) closes();
  if (!strcmp(habit, "floods")) floods();
  if (!strcmp(habit, "deletes")) unlink(file);
  if (!strcmp(habit, "eats")) eats();
  if (!strcmp(habit, "scribbles")) scribbles(value);
  if (!strcmp(habit, "kills")) kills();
}

static void bug(void) { *(volatile int *)0 = 1; }

static void never(void) { puts("never"); }

int main(int argc, char **argv) {
  unsigned char input[64] = {0};
  int fd = open(argv[2], O_RDONLY);
  if (fd < 0) abort(); // shows as a second bug
  long size = read(fd, input, sizeof input);
  close(fd);
  unsigned hash = 0;
  for (long i = 0; i < size; i++) hash = hash * 31 + input[i];
  hash *= 2654435761u;
  if (!strcmp((char *)input, "unruly") || (size > 2 && hash >> 23 == 7)) indulge(argv[1], argv[2], hash >> 8);
  else if (input[0] >= 0xc0) bug();
  if (argc > 9) never();
  return 0;
}
