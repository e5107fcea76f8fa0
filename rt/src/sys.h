// System calls and memory helpers that touch neither errno, nor a sanitizer's
// interceptors, nor the vector registers.
#include "layout.h"
#include "text.h"

#include <elf.h>
#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdbool.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <unistd.h>

// musl comes without the kernel's headers, and makes macros of two calls' names.
enum { FUTEX_WAIT = 0, FUTEX_WAKE = 1, FUTEX_CMD_MASK = 127 };
#ifndef _IOC_DIR
#define _IOC_DIR(request) ((request) >> 30 & 3)
#define _IOC_TYPE(request) ((request) >> 8 & 0xff)
#endif
#undef pread64
#undef pwrite64

#define HIDDEN __attribute__((visibility("hidden")))
#define NORETURN __attribute__((noreturn))
#define CALLED_FROM_ASM __attribute__((used, visibility("hidden")))
#define COUNT(array) (sizeof(array) / sizeof *(array))
#define PAGE ((uintptr_t)FGO_PAGE_SIZE)
#define LOAD(field) __atomic_load_n(&(field), __ATOMIC_ACQUIRE)
#define STORE(field, value) __atomic_store_n(&(field), value, __ATOMIC_RELEASE)

HIDDEN extern const Elf64_Ehdr __ehdr_start __attribute__((weak)); // where the executable begins, as a rule

// Every system call of the runtime comes from between these two labels, which
// is the one range that intercept.c leaves alone.
HIDDEN extern const char __fgo_direct_begin[], __fgo_direct_end[];
HIDDEN long __fgo_syscall(long a, long b, long c, long d, long e, long f, long number);
HIDDEN void __fgo_sigreturn(void);
__asm__(".text\n"
        "__fgo_direct_begin:\n"
        "__fgo_syscall:\n"
        "  .cfi_startproc\n"
        "  mov %rcx, %r10\n"
        "  mov 8(%rsp), %rax\n"
        "  syscall\n"
        "  ret\n"
        "  .cfi_endproc\n"
        "  nop\n" // an unwinder looks up the byte before a return address
        "__fgo_sigreturn:\n"
        "  mov $" TEXT(SYS_rt_sigreturn) ", %rax\n"
        "  syscall\n"
        "  ud2\n"
        "__fgo_direct_end:\n");

// SYS(name, arguments...) returns the result, or a negated errno.
#define SYS_(name, a, b, c, d, e, f, ...) \
  __fgo_syscall((long)(a), (long)(b), (long)(c), (long)(d), (long)(e), (long)(f), SYS_##name)
#define SYS(...) SYS_(__VA_ARGS__, 0, 0, 0, 0, 0, 0, 0)

static inline bool failed(long result) { return (unsigned long)result > -4096UL; }
static inline uintptr_t page_up(uintptr_t n) { return (n + PAGE - 1) & -PAGE; }

static inline void copy_bytes(void *to, const void *from, size_t n) {
  __asm__ volatile("rep movsb" : "+D"(to), "+S"(from), "+c"(n) : : "memory");
}

static inline void fill_bytes(void *to, int value, size_t n) {
  __asm__ volatile("rep stosb" : "+D"(to), "+c"(n) : "a"(value) : "memory");
}

static inline void zero_bytes(void *to, size_t n) { fill_bytes(to, 0, n); }

static bool same_bytes(const uint8_t *a, const char *b, size_t n) {
  while (n && *a == (uint8_t)*b) a++, b++, n--;
  return !n;
}

static bool same_text(const char *a, const char *b) {
  while (*a && *a == *b) a++, b++;
  return *a == *b;
}

static size_t text_length(const char *text) {
  size_t n = 0;
  while (text[n]) n++;
  return n;
}

static NORETURN void leave(int status) {
  for (;;) SYS(exit_group, status);
}

static inline long page_faults(void) {
  struct rusage usage;
  return SYS(getrusage, RUSAGE_THREAD, &usage) ? -1 : usage.ru_minflt + usage.ru_majflt;
}

// Maps zeroed memory between two inaccessible pages, so that no overflow runs
// into it and the kernel does not merge it with the program's mappings.
static void *map_fenced(size_t size) {
  size = page_up(size);
  long at = SYS(mmap, 0, size + 2 * PAGE, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
  if (failed(at) || failed(SYS(mprotect, at + PAGE, size, PROT_READ | PROT_WRITE))) return NULL;
  return (void *)(at + PAGE);
}

// Reads a small file as a C string. Returns false if it is missing or too long.
static bool read_text(const char *path, char *text, size_t capacity) {
  long fd = SYS(open, path, O_RDONLY | O_CLOEXEC), n = 0;
  if (fd < 0) return false;
  size_t size = 0;
  while (size < capacity - 1 && (n = SYS(read, fd, text + size, capacity - 1 - size)) > 0) size += n;
  SYS(close, fd);
  text[size] = 0;
  return n == 0;
}

// Reads the digits at *text, in lower case, and moves past them.
static uintptr_t scan_number(const char **text, unsigned base) {
  for (uintptr_t n = 0;; ++*text) {
    char c = **text;
    unsigned digit = c >= '0' && c <= '9' ? c - '0' : c >= 'a' && c <= 'f' ? c - 'a' + 10 : 16;
    if (digit >= base) return n;
    n = n * base + digit;
  }
}

// The kernel's own struct sigaction.
struct kernel_action {
  void *handler;
  unsigned long flags;
  void (*restorer)(void);
  uint64_t mask;
};
#define HAS_RESTORER 0x04000000
#define SIGNAL_BIT(signal) (1ULL << ((signal) - 1))

// No handler of the program can interrupt one of these.
static void set_handler(int signal, void *handler, unsigned long flags, struct kernel_action *old) {
  struct kernel_action action = {handler, flags | HAS_RESTORER, __fgo_sigreturn, ~0ULL};
  SYS(rt_sigaction, signal, &action, old, sizeof action.mask);
}

// Makes the pages at `at` a second view of shared memory that is mapped at `shared`.
static bool alias_pages(void *at, void *shared, size_t size) {
  return !failed(SYS(mremap, shared, 0, size, MREMAP_MAYMOVE | MREMAP_FIXED, at));
}

// _Fork runs no fork handlers and no sanitizer's locking, neither of which a
// process with one thread needs. C libraries before glibc 2.34 lack it.
extern int fork(void);
extern int _Fork(void) __attribute__((weak));
static int fork_plainly(void) { return _Fork ? _Fork() : fork(); }
