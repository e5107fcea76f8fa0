// A count that no byte of the input holds, and that takes no new edge as it rises.
#include "input.h"

int main(void) {
  read_input();
  int depth = 0;
  for (size_t i = 0; i < size; i++) depth += (in[i] == '(') - (in[i] == ')');
  if (depth == 57)
    sink = 1; // GOAL
}
