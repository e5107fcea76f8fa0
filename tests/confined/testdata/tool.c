// One tool with the option parser that a macro chooses. It aborts for --mode fast, --level 4711 and -x,
// on a file that starts with Z.
#include <argp.h>
#include <getopt.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static int extra, fast, quiet, level;
static const char *path;

static __attribute__((unused)) int take(int key, const char *value) {
  switch (key) {
  case 'x': extra = 1; return 0;
  case 'q': quiet = 1; return 0;
  case 'm': fast = !strcmp(value, "fast"); return 0;
  case 300: level = atoi(value); return 0;
  }
  return 1;
}

#if defined GETOPT
static void parse(int argc, char **argv) {
  static const struct option table[] = {{"mode", 1, 0, 'm'}, {"level", 1, 0, 300}, {"quiet", 0, &quiet, 1}, {0}};
  for (int key; (key = getopt_long(argc, argv, "xm:", table, NULL)) != -1;)
    if (key && take(key, optarg)) exit(2);
  path = argv[optind];
}
#elif defined ARGP
static error_t on_option(int key, char *value, struct argp_state *state) {
  if (key == ARGP_KEY_ARG && !state->arg_num) return path = value, 0;
  return take(key, value) ? ARGP_ERR_UNKNOWN : 0;
}

static void parse(int argc, char **argv) {
  static const struct argp_option table[] = {{"mode", 'm', "M", 0, 0, 0}, {"level", 300, "N", 0, 0, 0}, {0, 'x', 0, 0, 0, 0}, {"quiet", 'q', 0, 0, 0, 0}, {0}};
  argp_parse(&(struct argp){.options = table, .parser = on_option}, argc, argv, 0, NULL, NULL);
}
#else
static void parse(int argc, char **argv) {
  int i = 1;
  if (argc < 2 || strcmp(argv[i++], "check")) exit(2);
  for (; i < argc && argv[i][0] == '-'; i++) {
    if (!strcmp(argv[i] + 1, "-mode") && i + 1 < argc) take('m', argv[++i]);
    else if (!strncmp(argv[i], "--level=", 8)) take(300, argv[i] + 8);
    else if (!strcmp(argv[i], "--quiet")) quiet = 1;
    else if (argv[i][1] == 'x' && !argv[i][2]) extra = 1;
    else exit(2);
  }
  path = argv[i];
}
#endif

int main(int argc, char **argv) {
  parse(argc, argv);
  FILE *file = path ? fopen(path, "r") : stdin;
  if (!file) return 1;
  int first = getc(file);
  for (int c; (c = getc(file)) != EOF;)
    if (!quiet) putchar(c);
  if (fast && level == 4711 && first == 'Z' && extra)
    abort();
}
