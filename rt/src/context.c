// Leaving the program's stack and coming back to it.
#include "state.h"

// Saves the caller's context and calls function on the given stack. It returns
// once for every __fgo_resume of that context.
HIDDEN void __fgo_suspend(struct context *context, void *stack, void (*function)(void));
HIDDEN NORETURN void __fgo_resume(const struct context *context);
HIDDEN NORETURN void __fgo_switch(uint32_t argument, void *stack, void (*function)(uint32_t));

_Static_assert(offsetof(struct context, mxcsr) == 64 && offsetof(struct context, x87) == 68, "used below");
__asm__(".text\n"
        "__fgo_suspend:\n"
        "  pop 56(%rdi)\n"
        "  mov %rbx, 0(%rdi)\n"
        "  mov %rbp, 8(%rdi)\n"
        "  mov %r12, 16(%rdi)\n"
        "  mov %r13, 24(%rdi)\n"
        "  mov %r14, 32(%rdi)\n"
        "  mov %r15, 40(%rdi)\n"
        "  mov %rsp, 48(%rdi)\n"
        "  .byte 0x0f, 0xae, 0x5f, 64\n" // stmxcsr, which -mno-sse may not spell
        "  fnstcw 68(%rdi)\n"
        "__fgo_switch:\n"
        "  mov %rsi, %rsp\n"
        "  xor %ebp, %ebp\n"
        "  call *%rdx\n"
        "  ud2\n"
        "__fgo_resume:\n"
        "  mov 0(%rdi), %rbx\n"
        "  mov 8(%rdi), %rbp\n"
        "  mov 16(%rdi), %r12\n"
        "  mov 24(%rdi), %r13\n"
        "  mov 32(%rdi), %r14\n"
        "  mov 40(%rdi), %r15\n"
        "  mov 48(%rdi), %rsp\n"
        "  .byte 0x0f, 0xae, 0x57, 64\n" // ldmxcsr
        "  fninit\n"
        "  fldcw 68(%rdi)\n"
        "  jmp *56(%rdi)\n");

static void *own_stack(void) { return __fgo.lasting->stack + STACK_SIZE; }
