// The goal needs the one record that leads to it, without the many others of the seed. No branch
// shows how many are left. With an argument it prints that seed, or one without any record.
#include "input.h"

#define KIND(k) \
  if ((record = memchr(in, 128 + (k), size)) && record < in + 3900 && record[119] == *record) sink++, others++;
#define KINDS(k) KIND(k) KIND(k + 1) KIND(k + 2) KIND(k + 3) KIND(k + 4) KIND(k + 5) KIND(k + 6) KIND(k + 7)

int main(int argc, char **argv) {
  if (argc > 1) {
    for (int k = 0; k < 32 && argv[1][0] == '0'; k++) {
      for (int i = 0; i < 120; i++) putchar(128 + k);
      if (k == 15) printf("the record");
    }
    return printf(".") < 0;
  }
  read_input();
  uint8_t others = 0;
  const uint8_t *record;
  KINDS(0) KINDS(8) KINDS(16) KINDS(24)
  record = memchr(in, 't', size);
  if (record && record < in + 4000 && fnv(record, 10) == fnv((const uint8_t *)"the record", 10) && (sink = 3) && fnv(&others, 1) == fnv((const uint8_t *)"", 1))
    sink = 1; // GOAL
}
