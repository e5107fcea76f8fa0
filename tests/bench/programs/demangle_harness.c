// Demangles one symbol with libiberty.
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

#include "demangle.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
  char *symbol = strndup((const char *)data, size);
  if (symbol) free(cplus_demangle(symbol, DMGL_PARAMS | DMGL_ANSI | DMGL_VERBOSE));
  free(symbol);
  return 0;
}
