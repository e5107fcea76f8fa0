// C features that a rewriter of IR can trip over. It prints what each computes.
#include <setjmp.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define APART __attribute__((noinline))

__asm__(".globl from_module_asm\n.text\nfrom_module_asm:\n.byte 0xb8, 9, 0, 0, 0, 0xc3");
int from_module_asm(void);

APART int computed_goto(const unsigned char *code) {
  static void *const labels[] = {&&add, &&twice, &&stop};
  int value = 0;
  goto *labels[*code++];
add:
  value += 3;
  goto *labels[*code++];
twice:
  value *= 2;
  goto *labels[*code++];
stop:
  return value;
}

APART int asm_goto(int x) {
  __asm__ goto("{testl %0, %0|test %0, %0}; jz %l1" : : "r"(x) : "cc" : zero);
  return 1;
zero:
  return 2;
}

APART long count_down(long n, long sum);
APART long count_step(long n, long sum) {
  __attribute__((musttail)) return count_down(n - 1, sum + 1);
}
APART long count_down(long n, long sum) {
  if (n == 0) return sum;
  __attribute__((musttail)) return count_step(n, sum);
}

__attribute__((naked)) APART int naked(void) { __asm__(".byte 0xb8, 42, 0, 0, 0, 0xc3"); }

static int chosen(void) { return 7; }
static void *resolve(void) { return (void *)chosen; }
int indirect_function(void) __attribute__((ifunc("resolve")));

int original(int x) { return x + 1; }
int second_name(int) __attribute__((alias("original")));
__attribute__((weak)) int replaceable(void) { return 5; }
int odd(int) __asm__("odd.name$1");
APART int odd(int x) { return x > 2 ? x : -x; }
APART int größe(int x) { return x * 3; }
__attribute__((section("own_code"), used)) APART static int elsewhere(int x) { return x == 77 ? 1 : x; }
__attribute__((no_sanitize("coverage"))) APART int unmarked(int x) { return x > 4 ? puts("big") > 0 : 0; }

// A leaf that keeps an array where the red zone would be.
APART int leaf(int n) {
  volatile int kept[8];
  for (int i = 0; i < 8; i++) kept[i] = i * n;
  int sum = 0;
  for (int i = 0; i < 8; i++)
    if (kept[i] != 6) sum += kept[i];
  return sum;
}

APART int variadic(int n, ...) {
  va_list args;
  va_start(args, n);
  int sizes[n], sum = 0;
  for (int i = 0; i < n; i++) sum += sizes[i] = va_arg(args, int);
  va_end(args);
  return sum;
}

APART int wide(unsigned __int128 big, long double real, unsigned long long word) {
  switch (word) {
  case 0x8000000000000001ull: return 1;
  case 5: return (int)real;
  case 9: __builtin_unreachable();
  }
  return big == (unsigned __int128)1 << 100 || word == 0x1122334455667788ull;
}

static jmp_buf back;
APART static void jump(int x) { longjmp(back, x); }
static const char *tricky = "a \" quote, a } brace,\n} and @name, !dbg !1";
static int started;
__attribute__((constructor)) static void start(void) { started = 1; }
__attribute__((destructor)) static void finish(void) { puts("finished"); }

APART static void run(void) {
  static unsigned char code[] = {0, 1, 0, 1, 2};
  volatile int three = 3;
  printf("%d %d %d %ld\n", computed_goto(code), asm_goto(three), asm_goto(three - 3), count_down(3000000, 0));
  printf("%d %d %d %d %d\n", naked(), indirect_function(), second_name(three), replaceable(), from_module_asm());
  printf("%d %d %d %d %d\n", odd(three), größe(three), elsewhere(three), unmarked(three + 2), leaf(three));
  printf("%d %d %d %s %d\n", variadic(three, 1, 2, 3), wide(1, 2.5, three + 2), started, tricky, !strcmp(tricky + three, "x"));
  int got = setjmp(back);
  if (!got) jump(three);
  printf("%d\n", got);
}

int main(void) {
  run();
  exit(0);
}
