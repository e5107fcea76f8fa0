// A comment gives the line's comparisons as kind/size/predicate/values/token,
// and after "ran" the operands that its probe must report.
#define _GNU_SOURCE
#include <string.h>

#define APART __attribute__((noinline))

volatile int sink;

APART void integers(const unsigned char *p, const signed char *q, short s, long l, int a, int b) {
  if (p[0] == 200) sink = 1;                // const/1/eq/[200]/ ran 7 200
  if (q[0] == -3) sink = 2;                 // const/1/eq/[253]/ ran 255 253
  if (0x1234 == s) sink = 3;                // const/2/eq/[4660]/ ran 9 4660
  if (l == 0x1122334455667788) sink = 4;    // const/8/eq/[1234605616436508552]/ ran 10 1234605616436508552
  if (a < b) sink = 5;                      // int/4/slt/[]/ ran 11 12
  if (p == (const unsigned char *)q) sink = 6; // none
#pragma nounroll
  for (int i = 0; i < 100; i++) sink = i; // none
}

APART void switches(const char *p) {
  switch (*p) { // switch/1//[97 98 122]/ ran 120 0
  case 'a': sink = 1; break;
  case 'b': sink += 2; break;
  case 'z': sink *= 3; break;
  default: sink ^= 4;
  }
}

APART void memory(const char *p, const char *q, size_t n) {
  if (!memcmp(p, "MAGIC\0!?", 7)) sink = 1; // mem/0//[]/"MAGIC\x00!"
  if (!strcmp("keyword", p)) sink = 2;      // str/0//[]/"keyword"
  if (!strncmp(p, "prefixed", 6)) sink = 3; // strn/0//[]/"prefix"
  if (strstr(p, &"a needle"[2])) sink = 4;  // str/0//[]/"needle"
  if (memmem(p, n, "hay", 3)) sink = 5;     // mem/0//[]/"hay"
  if (!strcasecmp(p, q)) sink = 6;          // str/0//[]/
}

int main(void) {
  integers((const unsigned char *)"\7", (const signed char *)"\377", 9, 10, 11, 12);
  switches("x");
  memory("a long enough text", "other", 18);
}
