package wrapper

import (
	"debug/elf"
	"fmt"
	"strings"
	"testing"
)

func TestAFLGoFirstBuild(t *testing.T) {
	t.Parallel()
	w := newWorkspace(t, "forms", oldestClang)
	w.write("temp/BBtargets.txt", "\ufeffsome/folder/util.c:2\r\n\r\n")
	w.env = append(w.env, "FLAGS=-targets=temp/BBtargets.txt -outdir=temp -flto -fuse-ld=gold -Wl,-plugin-opt=save-temps")
	w.expect(`$CC $FLAGS -c main.c 2>/dev/null; $CC $FLAGS main.o util.c; ./a.out`, "42")
	w.requireProbes("a.out")
	w.expect(`cat temp/Fnames.txt`, "main\ntwice")
	w.expect(`cat temp/Ftargets.txt`, "twice")
	w.expect(`sort -u temp/BBcalls.txt`, "main.c:5,printf\nmain.c:5,twice")
	w.expect(`rev temp/BBnames.txt | cut -d: -f2- | rev | sort -u | grep util`, "util.c:2")
	w.refuse(`$CC -targets=temp/BBtargets.txt -c util.c`, "needs -outdir")
	w.refuse(`$CC -outdir=util.c -c util.c`, "-outdir=")
}

func TestAFLGoListsSurviveParallelCompiles(t *testing.T) {
	t.Parallel()
	const units, functions = 6, 400
	w := newWorkspace(t, "forms", oldestClang)
	for unit := range units {
		var source strings.Builder
		for function := range functions {
			fmt.Fprintf(&source, "int function_%d_%d(void) { return 1; }\n", unit, function)
		}
		w.write(fmt.Sprintf("unit%d.c", unit), source.String())
	}
	w.run(`ls unit*.c | xargs -P 6 -n 1 $CC -outdir=lists -c`)
	want := fmt.Sprint(units * functions)
	w.expect(`sort -u lists/Fnames.txt | grep -cxE 'function_[0-9]_[0-9]+'`, want)
	w.expect(`sort -u lists/BBnames.txt | grep -cxE 'unit[0-9].c:[0-9]+:'`, want)
}

// carried returns the distance section of a linked file.
func (w *workspace) carried(name string) string {
	w.t.Helper()
	file, err := elf.Open(w.path(name))
	if err != nil {
		w.t.Fatal(err)
	}
	defer func() { _ = file.Close() }()
	section := file.Section("__fgo_dist")
	if section == nil || section.Flags&elf.SHF_ALLOC == 0 {
		w.t.Fatalf("%s has no allocated distance section", name)
	}
	data, err := section.Data()
	if err != nil {
		w.t.Fatal(err)
	}
	return string(data)
}

func TestDistancesAreCarriedOnce(t *testing.T) {
	t.Parallel()
	const text = "util.c:2,0\nodd \"é\\1.c:5,10.5\n"
	for _, clang := range []string{oldestClang, newestClang} {
		w := newWorkspace(t, "forms", clang)
		w.write("old.txt", strings.ReplaceAll(text, "\n", "\r\n"))
		w.write("new.txt", "main.c:5,0\n")
		w.run(`$CC -distance=old.txt -c main.c; $CC -distance=old.txt -no-integrated-as -c util.c`)
		for _, linker := range []string{"bfd", "gold", "lld"} {
			w.expect(`$CC main.o util.o -s -Wl,--gc-sections -fuse-ld=`+linker+`; ./a.out`, "42")
			if got := w.carried("a.out"); got != "fgo-distance 1\n"+text+"\x00" {
				t.Errorf("%s, %s: the program carries %q", clang, linker, got)
			}
		}
		w.run(`$CC -distance=new.txt main.o util.o`)
		if got := w.carried("a.out"); got != "fgo-distance 1\nmain.c:5,0\n\x00" {
			t.Errorf("%s: after a link with other distances, the program carries %q", clang, got)
		}
		w.refuse(`$CC -distance=nothing.txt -c util.c`, "nothing.txt")
		w.refuse(`$CC -distance=empty.c -c util.c`, "holds no distances")
	}
}

func TestShimsLeaveOtherFilesAlone(t *testing.T) {
	t.Parallel()
	w := newWorkspace(t, "forms", oldestClang)
	w.run(`fgo aflgo-shims "it's \$here"; fgo aflgo-shims "it's \$here"; ./it*/afl-clang-fast one.c`)
	w.requireProbes("a.out")
	w.write("real/afl-fuzz", "precious")
	w.refuse(`fgo aflgo-shims real`, "is not one of fgo's shims")
	w.expect(`ls real; cat real/afl-fuzz`, "afl-fuzz\nprecious")
}
