// Words that must come in order, and a number in decimal.
#include "input.h"

int main(void) {
  read_input();
  char *verb = strtok((char *)in, " \n"), *noun = strtok(NULL, " \n"), *count = strtok(NULL, " \n");
  if (!verb || strcmp(verb, "transmogrify")) return 0;
  if (!noun || strncmp(noun, "--everything=", 13)) return 1;
  if (!count || atoi(count) != 482913) return 2;
  sink = 1; // GOAL
}
