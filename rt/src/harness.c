// A main for libFuzzer-style harnesses.
#include "driver.c"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

int main(int argc, char **argv) { return drive(&argc, &argv, LLVMFuzzerTestOneInput, false); }
