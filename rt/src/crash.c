/* Reports a fatal signal the way a sanitizer does, for programs that have none.
 *
 * The value of __FGO_TRIAGE says where the report goes: an absolute path is the
 * prefix of a file named PREFIX.PID, anything else means standard error. Frames
 * are printed as module+offset; the driver turns them into source lines. */

#include "sys.h"
#include "frames.h"

#include <limits.h>
#include <link.h>
#include <pthread.h>
#include <setjmp.h>
#include <stdlib.h>
#include <string.h>
#include <ucontext.h>

enum {
  fgo_crash_max_frames = 256,      /* as many as a sanitizer prints */
  fgo_crash_stack_size = 128 << 10 /* the unwinder and a signal frame need under 32 KiB */
};

static const struct {
  int number;
  const char *name;
} fgo_crash_signals[] = {{SIGSEGV, "SEGV"}, {SIGBUS, "BUS"}, {SIGABRT, "ABRT"},
                         {SIGFPE, "FPE"},   {SIGILL, "ILL"}, {SIGTRAP, "TRAP"}};

/* A line of text. Nothing here may use stdio or malloc, which may be what broke. */
struct fgo_crash_text {
  char bytes[PATH_MAX + 256];
  size_t length;
};

static struct fgo_crash_text fgo_crash_path;
static char fgo_crash_program[PATH_MAX];
static long fgo_crash_reporter; /* the thread that is reporting, or 0 */
static sigjmp_buf fgo_crash_unwind_failed;
static volatile sig_atomic_t fgo_crash_unwinding;

static void fgo_crash_add(struct fgo_crash_text *text, const char *s) {
  while (*s && text->length < sizeof text->bytes - 1) text->bytes[text->length++] = *s++;
  text->bytes[text->length] = 0;
}

static void fgo_crash_add_number(struct fgo_crash_text *text, const char *before, uintptr_t n, unsigned base) {
  char digits[24] = {0}, *first = digits + sizeof digits - 1;
  do *--first = "0123456789abcdef"[n % base];
  while (n /= base);
  fgo_crash_add(text, before);
  fgo_crash_add(text, first);
}

static void fgo_crash_print(int fd, struct fgo_crash_text *text) {
  fgo_crash_add(text, "\n");
  syscall(SYS_write, fd, text->bytes, text->length);
  text->length = 0;
}

/* The kernel reads the new mask before it rejects the invalid first argument. */
static int fgo_crash_readable(uintptr_t address) {
  return address >= PAGE && (syscall(SYS_rt_sigprocmask, -1, address, NULL, 8) == 0 || errno != EFAULT);
}

struct fgo_crash_place {
  uintptr_t pc, offset;
  const char *module; /* null if pc is in no module's code */
};

static int fgo_crash_search(struct dl_phdr_info *module, size_t size, void *data) {
  struct fgo_crash_place *place = data;
  uintptr_t offset = place->pc - module->dlpi_addr;
  (void)size;
  for (int i = 0; i < module->dlpi_phnum; i++) {
    const Elf64_Phdr *segment = &module->dlpi_phdr[i];
    if (segment->p_type == PT_LOAD && segment->p_flags & PF_X && offset - segment->p_vaddr < segment->p_memsz) {
      int named = module->dlpi_name[0] && strcmp(module->dlpi_name, "/proc/self/exe") != 0; /* as musl calls the program */
      place->module = named ? module->dlpi_name : fgo_crash_program;
      place->offset = offset;
      return 1;
    }
  }
  return 0;
}

static struct fgo_crash_place fgo_crash_locate(uintptr_t pc) {
  struct fgo_crash_place place = {pc, 0, NULL};
  dl_iterate_phdr(fgo_crash_search, &place);
  return place;
}

static void fgo_crash_print_frame(int fd, unsigned index, uintptr_t pc) {
  static struct fgo_crash_text line;
  struct fgo_crash_place place = fgo_crash_locate(pc);
  fgo_crash_add_number(&line, "    #", index, 10);
  fgo_crash_add_number(&line, " 0x", pc, 16);
  fgo_crash_add(&line, "  (");
  fgo_crash_add(&line, place.module ? place.module : "<unknown module>");
  if (place.module) fgo_crash_add_number(&line, "+0x", place.offset, 16);
  fgo_crash_add(&line, ")");
  fgo_crash_print(fd, &line);
}

/* A smashed stack makes the unwinder fault; the frames found until then stay. */
static void fgo_crash_unwind(void **frames) {
  uint64_t faults = SIGNAL_BIT(SIGSEGV) | SIGNAL_BIT(SIGBUS), mask;
  SYS(rt_sigprocmask, SIG_UNBLOCK, &faults, &mask, sizeof mask);
  fgo_crash_unwinding = 1;
  if (!sigsetjmp(fgo_crash_unwind_failed, 0)) list_frames(frames, fgo_crash_max_frames);
  fgo_crash_unwinding = 0;
  SYS(rt_sigprocmask, SIG_SETMASK, &mask, 0, sizeof mask);
}

static void fgo_crash_print_stack(int fd, greg_t *registers) {
  static void *frames[fgo_crash_max_frames + 1];
  uintptr_t pc = (uintptr_t)registers[REG_RIP], sp = (uintptr_t)registers[REG_RSP];
  unsigned index = 0;
  fgo_crash_print_frame(fd, index++, pc);
  if (!fgo_crash_locate(pc).module) {
    /* A call through a bad pointer left its return address on top of the stack. */
    if (!fgo_crash_readable(sp) || !fgo_crash_locate(*(uintptr_t *)sp).module) return;
    pc = *(uintptr_t *)sp - 1;
    registers[REG_RIP] = (greg_t)pc;
    registers[REG_RSP] += 8;
    fgo_crash_print_frame(fd, index++, pc);
  }
  zero_bytes(frames, sizeof frames);
  fgo_crash_unwind(frames);
  void **frame = frames;
  while (*frame && (uintptr_t)*frame != pc) frame++; /* the handler's own frames */
  if (!*frame) return;
  while (*++frame) fgo_crash_print_frame(fd, index++, (uintptr_t)*frame - 1); /* inside the call */
}

/* The stack is exhausted if the fault is just below its pointer, or above a
 * pointer that has already left it. */
static int fgo_crash_overflowed(const siginfo_t *info, uintptr_t sp) {
  uintptr_t address = (uintptr_t)info->si_addr;
  if (info->si_signo != SIGSEGV || (info->si_code != SEGV_MAPERR && info->si_code != SEGV_ACCERR)) return 0;
  return address < sp ? sp - address <= PAGE : !fgo_crash_readable(sp);
}

/* Returns the path of this process's report, or null if it goes to standard error. */
static const char *fgo_crash_file(struct fgo_crash_text *path, const char *suffix) {
  if (fgo_crash_path.bytes[0] != '/') return NULL;
  path->length = 0;
  fgo_crash_add(path, fgo_crash_path.bytes);
  fgo_crash_add_number(path, ".", (uintptr_t)getpid(), 10);
  fgo_crash_add(path, suffix);
  return path->bytes;
}

static int fgo_crash_open(const char *suffix) {
  static struct fgo_crash_text text;
  const char *path = fgo_crash_file(&text, suffix);
  if (!path) return STDERR_FILENO;
  long fd = SYS(open, path, O_WRONLY | O_CREAT | O_APPEND, 0600);
  if (fd == -EMFILE && SYS(close, STDIN_FILENO) == 0) fd = SYS(open, path, O_WRONLY | O_CREAT | O_APPEND, 0600);
  return fd < 0 ? STDERR_FILENO : fd;
}

static const char *fgo_crash_signal_name(int number) {
  for (size_t i = 0; i < COUNT(fgo_crash_signals); i++)
    if (fgo_crash_signals[i].number == number) return fgo_crash_signals[i].name;
  return NULL;
}

static const char *fgo_crash_kind(const siginfo_t *info, const greg_t *registers) {
  return fgo_crash_overflowed(info, (uintptr_t)registers[REG_RSP]) ? "stack-overflow" : fgo_crash_signal_name(info->si_signo);
}

/* Makes this thread the one that reports, unless one already is. Returns that one, or 0. */
static long fgo_crash_claim(void) {
  long reporter = 0;
  __atomic_compare_exchange_n(&fgo_crash_reporter, &reporter, SYS(gettid), 0, __ATOMIC_SEQ_CST, __ATOMIC_SEQ_CST);
  return reporter;
}

/* Gives up on the stack if the signal that is being handled came from the unwinder. */
static void fgo_crash_stop_unwinding(void) {
  if (fgo_crash_unwinding && fgo_crash_reporter == SYS(gettid)) siglongjmp(fgo_crash_unwind_failed, 1);
}

/* The caller has claimed the report. info is null if no signal is behind it. */
static void fgo_crash_report(const char *suffix, const char *kind, const siginfo_t *info, greg_t *registers) {
  static struct fgo_crash_text line;
  greg_t pc = registers[REG_RIP], sp = registers[REG_RSP];
  int error = errno, fd = fgo_crash_open(suffix);
  fgo_crash_add_number(&line, "\n==", (uintptr_t)getpid(), 10);
  fgo_crash_add(&line, "==ERROR: SignalSanitizer: ");
  fgo_crash_add(&line, kind);
  if (info && info->si_code > 0 && info->si_code != SI_KERNEL)
    fgo_crash_add_number(&line, " on address 0x", (uintptr_t)info->si_addr, 16);
  fgo_crash_add_number(&line, " (pc 0x", (uintptr_t)pc, 16);
  fgo_crash_add_number(&line, " sp 0x", (uintptr_t)sp, 16);
  fgo_crash_add(&line, fgo_crash_reporter == getpid() ? " in the main thread)" : " in another thread)");
  fgo_crash_print(fd, &line);
  fgo_crash_print_stack(fd, registers);
  fgo_crash_add(&line, "\nSUMMARY: SignalSanitizer: ");
  fgo_crash_add(&line, kind);
  fgo_crash_print(fd, &line);
  if (fd != STDERR_FILENO) SYS(close, fd);
  registers[REG_RIP] = pc;
  registers[REG_RSP] = sp;
  errno = error;
}

/* Takes back the report with this suffix, and leaves a sign that there was one. */
static void fgo_crash_retract(const char *suffix, const char *sign) {
  static struct fgo_crash_text from, to;
  SYS(rename, fgo_crash_file(&from, suffix), fgo_crash_file(&to, sign));
}

/* Gives this thread an alternate stack unless it has one, and returns it or null. */
static void *fgo_crash_new_stack(void) {
  stack_t stack;
  if (sigaltstack(NULL, &stack) != 0 || !(stack.ss_flags & SS_DISABLE)) return NULL;
  stack = (stack_t){.ss_size = fgo_crash_stack_size};
  stack.ss_sp = mmap(NULL, stack.ss_size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  return stack.ss_sp != MAP_FAILED && sigaltstack(&stack, NULL) == 0 ? stack.ss_sp : NULL;
}

/* A thread does not inherit the alternate stack, and without one the overflow
 * of its own stack kills the process unreported. So calls of pthread_create are
 * redirected, in every module that is loaded at start-up. */

static int (*fgo_crash_real_create)(pthread_t *, const pthread_attr_t *, void *(*)(void *), void *);

struct fgo_crash_thread {
  void *(*start)(void *);
  void *argument;
};

static void *fgo_crash_run_thread(void *data) {
  struct fgo_crash_thread thread = *(struct fgo_crash_thread *)data;
  munmap(data, PAGE);
  void *stack = fgo_crash_new_stack();
  void *result = thread.start(thread.argument);
  static const stack_t none = {.ss_flags = SS_DISABLE};
  if (stack && sigaltstack(&none, NULL) == 0) munmap(stack, fgo_crash_stack_size);
  return result;
}

static int fgo_crash_create_thread(pthread_t *id, const pthread_attr_t *attributes, void *(*start)(void *), void *argument) {
  struct fgo_crash_thread *thread = mmap(NULL, PAGE, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (thread == MAP_FAILED) return EAGAIN;
  thread->start = start;
  thread->argument = argument;
  int error = fgo_crash_real_create(id, attributes, fgo_crash_run_thread, thread);
  if (error) munmap(thread, PAGE);
  return error;
}

/* Returns an entry of a module's dynamic section, or 0. */
static uintptr_t fgo_crash_dynamic(const struct dl_phdr_info *module, Elf64_Sxword tag) {
  for (int i = 0; i < module->dlpi_phnum; i++) {
    if (module->dlpi_phdr[i].p_type != PT_DYNAMIC) continue;
    for (const Elf64_Dyn *entry = (const Elf64_Dyn *)(module->dlpi_addr + module->dlpi_phdr[i].p_vaddr); entry->d_tag; entry++) {
      if (entry->d_tag != tag) continue;
      int relative = tag != DT_PLTRELSZ && entry->d_un.d_ptr < module->dlpi_addr; /* loaders differ */
      return entry->d_un.d_ptr + (relative ? module->dlpi_addr : 0);
    }
  }
  return 0;
}

static int fgo_crash_redirect(struct dl_phdr_info *module, size_t size, void *data) {
  const Elf64_Rela *relocations = (const Elf64_Rela *)fgo_crash_dynamic(module, DT_JMPREL);
  const Elf64_Sym *symbols = (const Elf64_Sym *)fgo_crash_dynamic(module, DT_SYMTAB);
  const char *names = (const char *)fgo_crash_dynamic(module, DT_STRTAB);
  size_t count = fgo_crash_dynamic(module, DT_PLTRELSZ) / sizeof *relocations;
  (void)size, (void)data;
  for (size_t i = 0; relocations && symbols && names && i < count; i++) {
    if (strcmp(names + symbols[ELF64_R_SYM(relocations[i].r_info)].st_name, "pthread_create") != 0) continue;
    uintptr_t address = module->dlpi_addr + relocations[i].r_offset;
    if (mprotect((void *)(address - address % PAGE), PAGE, PROT_READ | PROT_WRITE) != 0) continue;
    __typeof__(fgo_crash_real_create) *slot = (void *)address;
    if (!fgo_crash_real_create) fgo_crash_real_create = *slot;
    *slot = fgo_crash_create_thread;
  }
  return 0;
}

static void fgo_crash_init(const char *destination) {
  fgo_crash_add(&fgo_crash_path, destination);
  if (readlink("/proc/self/exe", fgo_crash_program, sizeof fgo_crash_program - 1) < 0)
    strncpy(fgo_crash_program, program_invocation_name, sizeof fgo_crash_program - 1);
  void *frame;
  list_frames(&frame, 1); /* loads the unwinder while malloc still works */
}
