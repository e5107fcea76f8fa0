package cc

import (
	"debug/elf"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"fgo/rt"
)

// runDriver is the entry point for a harness that has a main of its own.
const runDriver = "LLVMFuzzerRunDriver"

// libFuzzerArchive matches libFuzzer where a build names its file. It would see no coverage.
var libFuzzerArchive = regexp.MustCompile(`(^|/|^-l:?)(lib)?(clang_rt\.fuzzer(_no_main)?(-x86_64)?|Fuzzer)\.a$|^-lclang_rt\.fuzzer(_no_main)?(-x86_64)?$`)

// callsRunDriver reports whether an argument of the linker is an object that does.
func callsRunDriver(arg string) bool {
	return strings.HasSuffix(arg, ".o") && inspect(arg, func(file *elf.File) bool {
		symbols, _ := file.Symbols()
		return slices.ContainsFunc(symbols, func(s elf.Symbol) bool { return s.Name == runDriver })
	})
}

// besideDefinition tells a harness where the fgo that came with this fgo-cc is.
func besideDefinition() []byte {
	self, _ := os.Executable() // without it, the harness has PATH and FGO
	text := []byte(`#define FGO_BESIDE "`)
	for _, c := range []byte(filepath.Join(filepath.Dir(self), "fgo")) {
		text = fmt.Appendf(text, `\%03o`, c)
	}
	return append(text, "\"\n"...)
}

// extraCounters returns how many counters a linked harness has beside fgo's: its own, and
// those of objects that clang has instrumented for libFuzzer.
func extraCounters(path string) (n uint64) {
	isHarness := inspect(path, func(file *elf.File) bool {
		for _, section := range file.Sections {
			if section.Name == "__libfuzzer_extra_counters" || section.Name == "__sancov_cntrs" {
				n += section.Size
			}
		}
		return file.Section(rt.TraitSection) != nil
	})
	if !isHarness {
		return 0
	}
	return n
}

// extraSlotsObject returns an object that reserves n slots, to which the driver moves those counters.
func (s *session) extraSlotsObject(n uint64) (string, error) {
	var source []byte
	for i, section := range []string{rt.CounterSection, rt.GuardSection} {
		source = fmt.Appendf(source, ".section %s,\"aw\",@nobits\n%d: .zero %d\n", section, i, n)
	}
	source = append(source, ".data\n.balign 8\n.globl __fgo_extra_slots\n__fgo_extra_slots: .quad 0b, 1b\n.section .note.GNU-stack,\"\",@progbits\n"...)
	return s.cachedObject("slots-%x.o", source, slices.Concat(s.opts.platform, []string{"-c", "-x", "assembler"}))
}
