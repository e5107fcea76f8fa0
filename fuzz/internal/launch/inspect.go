package launch

import (
	"bytes"
	"debug/elf"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"sync"
	"time"

	"golang.org/x/sys/unix"

	"fgo/rt"
)

// Traits is what an ELF file reveals about how it was built.
type Traits struct {
	ASan, MSan, TSan bool
	LSan             bool // on its own or as a part of ASan
	// UBSan says that the file was built for UBSan. The other sanitizers bring
	// its runtime along, so beside them only checks in the file's own code count.
	UBSan bool

	Words      []string // the words of rt.TraitSection
	Harness    bool     // Words has rt.TraitHarness
	Persistent bool     // the program uses __AFL_LOOP
	Deferred   bool     // the program uses __AFL_INIT

	PlaysClient bool // its runtime knows rt.EnvSocket, and it has the C library which that needs
}

// Sanitized reports whether the file uses any sanitizer.
func (t Traits) Sanitized() bool { return t.ReservesMemory() || t.UBSan }

// ReservesMemory reports whether a sanitizer reserves terabytes of address
// space, so that the program cannot start under a memory limit.
func (t Traits) ReservesMemory() bool { return t.ASan || t.MSan || t.TSan || t.LSan }

const ubsanPrefix = "__ubsan_handle_"

// Inspect reads the traits of an executable or a shared library.
func Inspect(path string) (Traits, error) {
	var file unix.Stat_t
	// A file that has just changed could change again within one tick of its clock.
	if unix.Stat(path, &file) != nil || time.Since(time.Unix(file.Ctim.Unix())) < 2*time.Second {
		return readTraits(path)
	}
	key := fileVersion{file.Dev, file.Ino, file.Ctim}
	if t, ok := inspected.Load(key); ok {
		return t.(Traits), nil
	}
	t, err := readTraits(path)
	if err == nil {
		inspected.Store(key, t)
	}
	return t, err
}

type fileVersion struct {
	device, inode uint64
	changed       unix.Timespec
}

// inspected has the Traits of each fileVersion. A campaign asks a dozen times, and each answer takes a pass over the code.
var inspected sync.Map

func readTraits(path string) (t Traits, err error) {
	file, err := elf.Open(path)
	if _, malformed := errors.AsType[*elf.FormatError](err); malformed || errors.Is(err, io.EOF) {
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
	libraries, _ := file.ImportedLibraries() // a static program has none
	t.PlaysClient = slices.Contains(libraries, "libc.so.6") && bytes.Contains(sections[".rodata"], []byte(rt.EnvSocket+"\x00"))
	t.findSanitizers(file, sections[".text"])
	return t, nil
}

// findSanitizers relies on the dynamic symbols, where a sanitizer's interface
// stays after strip, whether its runtime is linked in or shared.
func (t *Traits) findSanitizers(file *elf.File, text []byte) {
	dynamic, _ := file.DynamicSymbols() // either table may be absent
	static, _ := file.Symbols()
	handlers := map[uint64]bool{}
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
			t.UBSan = true
		case strings.HasPrefix(name, ubsanPrefix) && !strings.Contains(name, "cfi_bad_type"): // the runtime calls that one itself
			handlers[symbol.Value] = true
		}
	}
	if section := file.Section(".text"); section != nil && len(handlers) > 0 {
		t.UBSan = t.UBSan || !t.ReservesMemory() || callsAny(text, section.Addr, handlers)
	}
}
