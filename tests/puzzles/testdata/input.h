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
