// notes [-nu] [-w WIDTH] FILE prints a text. It has a bug that needs two of its options.
#include <ctype.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

static int numbered, upper, width = 80;

int main(int argc, char **argv) {
  for (int option; (option = getopt(argc, argv, "nuw:")) != -1;) {
    switch (option) {
    case 'n': numbered = 1; break;
    case 'u': upper = 1; break;
    case 'w': width = atoi(optarg); break;
    default: return 2;
    }
  }
  FILE *file = optind < argc ? fopen(argv[optind], "r") : NULL;
  if (!file) return 1;
  for (int c, count = 0; (c = getc(file)) != EOF; count++) {
    if (numbered)
      printf("%d:", count % (width - 4));
    putchar(upper ? toupper(c) : c);
  }
}
