// Stands in for the runtime. It arms every guard but for margins, and at the end writes to
// standard error what the probes did.
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

extern unsigned char __start___fgo_cnt[], __stop___fgo_cnt[], __start___fgo_grd[], __stop___fgo_grd[];

enum { LOGGED = 256 };
struct { unsigned char *guard; unsigned long info, right, left, length; } logged[LOGGED];
unsigned long acts, compares;

__asm__(".text\n.globl __fgo_act, __fgo_compare\n"
        "__fgo_act: incq acts(%rip)\n ret\n"
        "__fgo_compare: cmpq $256, compares(%rip)\n jae 1f\n push %rax\n push %rcx\n"
        " imul $40, compares(%rip), %rax\n lea logged(%rip), %rcx\n add %rcx, %rax\n mov %r11, (%rax)\n"
        ".irp word, 8, 16, 24, 32\n mov 16+\\word(%rsp), %rcx\n mov %rcx, \\word(%rax)\n.endr\n"
        " incq compares(%rip)\n pop %rcx\n pop %rax\n1: ret\n");

__attribute__((constructor(101))) static void arm(void) {
  memset(__start___fgo_grd, 0x3f, __stop___fgo_grd - __start___fgo_grd);
}

__attribute__((destructor(101))) void report(void) {
  fprintf(stderr, "acts %lu\n", acts);
  for (unsigned char *c = __start___fgo_cnt; c < __stop___fgo_cnt; c++) fprintf(stderr, "count %d\n", *c);
  for (unsigned i = 0; i < compares; i++)
    fprintf(stderr, "compare %ld %lu %lu %lu %lu\n", logged[i].guard - __start___fgo_grd, logged[i].info,
            logged[i].left, logged[i].right, logged[i].length);
}
