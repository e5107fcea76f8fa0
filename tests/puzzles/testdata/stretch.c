// Two names that are each checked against a buffer, and not together. A third must stay short. With an argument it prints a seed.
#include "input.h"

int main(int argc, char **argv) {
  if (argc > 1) return printf("use space.name; end name.space; tag") < 0;
  static char text[1 << 16], a[sizeof text], b[sizeof text], c[sizeof text], d[sizeof text], tag[sizeof text];
  fread(text, 1, sizeof text - 1, stdin);
  if (sscanf(text, "use %[a-z].%[a-z]; end %[a-z].%[a-z]; %[a-z]", a, b, c, d, tag) != 5 || strcmp(a, d) || strcmp(b, c)) return 1;
  if (strlen(a) > 5900 || strlen(b) > 5900 || strlen(tag) > 50) return 2;
  char *joined = strcat(strcpy(malloc(6000), tag), a);
  sink = *strcat(joined, b); // GOAL
}
