// Command fgo-llvm-ar is the ar that CMake looks for beside fgo-cc under link-time optimisation.
package main

import "fgo/internal/binutils"

func main() { binutils.Exec("ar") }
