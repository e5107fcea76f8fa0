package wrapper

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
	"testing"
)

// fixedAddresses starts a program without address randomisation, of which some
// kernels have more than the sanitizers of clang 14 can bear.
const fixedAddresses = "setarch -R "

var findingParts = regexp.MustCompile(`(ERROR|WARNING): \w+Sanitizer: [\w-]+|runtime error: [a-z ]+|\b(address|undefined|memory|leak|main)\.c:\d+`)

// finding is the kind of a program's sanitizer report, and its source lines.
func (w *workspace) finding(program string) []string {
	return findingParts.FindAllString(w.try(fixedAddresses+program).stderr, -1)
}

func TestSanitizersFindWhatTheyDoWithClang(t *testing.T) {
	t.Parallel()
	const (
		executable = `$CC $flags main.c $bug.c`
		library    = `$CC $flags -shared -fPIC $bug.c -o bug.so; $CC $flags main.c ./bug.so`
	)
	// Every pair of clang, level and kind of link occurs.
	builds := []struct{ name, clang, level, script string }{
		{"executable", oldestClang, "-O0", executable},
		{"library", oldestClang, "-O2", library},
		{"executable", newestClang, "-O2", executable},
		{"library", newestClang, "-O0", library},
	}
	for _, sanitizer := range []string{"address", "undefined", "memory", "leak"} {
		for _, build := range builds {
			t.Run(sanitizer+"/"+build.clang+"/"+build.name, func(t *testing.T) {
				t.Parallel()
				script := fmt.Sprintf(`bug=%s; flags="-g %s -fsanitize=$bug"; %s`, sanitizer, build.level, build.script)
				plain, wrapped := newPlainWorkspace(t, "bugs", build.clang), newWorkspace(t, "bugs", build.clang)
				plain.run(script)
				wrapped.run(script)
				wrapped.requireProbes("a.out")
				want := plain.finding("./a.out")
				if !slices.ContainsFunc(want, func(part string) bool { return strings.HasPrefix(part, sanitizer+".c:") }) {
					t.Fatalf("clang's build reports %q", want)
				}
				if got := wrapped.finding("./a.out"); !slices.Equal(got, want) {
					t.Errorf("got %q, want %q", got, want)
				}
			})
		}
	}
}

func TestSanitizersRunOnce(t *testing.T) {
	t.Parallel()
	const checks = `$CC -O1 -fsanitize=address -S address.c -o - | grep -c 'call.*__asan_'`
	for _, clang := range []string{oldestClang, newestClang} {
		want := newPlainWorkspace(t, "bugs", clang).run(checks)
		newWorkspace(t, "bugs", clang).expect(checks, strings.TrimSpace(want))
	}
}

func TestCleanProgramStaysClean(t *testing.T) {
	t.Parallel()
	w := newWorkspace(t, "bugs", newestClang)
	for _, flags := range []string{"-O0 -fsanitize=address,undefined", "-O2 -fsanitize=memory", "-O1 -fsanitize=thread"} {
		if got := w.try(`$CXX clean.cpp ` + flags + `; ` + fixedAddresses + `./a.out`); got != (outcome{status: 23}) {
			t.Errorf("%s: %+v", flags, got)
		}
	}
}

func TestAFLVariables(t *testing.T) {
	t.Parallel()
	w := newWorkspace(t, "bugs", newestClang)
	w.refuse(`AFL_USE_ASAN=1 $CC main.c address.c; ./a.out`, "address.c:4")
	w.refuse(`AFL_USE_MSAN=1 $CC main.c memory.c; ./a.out`, "memory.c:5")
	w.refuse(`AFL_USE_LSAN=1 $CC main.c leak.c; ./a.out`, "leak.c:5")
	w.expect(`AFL_USE_UBSAN=1 $CC main.c undefined.c; ./a.out || kill -l $?`, "ILL")
	w.expect(`AFL_HARDEN=1 $CC -c main.c; nm main.o | grep -c __stack_chk_fail`, "1")
	w.refuse(`AFL_USE_CFISAN=1 $CC -c main.c`, "needs link-time optimisation")
}

func TestHarnesses(t *testing.T) {
	t.Parallel()
	for _, clang := range []string{oldestClang, newestClang} {
		w := newWorkspace(t, "bugs", clang)
		w.run(`printf 123456789 >nine; printf '!' >bang`)
		w.expect(`$CC -fsanitize=fuzzer harness.c -o h; ./h nine`, "root 3")
		w.requireProbes("h")
		w.expect(`nm h | grep -c FuzzerDriver || true`, "0")

		// As OSS-Fuzz builds, with the entry point in an archive.
		w.run(`flags='-O1 -fsanitize=address,fuzzer-no-link' LIB_FUZZING_ENGINE=-fsanitize=fuzzer
			$CC $flags -c harness.c; ar rc harness.a harness.o; $CXX $flags harness.a $LIB_FUZZING_ENGINE -o oss`)
		w.expect(fixedAddresses+`./oss nine`, "root 3")
		w.refuse(fixedAddresses+`./oss bang`, "harness.c:7")

		w.refuse(`$CC -fsanitize=fuzzer-no-link harness.c -lm`, "main")
		w.expect(`$CC -Wall -Werror persistent.c -o c; ./c <nine; $CXX -x c++ persistent.c -o cxx; ./cxx <bang`, "123456789\n!")
	}
}
