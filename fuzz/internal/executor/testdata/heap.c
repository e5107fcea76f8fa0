// Uses the heap as the bytes of standard input say. Capital letters are bugs.
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <unistd.h>

static char *volatile block;
static volatile size_t size = 1;
static volatile char global[8];

static long faults(void) {
  struct rusage usage;
  getrusage(RUSAGE_SELF, &usage);
  return usage.ru_minflt;
}

// Fresh memory holds nothing of an earlier run.
static void allocate(size_t n) {
  block = calloc(size = n, 1);
  for (size_t i = 0; i < n; i += n / 7 + 1)
    if (block[i]++) _exit(99);
}

int main(void) {
  char input[16];
  long before = faults(), n = read(0, input, sizeof input);
  allocate(1);
  for (long i = 0; i < n; i++) {
    switch (input[i]) {
    case 's': for (int i = 0; i < 40; i++) allocate(3000); break;
    case 'k': allocate(200000); break;
    case 'l': allocate(700000); break;
    case 'm': allocate(5 << 20); break;
    case 'h': allocate(1 << 30); break;
    case 'q': allocate(100 << 20); break;
    case 'f': free(block); allocate(1); break;
    case 'r': block = realloc(block, size = 300000); break;
    case 'i': if (*(char *)mmap(NULL, n, PROT_READ, MAP_PRIVATE, 0, 0) != input[0]) return 98; break;
    case 'p': if (faults() - before > 2000) return 97; break;
    case 'O': block[size] = 1; break;
    case 'U': free(block); block[size / 2] = 1; free(block); break;
    case 'G': global[size + 7 > 8 ? 8 : size + 7] = 1; break;
    case 'N': *(volatile char *)0 = 1; break;
    case 'W': allocate(3000); block[1 << 16] = 1; break; // into what only other runs have mapped
    }
  }
  return 0;
}
