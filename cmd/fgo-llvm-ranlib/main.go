// Command fgo-llvm-ranlib is the ranlib that CMake looks for beside fgo-cc under link-time optimisation.
package main

import "fgo/internal/binutils"

func main() { binutils.Exec("ranlib") }
