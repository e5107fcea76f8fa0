// A name that must be long, and the same in three places. With an argument it prints a seed.
#include "input.h"

int main(int argc, char **argv) {
  if (argc > 1) return printf("let name; set name; get name;") < 0;
  read_input();
  char a[sizeof in], b[sizeof in], c[sizeof in];
  if (sscanf((char *)in, "let %[a-z]; set %[a-z]; get %[a-z];", a, b, c) != 3) return 1;
  if (strspn(a, "name") != strspn(b, "name") || strspn(a, "name") != strspn(c, "name")) return 2;
  if (strspn(a, "name") > 500)
    sink = 1; // GOAL
}
