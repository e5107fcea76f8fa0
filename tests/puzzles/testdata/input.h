// What every puzzle shares: its input, and a way to keep a line from being optimised away.
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static uint8_t in[4096];
static size_t size;
static volatile int sink;

static inline void read_input(void) { size = fread(in, 1, sizeof in - 1, stdin); }
static inline uint32_t be32(const uint8_t *p) { return (uint32_t)p[0] << 24 | p[1] << 16 | p[2] << 8 | p[3]; }

// A hash that no solver inverts.
static inline uint32_t fnv(const uint8_t *p, size_t n) {
  uint32_t h = 2166136261u;
  while (n--) h = (h ^ *p++) * 16777619u, h ^= h >> 15;
  return h;
}

// Comparisons that lead nowhere.
#define DECOY(p) \
  if (fnv(p, 1) == 7) sink++;
#define decoys(p) DECOY(p) DECOY(p + 1) DECOY(p + 2) DECOY(p + 3) DECOY(p + 4) DECOY(p + 5)

static inline void put32(uint32_t n) { printf("%c%c%c%c", n >> 24, n >> 16, n >> 8, n); }
