// get overflows only under show, which needs -v. Tracing needs a variable.
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

__attribute__((noinline)) static int get(const char *bytes, int i) { return bytes[i]; }
__attribute__((noinline)) static int show(const char *bytes) { return get(bytes, (unsigned char)bytes[1]) + 1; }

int main(int count, char **words) {
  int verbose = count > 2 && !strcmp(words[1], "-v");
  char *bytes = calloc(1, 16);
  FILE *file = fopen(words[count - 1], "rb");
  if (!file || !fread(bytes, 1, 16, file)) return 1;
  int sum = get(bytes, 0);
  if (verbose)
    sum += show(bytes);
  if (getenv("CALLER_TRACE"))
    puts("tracing");
  if (bytes[2] * bytes[3] == 32771)
    puts("impossible");
  free(bytes);
  return printf("%d\n", sum) < 0;
}
