// Statements that an optimiser folds away. MARK is empty, except in the build
// that says which of them an input really runs.
#include <stdio.h>
#include <stdlib.h>

volatile int sink;

__attribute__((noinline)) void note(int n) { sink = n; }

__attribute__((noinline)) int early(int c) {
  if (c == 'a')
    { MARK; return -1; }
  note(1);
  if (c == 'b' ||
      (sink && c == 'c')) {
    // A comment belongs to its branch.
    MARK; goto out;
  }
  note(2);
  if (c == 'd') {
    note(3);
    MARK; return 7;
  }
  note(4);
out:
  note(5);
  MARK; return 0;
}

__attribute__((noinline)) int arms(int c) {
  int result = 0;
  if (c == 'e') {
    MARK; result = 3;
  } else {
    note(6);
  }
  if (c != 'f') {
    note(7);
  } else {
    MARK; result = 4;
  }
  if (c == 'g') {
    MARK; result = 5;
  }
  note(8);
  return result;
}

__attribute__((noinline)) int loop(int c) {
  for (int i = 0; i < sink; i++) {
    if (c == 'h') {
      MARK; continue;
    }
    note(9);
    if (c == 'i') {
      MARK; break;
    }
    note(3);
  }
  switch (c) {
  case 'j':
    MARK; return 1;
  case 'k':
    note(10);
    MARK; break;
  case 'l':
    MARK; break;
  default:
    note(11);
  }
  return 0;
}

int main(void) {
  int c = getchar();
  sink = early(c);
  sink = arms(c);
  sink = 2;
  sink = loop(c);
  return 0;
}
