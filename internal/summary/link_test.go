package summary

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"

	"fgo/internal/testkit"
	"fgo/rt"
)

// A workshop assembles and links in a temporary folder.
type workshop struct {
	testing.TB
	dir string
}

func newWorkshop(t testing.TB) workshop {
	w := workshop{t, t.TempDir()}
	ends := func(contents string) string {
		return fmt.Sprintf(".section %[1]s,\"awR\",@nobits\n.balign 4096\n%[3]s\n"+
			".section %[2]s,\"awR\",@nobits\n.balign 4096\n%[3]s\n", rt.CounterSection, rt.GuardSection, contents)
	}
	w.assemble("as", "begin", ends(".zero 1"))
	w.assemble("as", "end", ends(""))
	w.assemble("as", "note", fmt.Sprintf(".section %s,\"a\",@note\n.long 4,4,1\n.asciz \"fgo\"\n.long %d\n", rt.NoteSection, rt.Version))
	return w
}

func (w workshop) run(args ...string) string {
	w.Helper()
	if _, err := exec.LookPath(args[0]); err != nil {
		w.Fatal(err)
	}
	cmd := exec.Command(args[0], args[1:]...)
	cmd.Dir = w.dir
	out, err := cmd.CombinedOutput()
	if err != nil {
		w.Fatalf("%v: %v\n%s", args, err, out)
	}
	return string(out)
}

func (w workshop) assemble(assembler, name, text string) {
	w.Helper()
	if err := os.WriteFile(filepath.Join(w.dir, name+".s"), []byte(text), 0o600); err != nil {
		w.Fatal(err)
	}
	if out := w.run(assembler, "-c", name+".s", "-o", name+".o"); out != "" {
		w.Errorf("%s warns: %s", assembler, out)
	}
}

func (w workshop) file(name string) []byte {
	data, err := os.ReadFile(filepath.Join(w.dir, name))
	if err != nil {
		w.Fatal(err)
	}
	return data
}

// code returns u's summary and, for each function, code with two anchors, a probe and its direct calls.
func code(u *Unit) string {
	text := Assembly(u)
	for i, f := range u.Funcs {
		name := f.Symbol.Name
		if f.Comdat != "" {
			text += fmt.Sprintf(".section .text.%s,\"axG\",@progbits,%s,comdat\n", name, f.Comdat)
		} else {
			text += fmt.Sprintf(".section .text.%s,\"ax\",@progbits\n", name)
		}
		if !f.Symbol.Local {
			text += fmt.Sprintf("%s %s\n.hidden %[2]s\n", map[bool]string{false: ".globl", true: ".weak"}[f.Weak], name)
		}
		text += fmt.Sprintf("%s:\n%s\nincb %s(%%rip)\n%[2]s\ntestb $1,%[4]s(%%rip)\ncall %[5]s\n",
			name, Anchor(i), CounterLabel(i), GuardLabel(i), rt.ActSymbol)
		for _, c := range f.Blocks[0].Calls {
			if c.Callee.Name != "" && c.Callee.Name != "puts" {
				text += "call " + c.Callee.Name + "\n"
			}
		}
		text += "ret\n"
	}
	return text
}

func function(name string, blocks int, calls ...string) Func {
	f := Func{Symbol: Symbol{Name: name, Local: name == "static"}, Scope: -1, Blocks: make([]Block, blocks)}
	if strings.HasPrefix(name, "inline") {
		f.Comdat, f.Weak = name, true
	}
	for _, c := range calls {
		f.Blocks[0].Calls = append(f.Blocks[0].Calls, Call{Callee: Symbol{Name: c}})
	}
	return f
}

func kept(m *Module) (names []string) {
	for _, u := range m.Units {
		if len(u.Taken) > 0 {
			names = append(names, u.Source)
		}
		for _, f := range u.Funcs {
			names = append(names, fmt.Sprintf("%s:%s/%d", u.Source, f.Symbol.Name, len(f.Blocks)))
		}
	}
	slices.Sort(names)
	return names
}

func TestSummaryDescribesWhatTheLinkerKept(t *testing.T) {
	w := newWorkshop(t)
	for _, u := range []*Unit{
		{Source: "a", Funcs: []Func{function("main", 2, "inline1", "static", "g"), function("inline1", 3), function("static", 4)}},
		{Source: "b", Funcs: []Func{function("inline1", 5), function("unused", 6), function("g", 5000, "static", "inline1"),
			function("static", 4), function("inline2", 8)}},
		{Source: "table", Taken: []Symbol{{Name: "g"}}},
	} {
		w.assemble("clang", u.Source, code(u))
	}
	used := []string{"a:inline1/3", "a:main/2", "a:static/4", "b:g/5000", "b:static/4", "table"}
	all := slices.Sorted(slices.Values(append([]string{"b:inline2/8", "b:unused/6"}, used...)))
	for _, linker := range []string{"ld.bfd", "ld.gold", "ld.lld"} {
		w.run(linker, "-r", "a.o", "b.o", "table.o", "-o", "partial.o")
		for flags, want := range map[string][]string{
			"a.o b.o table.o":                         all,
			"a.o b.o table.o -shared":                 all,
			"a.o b.o table.o --gc-sections -pie":      used,
			"a.o b.o table.o --gc-sections --icf=all": used,
			"partial.o -s":                            all,
		} {
			if linker == "ld.bfd" && strings.Contains(flags, "--icf") {
				continue // bfd has no such option
			}
			w.run(slices.Concat([]string{linker, "-e", "main", "-o", "prog", "begin.o"}, strings.Fields(flags), []string{"end.o", "note.o"})...)
			w.run("strip", "-o", "stripped", "prog")
			for _, name := range []string{"prog", "stripped"} {
				m, err := readBytes(w.file(name))
				if err != nil {
					t.Errorf("%s %s: %s: %v", linker, flags, name, err)
				} else if got := kept(m); !slices.Equal(got, want) || m.Size != 2*rt.PageSize {
					t.Errorf("%s %s: %s has %v in %d slots, want %v", linker, flags, name, got, m.Size, want)
				}
			}
			if out := w.run("readelf", "-r", "prog"); strings.Contains(out, "R_X86") {
				t.Errorf("%s %s leaves dynamic relocations:\n%s", linker, flags, out)
			}
		}
	}
}

func (w workshop) linkRichUnit(assembler string, inputs ...string) []byte {
	w.assemble(assembler, "rich", code(richUnit()))
	w.run(append([]string{"ld", "-e", "main", "-o", "prog"}, inputs...)...)
	return w.file("prog")
}

func TestEveryAssemblerKeepsEveryByte(t *testing.T) {
	w := newWorkshop(t)
	for _, assembler := range append([]string{"as"}, testkit.Clangs...) {
		m, err := readBytes(w.linkRichUnit(assembler, "begin.o", "rich.o", "end.o", "note.o"))
		if err != nil {
			t.Fatalf("%s: %v", assembler, err)
		}
		if !reflect.DeepEqual(m.Units[0].Unit, richUnit()) {
			t.Errorf("%s: got %+v", assembler, m.Units[0].Unit)
		}
	}
}

func TestBadLinks(t *testing.T) {
	w := newWorkshop(t)
	whole := w.linkRichUnit("as", "begin.o", "rich.o", "end.o", "note.o")
	w.run("objcopy", "--only-keep-debug", "prog", "debug")
	for want, data := range map[string][]byte{
		"cut short":         whole[:len(whole)-1],
		"object or core":    w.file("rich.o"),
		"debug information": w.file("debug"),
		"linked without it": w.linkRichUnit("as", "rich.o"),
		"lay out":           w.linkRichUnit("as", "begin.o", "end.o", "rich.o", "note.o"),
	} {
		if _, err := readBytes(data); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
	w.run("ld", "-e", "0", "-o", "plain", "begin.o")
	if _, err := readBytes(w.file("plain")); !errors.Is(err, ErrNotInstrumented) {
		t.Errorf("a plain program: got %v", err)
	}
}

func FuzzRead(f *testing.F) {
	f.Add(newWorkshop(f).linkRichUnit("as", "-n", "begin.o", "rich.o", "end.o", "note.o"))
	f.Fuzz(func(t *testing.T, data []byte) {
		if m, err := readBytes(data); err == nil && (m.Size > MaxSlots || !m.slotsFit()) {
			t.Errorf("accepted slots that do not fit %d", m.Size)
		}
	})
}
