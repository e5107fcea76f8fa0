// What the executable's runtime offers to harnesses. The __afl names are AFL's.
#include "layout.h"

void __afl_manual_init(void);
int __afl_persistent_loop(unsigned turns);
unsigned char *__fgo_testcase(void);
unsigned __fgo_testcase_size(void);

// Whether a fuzzer supplies inputs in memory, and the control block if it is fgo.
__attribute__((visibility("hidden"))) int __fgo_driven(struct fgo_control **control);

// Ends the run as a crash of that kind.
__attribute__((visibility("hidden"), noreturn)) void __fgo_fail(const char *kind);

extern int __afl_sharedmem_fuzzing __attribute__((weak));
extern const int __fgo_harness __attribute__((weak));
size_t LLVMFuzzerCustomMutator(uint8_t *data, size_t size, size_t max, unsigned seed) __attribute__((weak));
size_t LLVMFuzzerCustomCrossOver(const uint8_t *a, size_t a_size, const uint8_t *b, size_t b_size, uint8_t *out,
                                 size_t max, unsigned seed) __attribute__((weak));
