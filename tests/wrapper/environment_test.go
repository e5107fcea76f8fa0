package wrapper

import (
	"fmt"
	"os"
	"strings"
	"syscall"
	"testing"

	"fgo/internal/testkit"
)

func TestChoiceOfCompiler(t *testing.T) {
	t.Parallel()
	w := newWorkspace(t, "forms", oldestClang)
	const major = ` -dumpversion | cut -d. -f1`
	w.expect(`FGO_CLANG=clang-19 $CC`+major, "19")
	w.expect(`FGO_CLANG= AFL_CC=clang-19 AFL_CXX=clang++-22 $CXX`+major, "22")
	w.refuse(`FGO_CLANG=no-such-clang $CC -c util.c`, "FGO_CLANG=no-such-clang does not name a compiler")
	w.refuse(`FGO_CLANG=fgo-cc $CC -c util.c`, "other than this wrapper")
	w.refuse(`FGO_CLANG=gcc $CC -c util.c`, "is not clang")
	w.refuse(`FGO_CLANG= PATH=/nowhere $(command -v fgo-cc) -c util.c`, "there is no clang in PATH")

	w.run(`mkdir numbered; ln -s $(command -v clang-22) $(command -v clang-19) numbered; ln -s clang-19 numbered/clang-9`)
	w.expect(`FGO_CLANG= PATH=$PWD/numbered $(command -v fgo-cc)`+major, "22")
	w.run(`FGO_CLANG=numbered/clang-22 $CXX throw.cpp; ./a.out`)

	w.write("old/clang", "#!/bin/sh\necho 'clang version 11.0.1' >&2; exit 1\n")
	w.refuse(`chmod +x old/clang; FGO_CLANG=old/clang $CC -c util.c`, "fgo needs 14 or later")
}

func TestWrapperInstalledAsClangDoesNotRecurse(t *testing.T) {
	t.Parallel()
	w := newWorkspace(t, "forms", oldestClang)
	w.write("script/clang", "#!/bin/sh\nexec fgo-cc \"$@\"\n")
	w.run(`chmod +x script/clang; mkdir link; ln -s $(command -v fgo-cc) link/clang; ln -s $(command -v fgo-c++) link/clang++`)
	for _, dir := range []string{"link", "script"} {
		w.expect(`export FGO_CLANG= PATH=$PWD/`+dir+`:$PATH; clang one.c -o c; ./c; $CXX throw.cpp -o cxx; ./cxx`, "one\ncaught")
		w.requireProbes("c")
		w.requireProbes("cxx")
	}
}

func TestOtherTargetsAreRefused(t *testing.T) {
	t.Parallel()
	w := newWorkspace(t, "forms", oldestClang)
	for _, flag := range []string{"-m32", "-mx32", "--target=aarch64-linux-gnu", "--target=x86_64-apple-darwin"} {
		w.refuse(`$CC -c util.c `+flag, "x86-64 Linux programs only")
	}
	w.run(`test ! -e util.o`)
}

func TestSameInputGivesSameBytes(t *testing.T) {
	t.Parallel()
	for _, clang := range testkit.Clangs {
		w := newWorkspace(t, "forms", clang)
		w.run(`$CXX -O2 -g throw.cpp util.cpp -o first; FGO_CACHE=$PWD/fresh $CXX -O2 -g throw.cpp util.cpp -o second; cmp first second`)
	}
}

func TestRuntimeCache(t *testing.T) {
	t.Parallel()
	w := newWorkspace(t, "forms", oldestClang)
	w.env = append(w.env, "FGO_CACHE=", "FGO_NO_PRELOAD=1")
	w.run(`$CC -fPIC -c util.c`)
	const link = `$CC -shared util.o -o a.so`
	count := func(dir string) string { return `; ls -A ` + dir + ` | wc -l` }

	w.expect(`for i in 1 2 3 4; do $CC -shared util.o -o $i.so & jobs+=($!); done; for job in ${jobs[@]}; do wait $job; done; cmp 1.so 4.so`+count("~/.cache/fgo"), "2")
	w.run(`for file in ~/.cache/fgo/*; do : >$file; done; ` + link + `; cmp a.so 1.so`)

	// A file in place of the folder stops root too.
	fallback := fmt.Sprintf("$TMPDIR/fgo-cache-%d", os.Geteuid())
	w.expect(`mkdir home; touch home/.cache; HOME=$PWD/home `+link+count(fallback), "2")
	w.run(`HOME=$PWD/missing ` + link + `; test ! -e missing; env -u HOME ` + link + `; cmp a.so 1.so`)

	// Anyone could have written to this folder.
	w.run(`chmod 777 ` + fallback + `; for file in ` + fallback + `/*; do echo junk >$file; done; env -u HOME ` + link + `; cmp a.so 1.so`)
	w.run(`TMPDIR=$PWD/missing $CC -c main.c`)
}

func TestClangIsLoadedOnce(t *testing.T) {
	t.Parallel()
	const loads = `; LD_DEBUG=files LD_DEBUG_OUTPUT=log $CC -c util.c; grep -l libLLVM log.* | wc -l; rm log.*`
	for _, clang := range testkit.Clangs {
		w := newWorkspace(t, "forms", clang)
		w.expect(`$CC -c util.c -o first.o`+loads, "1")
		w.expect(`export FGO_NO_PRELOAD=1`+loads+`; cmp util.o first.o`, "3")
		w.expect(`export LD_PRELOAD=libm.so.6`+loads, "3")
	}
}

func TestDamagedForkerIsNotNoticed(t *testing.T) {
	t.Parallel()
	w := newWorkspace(t, "forms", oldestClang)
	w.expect(`export FGO_CACHE="$PWD/a b:c"; $CC -c util.c -o first.o; echo junk >"$FGO_CACHE"/forker-*; $CC -c util.c 2>&1; cmp util.o first.o`, "")
}

func TestSignalsLeaveNothing(t *testing.T) {
	t.Parallel()
	for _, sig := range []syscall.Signal{syscall.SIGINT, syscall.SIGTERM, syscall.SIGKILL} {
		w := newWorkspace(t, "forms", oldestClang)
		w.run(`mkdir out; mkfifo slow.h; echo '#include "slow.h"' >slow.c`)
		script := `exec $CC util.c slow.c -o out/p`
		if sig == syscall.SIGKILL {
			script = `exec $CC -c slow.c -o out/slow.o`
		}
		command := w.command(script)
		var said strings.Builder
		command.Stdout = &said // Wait returns only when every child has closed it
		if err := command.Start(); err != nil {
			t.Fatal(err)
		}
		// This returns when the compiler has opened the header.
		header, err := os.OpenFile(w.path("slow.h"), os.O_WRONLY, 0)
		if err != nil {
			t.Fatal(err)
		}
		if err := command.Process.Signal(sig); err != nil {
			t.Fatal(err)
		}
		_ = command.Wait()
		_ = header.Close()
		if got := command.ProcessState.Sys().(syscall.WaitStatus); got.Signal() != sig {
			t.Errorf("after %v the wrapper ends with %v", sig, command.ProcessState)
		}
		if left := append(files(t, w.path("out")), files(t, w.tmp)...); len(left) > 0 {
			t.Errorf("%v leaves %q", sig, left)
		}
	}
}

func TestCcacheInFront(t *testing.T) {
	t.Parallel()
	testkit.Need(t, "ccache")
	w := newWorkspace(t, "forms", oldestClang)
	w.expect(`ccache $CC -MD -c util.c; rm util.o; ccache $CC -MD -c util.c; ccache --print-stats | awk '/cache_hit/ { n += $2 } END { print n }'`, "1")
	w.requireProbes("util.o")
	w.expect(`ccache $CC main.c util.o; ./a.out`, "42")
}

func TestColoursOnATerminal(t *testing.T) {
	t.Parallel()
	testkit.Need(t, "script")
	w := newWorkspace(t, "forms", newestClang)
	const onTerminal = `TERM=xterm script -qec "$CC -c bad.c %s" /dev/null </dev/null || true`
	if got := w.run(fmt.Sprintf(onTerminal, "")); !strings.Contains(got, "\x1b[0;1;31merror") {
		t.Errorf("no colours in %q", got)
	}
	if got := w.run(fmt.Sprintf(onTerminal, "-fno-color-diagnostics")); strings.Contains(got, "\x1b") {
		t.Errorf("colours in %q", got)
	}
}

func TestMacros(t *testing.T) {
	t.Parallel()
	w := newWorkspace(t, "forms", oldestClang)
	w.write("macros.c", "__AFL_COMPILER FUZZING_BUILD_MODE_UNSAFE_FOR_PRODUCTION _FORTIFY_SOURCE\n")
	const off = "1 FUZZING_BUILD_MODE_UNSAFE_FOR_PRODUCTION _FORTIFY_SOURCE"
	w.expect(`$CC -E -P macros.c -D_FORTIFY_SOURCE=2`, "1 1 2")
	w.expect(`FGO_NO_FUZZING_MODE=1 $CC -E -P macros.c`, off)
	w.expect(`$CC -E -P macros.c -UFUZZING_BUILD_MODE_UNSAFE_FOR_PRODUCTION`, off)
	w.expect(`AFL_USE_ASAN=1 $CC -E -P macros.c -D_FORTIFY_SOURCE=2`, "1 1 _FORTIFY_SOURCE")
}

func TestLineTablesAreAlwaysThere(t *testing.T) {
	t.Parallel()
	for _, clang := range testkit.Clangs {
		w := newWorkspace(t, "forms", clang)
		for _, flags := range []string{"", "-g -g0", "-gline-directives-only", "-save-temps", "-g -gsplit-dwarf"} {
			w.expect(`$CC -O1 `+flags+` one.c; readelf -wL a.out | grep -m1 -o '^one.c  *2' | tr -s ' '`, "one.c 2")
		}
	}
}
