// What objects from clang's -fsanitize=fuzzer-no-link or -fsanitize-coverage= refer to.
// The harness's driver reads their inline counters, and the calls do nothing.
#include <stdint.h>

__attribute__((weak, tls_model("initial-exec"))) _Thread_local uintptr_t __sancov_lowest_stack;

static void ignore(void) {}

#define IGNORE(name) void __sanitizer_cov_##name(void) __attribute__((weak, alias("ignore")))
#define IGNORE_SIZES(name) IGNORE(name##1); IGNORE(name##2); IGNORE(name##4); IGNORE(name##8)

IGNORE(8bit_counters_init);
IGNORE(bool_flag_init);
IGNORE(pcs_init);
IGNORE(cfs_init);
IGNORE(stack_depth);
IGNORE(trace_pc);
IGNORE(trace_pc_guard);
IGNORE(trace_pc_guard_init);
IGNORE(trace_pc_indir);
IGNORE(trace_switch);
IGNORE(trace_div4);
IGNORE(trace_div8);
IGNORE(trace_gep);
IGNORE(load16);
IGNORE(store16);
IGNORE_SIZES(trace_cmp);
IGNORE_SIZES(trace_const_cmp);
IGNORE_SIZES(load);
IGNORE_SIZES(store);
