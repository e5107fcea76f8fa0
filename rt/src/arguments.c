// Under --vary-options, each run gives main arguments of its own, and one run reports
// what the program passes to getopt.
//
// A function is caught by a jump that is written over its first bytes, and that is taken
// out before the function runs. So no link flag is needed, and other runs pay nothing.
#include "attach.c"
#include "harness.h"

struct jump { uint8_t bytes[12]; };
struct catch {
  uint8_t *function;
  struct jump saved;
};

static bool overwrite(uint8_t *code, const struct jump *with) {
  uintptr_t page = (uintptr_t)code & -PAGE, length = (uintptr_t)code + sizeof *with - page;
  if (SYS(mprotect, page, length, PROT_READ | PROT_WRITE | PROT_EXEC)) return false;
  copy_bytes(code, with, sizeof *with);
  SYS(mprotect, page, length, PROT_READ | PROT_EXEC);
  return true;
}

static bool catch_calls(struct catch *c, void *function, void *catcher) {
  if (!function) return false;
  struct jump jump = {{0x48, 0xb8, [10] = 0xff, 0xe0}}; // movabs $catcher, %rax; jmp *%rax
  copy_bytes(jump.bytes + 2, &catcher, sizeof catcher);
  copy_bytes(&c->saved, c->function = function, sizeof c->saved);
  return overwrite(function, &jump);
}

struct long_option { // getopt.h's struct option
  const char *name;
  int has_arg, *flag, value;
};
typedef int getopt_function(int, char **, const char *, const struct long_option *, int *);

static void report_option(char kind, const char *text) {
  char *report = (char *)__fgo.log;
  uint32_t size = __fgo.control->getopt_size, length = text_length(text);
  if ((size_t)size + length + 2 > FGO_LOG_SIZE * sizeof *__fgo.log) return;
  report[size] = kind;
  copy_bytes(report + size + 1, text, length + 1);
  __fgo.control->getopt_size = size + length + 2;
}

static void report_options(const char *letters, const struct long_option *table) {
  if (letters) report_option(FGO_GETOPT_LETTERS, letters);
  for (; table && table->name; table++) report_option(FGO_GETOPT_LONG + (table->has_arg == 2 ? 2 : !!table->has_arg), table->name);
}

// The short functions get two arguments more than they take, which does no harm.
#define CATCHER(name, has_table)                                                                              \
  extern getopt_function real_##name __asm__(#name) __attribute__((weak));                                    \
  static struct catch caught_##name;                                                                          \
  static int on_##name(int argc, char **argv, const char *letters, const struct long_option *table, int *i) { \
    report_options(letters, has_table ? table : NULL);                                                        \
    overwrite(caught_##name.function, &caught_##name.saved);                                                  \
    int result = real_##name(argc, argv, letters, table, i);                                                  \
    catch_calls(&caught_##name, real_##name, on_##name);                                                      \
    return result;                                                                                            \
  }
#define GETOPTS(each)                                                                              \
  each(getopt, 0) each(__posix_getopt, 0) each(getopt_long, 1) each(getopt_long_only, 1) /* libc */ \
  each(rpl_getopt, 0) each(rpl_getopt_long, 1) each(rpl_getopt_long_only, 1)             /* gnulib */
#define CATCH(name, has_table) catch_calls(&caught_##name, real_##name, on_##name);
GETOPTS(CATCHER)

extern int real_main(int, char **, char **) __asm__("main") __attribute__((weak));
static struct catch caught_main;

// Returns the arguments with the run's options among them. The program may write to both.
static char **with_options(int *argc, char **argv, char **into) {
  static char text[FGO_ARGUMENTS_SIZE + 1];
  struct fgo_control *control = __fgo.control;
  uint32_t size = control->arguments_size < FGO_ARGUMENTS_SIZE ? control->arguments_size : FGO_ARGUMENTS_SIZE;
  int n = 0, own = 0;
  copy_bytes(text, control->arguments, size);
  while (own < *argc && (uint32_t)own < control->arguments_at) into[n++] = argv[own++];
  for (uint32_t at = 0, words = 0; at < size && words < FGO_MAX_OPTIONS; words++)
    for (into[n++] = text + at; text[at++];) continue;
  while (own < *argc) into[n++] = argv[own++];
  into[*argc = n] = NULL;
  return into;
}

static int on_main(int argc, char **argv, char **environment) {
  overwrite(caught_main.function, &caught_main.saved);
  char **room = map_fenced((argc + FGO_MAX_OPTIONS + 1) * sizeof *argv);
  if (!room) leave(1);
  __afl_manual_init();
  if (__fgo.control->reports_getopt) {
    GETOPTS(CATCH)
  }
  argv = with_options(&argc, argv, room);
  return real_main(argc, argv, environment);
}

// Reports whether runs begin at main, with arguments of their own.
static bool vary_options(void) {
  if (!__fgo.control || !__fgo.control->arguments_at) return false;
  if (!catch_calls(&caught_main, real_main, on_main)) give_up("fgo runtime: cannot stand before main, as --vary-options needs\n");
  return true;
}
