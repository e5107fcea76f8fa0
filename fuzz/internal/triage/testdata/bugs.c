/* The input's first byte picks a bug. Tests find lines by the marks in comments. */
#include <assert.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define APART __attribute__((noinline))

static char input[256];
static volatile int sink;
static int *volatile nowhere;
static void (*volatile nothing)(void);
static char *volatile heap;

static inline __attribute__((always_inline)) void store(int *p) {
  *p = 1; /* store */
}

APART void segv(void) {
  store(nowhere); /* segv */
  sink++;
}

APART void leaf(void) {
  volatile char room[100];
  room[0] = room[99] = 0;
}

APART void pong(int n);
APART void ping(int n) {
  leaf();
  if (n >= 0) pong(n + 1); /* ping */
  sink++;
}

APART void pong(int n) {
  if (n >= 0) ping(n + 1);
  sink--;
}

APART void descend(int depth, void (*bottom)(void)) {
  if (depth > 0) descend(depth - 1, bottom); else bottom();
  sink++;
}

APART void overflow(void) { ping(0); sink++; }
APART void spin(void) { for (;;) sink++; /* spin */ }
APART void *thread(void *work) { ((void (*)(void))work)(); sink++; return NULL; }

APART void in_thread(void (*work)(void)) {
  pthread_t id;
  pthread_create(&id, NULL, thread, (void *)work);
  pthread_join(id, NULL);
}

APART void peek(int index) {
  sink = heap[index]; /* peek */
}

APART void look(int index) {
  peek(index);
  sink = 5; /* after */
}

APART void jump(void) {
  segv(); /* tail */
}

APART void orphan(const char *path) { /* leaves a child that names itself in a file */
  int ready[2];
  if (pipe(ready)) exit(1);
  if (fork() == 0) {
    FILE *file = fopen(path, "w");
    fprintf(file, "%d", getpid());
    fclose(file);
    close(ready[1]);
    pause();
  }
  close(ready[1]);
  sink = (int)read(ready[0], ready, 1);
}

APART void leak(void) {
  for (int i = 0; i < 9; i++) heap = malloc(10); /* leak */
}

APART void straight(int *early, int *late) {
  *(volatile int *)early = 1; /* early */
  sink = 2; /* middle */
  *(volatile int *)late = 3; /* late */
}

APART void smash(void) {
  char small[8], *volatile p = small;
  memset(p, 'A', 64);
}

int main(void) {
  int fine;
  if (read(0, input, sizeof input - 1) < 0) return 1;
  heap = malloc(8);
  switch (input[0]) {
  case 'c': close(2); /* fall through */
  case 's': segv(); /* call */ break;
  case 'd': descend(input[1] - '0', segv); break;
  case 'r': descend(input[1] - '0', overflow); break;
  case 'R': in_thread(overflow); break;
  case 'n': nothing(); /* null */ break;
  case 'a': assert(sink); /* assert */ break;
  case 'f': sink = 7 / sink; /* divide */ break;
  case 't': spin(); break;
  case 'T': in_thread(spin); break;
  case 'i': signal(SIGABRT, SIG_IGN); spin(); break;
  case 'h': look(8); break;
  case 'u': free(heap); peek(0); break;
  case 'z': heap = NULL; look(0); break;
  case 'H': sink = heap[9]; peek(0); break;
  case 'o': sink = 0x7fffffff; sink += input[0]; /* signed */ break;
  case 'l': leak(); break;
  case 'm': heap = malloc((size_t)input[0] << 26); /* huge */ return heap ? 0 : 4;
  case 'e': straight(nowhere, &fine); break;
  case 'E': straight(&fine, nowhere); break;
  case 'b': smash(); break;
  case 'k': sigblock(sigmask(SIGSEGV)); segv(); break;
  case 'x': return 23;
  case 'v': for (int i = 0; i < 20000; i++) fprintf(stderr, "line %d\n", i); break;
  case 'y': if (unlink(input + 1) == 0) segv(); break;
  case 'p': orphan(input + 1); break;
  case 'P': orphan(input + 1); pause(); break;
  case 'j': jump(); break;
  case 'M': if (heap[1]) puts("set"); /* unset */ break;
  case 'g': straight(&fine, &fine); straight(nowhere, &fine); break;
  case 'Z': look(0); heap = NULL; look(0); break;
  }
  free(heap);
  return 0;
}
