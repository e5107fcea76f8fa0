// libFuzzer's command line. A harness runs files by itself, and leaves fuzzing,
// merging and minimising to fgo.
#include "layout.h"

#include <errno.h>
#include <limits.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

// The fgo beside the fgo-cc that links this.
#ifndef FGO_BESIDE
#define FGO_BESIDE "fgo"
#endif

static bool is_flag(const char *arg) { return arg[0] == '-' && arg[1]; }

static bool is_folder(const char *path) {
  struct stat file;
  return stat(path, &file) == 0 && S_ISDIR(file.st_mode);
}

// Whether the harness parses the arguments after this one itself.
static bool ends_flags(const char *arg) { return strcmp(arg, "-ignore_remaining_args=1") == 0; }

// Returns the value of the last -name=VALUE.
static long flag(char **argv, const char *name, long fallback) {
  for (size_t n = strlen(name); *argv && *++argv && !ends_flags(*argv);)
    if (**argv == '-' && strncmp(*argv + 1, name, n) == 0 && (*argv)[n + 1] == '=') fallback = atol(*argv + n + 2);
  return fallback;
}

// libFuzzer passes over what starts with two dashes. If that was meant to start a
// campaign, fgo's warning is better than a replay that passes.
static bool has_flags(char **argv) {
  static const char *const slips[] = {"--max_total_time=", "--runs=", "--jobs=", "--fork="};
  while (*argv && *++argv) {
    if (is_flag(*argv) && (*argv)[1] != '-') return true;
    for (size_t i = 0; i < sizeof slips / sizeof *slips; i++)
      if (strncmp(*argv, slips[i], strlen(slips[i])) == 0) return true;
  }
  return false;
}

// Whether a command line asks for more than running the inputs that it names.
static bool needs_fgo(char **argv) {
  static const char *const modes[] = {"help", "merge", "set_cover_merge", "minimize_crash", "cleanse_crash"};
  if (!has_flags(argv)) return false;
  for (size_t i = 0; i < sizeof modes / sizeof *modes; i++)
    if (flag(argv, modes[i], 0)) return true;
  int files = 0;
  while (*++argv && !ends_flags(*argv)) {
    if (is_flag(*argv)) continue;
    if (strcmp(*argv, "-") && (is_folder(*argv) || access(*argv, F_OK))) return true;
    files++;
  }
  return !files;
}

// Replaces the process with fgo libfuzzer. A program with a main of its own may have
// made argv up, so fgo is told the arguments with which to start it again.
static __attribute__((noreturn)) void become_fgo(char **argv, bool own_main) {
  static char self[PATH_MAX];
  if (readlink("/proc/self/exe", self, sizeof self - 1) < 0) strncpy(self, argv[0], sizeof self - 1);
  size_t count = 0, size = 0;
  char **words = NULL, *word = NULL;
#define ADD(text) (words = realloc(words, (count + 2) * sizeof *words), words[count++] = (text), words[count] = NULL)
  ADD("fgo"), ADD("libfuzzer");
  FILE *real = own_main ? fopen("/proc/self/cmdline", "re") : NULL;
  if (real) ADD("--own-main");
  for (int i = 0; real && getdelim(&word, &size, 0, real) > 0; i++)
    if (i) ADD("--arg"), ADD(strdup(word));
  ADD("--"), ADD(self);
  while (*++argv) ADD(*argv);
#undef ADD
  fflush(NULL);
  const char *named = getenv("FGO");
  if (named && *named) {
    execvp(named, words);
    fprintf(stderr, "%s: cannot start FGO=%s: %s\n", self, named, strerror(errno));
  } else {
    execvp("fgo", words);
    execv(FGO_BESIDE, words);
    fprintf(stderr, "%s: these flags need fgo, which is neither in PATH nor at %s; install it, or set FGO to its path. "
                    "Without flags, this program runs its inputs once\n", self, FGO_BESIDE);
  }
  _exit(1);
}
