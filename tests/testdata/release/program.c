// Three goals: one that is easy, one behind a word, and one that crashes behind a number.
#include <stdint.h>
#include <stdio.h>
#include <string.h>

static volatile int sink;
static int *volatile nowhere;

__attribute__((noinline)) void easy(void) { sink = 1; }
__attribute__((noinline)) void word(void) { sink = 2; }
__attribute__((noinline)) void number(void) { *nowhere = 3; }

int main(int argc, char **argv) {
  char in[16] = {0};
  uint32_t field;
  FILE *file = argc > 1 ? fopen(argv[1], "rb") : stdin;
  if (!file || !fread(in, 1, sizeof in - 1, file)) return 1;
  memcpy(&field, in + 4, sizeof field);
  if (in[0] == 'e') easy();
  if (strcmp(in + 8, "open") == 0) word();
  if (field == 0x5eed1e55) number();
  return 0;
}
