// Has bugs that no node can find by itself: each needs the input "NAME secret",
// of which the program holds only a hash.
// It sleeps, so that waiting nodes cost little.
#include <stdint.h>
#include <unistd.h>

static int *volatile nowhere;
static volatile int sink;

static void alpha(void) { *nowhere = 1; }
static void bravo(void) { *nowhere = 2; }
static void charlie(void) { *nowhere = 3; }
static void delta(void) { *nowhere = 4; }
static void echo(void) { *nowhere = 5; }
static void final(void) { *nowhere = 6; }
static void harmless(void) { sink++; }

int main(void) {
  unsigned char input[16];
  long size = read(0, input, sizeof input);
  uint64_t hash = 14695981039346656037u; // FNV-1a
  for (long i = 0; i < size; i++) hash = (hash ^ input[i]) * 1099511628211u;
  usleep(2000);
  if (hash == 0xfbcb3dfca4c35255u) alpha();
  if (hash == 0xefb421daff84d0bdu) bravo();
  if (hash == 0xcd23aaec8f325293u) charlie();
  if (hash == 0xd313f3702209d033u) delta();
  if (hash == 0x8cd433f448d25210u) echo();
  if (hash == 0x6fad66ee115e91e1u) final();
  if (hash == 0xa8246690439190d6u) harmless();
  return 0;
}
