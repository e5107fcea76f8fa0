// Command fgo-c++ stands in for the C++ compiler and builds programs that fgo can fuzz.
package main

import (
	"os"

	"fgo/cc"
)

func main() {
	os.Exit(cc.Main(cc.CXX, os.Args[1:]))
}
