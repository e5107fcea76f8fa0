package launch

import (
	"bytes"
	"debug/elf"
	"encoding/binary"
	"errors"
	"fmt"
	"slices"
	"strings"

	"fgo/rt"
)

// Traits is what an ELF file reveals about how it was built.
type Traits struct {
	ASan, MSan, TSan bool
	LSan             bool // on its own or as a part of ASan
	// UBSan says that the file's own code has UBSan checks. The runtime alone,
	// which the other sanitizers bring along, does not count.
	UBSan bool
	// UBSanHandlers names the handlers that those checks call, such as
	// add_overflow, sorted. It is empty when the checks only trap.
	UBSanHandlers []string

	Words      []string // the words of rt.TraitSection
	Harness    bool     // Words has rt.TraitHarness
	Persistent bool     // the program uses __AFL_LOOP
	Deferred   bool     // the program uses __AFL_INIT
}

// Sanitized reports whether the file uses any sanitizer.
func (t Traits) Sanitized() bool { return t.ReservesMemory() || t.UBSan }

// ReservesMemory reports whether a sanitizer reserves terabytes of address
// space, so that the program cannot start under a memory limit.
func (t Traits) ReservesMemory() bool { return t.ASan || t.MSan || t.TSan || t.LSan }

const ubsanPrefix = "__ubsan_handle_"

// Inspect reads the traits of an executable or a shared library.
func Inspect(path string) (t Traits, err error) {
	file, err := elf.Open(path)
	if format := (*elf.FormatError)(nil); errors.As(err, &format) {
		return t, fmt.Errorf("%s is not an ELF program; if it is a script, name the program that it starts", path)
	} else if err != nil {
		return t, fmt.Errorf("cannot read the program %s: %w", path, err)
	}
	defer func() { err = errors.Join(err, file.Close()) }()

	sections := map[string][]byte{}
	for _, name := range []string{".text", ".rodata", rt.TraitSection} {
		if section := file.Section(name); section != nil && section.Type != elf.SHT_NOBITS {
			if sections[name], err = section.Data(); err != nil {
				return t, fmt.Errorf("%s is damaged: section %s: %w", path, name, err)
			}
		}
	}
	t.Words = strings.FieldsFunc(string(sections[rt.TraitSection]), func(r rune) bool { return r == 0 })
	t.Harness = slices.Contains(t.Words, rt.TraitHarness)
	for _, data := range [][]byte{sections[".rodata"], sections[rt.TraitSection]} {
		t.Persistent = t.Persistent || bytes.Contains(data, []byte("##SIG_AFL_PERSISTENT##\x00"))
		t.Deferred = t.Deferred || bytes.Contains(data, []byte("##SIG_AFL_DEFER_FORKSRV##\x00"))
	}
	t.findSanitizers(file, sections[".text"])
	return t, nil
}

// findSanitizers relies on the dynamic symbols, where a sanitizer's interface
// stays after strip, whether its runtime is linked in or shared.
func (t *Traits) findSanitizers(file *elf.File, text []byte) {
	dynamic, _ := file.DynamicSymbols() // either table may be absent
	static, _ := file.Symbols()
	defined := map[uint64]string{}
	for _, symbol := range slices.Concat(dynamic, static) {
		undefined := symbol.Section == elf.SHN_UNDEF
		if undefined && elf.ST_BIND(symbol.Info) == elf.STB_WEAK {
			continue // code that only asks whether a sanitizer is there
		}
		switch name := symbol.Name; {
		case name == "__asan_init":
			t.ASan, t.LSan = true, true
		case name == "__msan_init":
			t.MSan = true
		case name == "__tsan_init":
			t.TSan = true
		case name == "__lsan_init" || name == "__lsan_do_leak_check":
			t.LSan = true
		case strings.HasPrefix(name, ubsanPrefix) && undefined:
			t.addHandler(name)
		case strings.HasPrefix(name, ubsanPrefix) && !strings.Contains(name, "cfi_bad_type"): // the runtime calls that one itself
			defined[symbol.Value] = name
		}
	}
	if section := file.Section(".text"); section != nil && len(defined) > 0 {
		t.findHandlerCalls(text, section.Addr, defined)
	}
	slices.Sort(t.UBSanHandlers)
	const trap = "\x67\x0f\xb9\x40" // ud1 n(%eax), %eax, which -fsanitize-trap emits
	t.UBSan = len(t.UBSanHandlers) > 0 || bytes.Contains(text, []byte(trap))
}

// findHandlerCalls looks for direct calls to the handlers' addresses.
func (t *Traits) findHandlerCalls(text []byte, address uint64, handlers map[uint64]string) {
	const call, length = 0xe8, 5
	for i := 0; i+length <= len(text); i++ {
		if text[i] != call {
			continue
		}
		displacement := int32(binary.LittleEndian.Uint32(text[i+1:]))
		if name, ok := handlers[address+uint64(i+length)+uint64(displacement)]; ok {
			t.addHandler(name)
		}
	}
}

func (t *Traits) addHandler(symbol string) {
	name := strings.TrimPrefix(symbol, ubsanPrefix)
	for _, suffix := range []string{"_abort", "_minimal", "_v1"} {
		name = strings.TrimSuffix(name, suffix)
	}
	if !slices.Contains(t.UBSanHandlers, name) {
		t.UBSanHandlers = append(t.UBSanHandlers, name)
	}
}
