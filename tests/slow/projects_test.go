//go:build slow

// Package slow builds real projects from Debian's sources with nothing changed
// but CC and CXX. Run it with ./build.sh slow.
package slow

import (
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"testing"

	"fgo/analysis"
	"fgo/internal/testkit"
)

var clangs = []string{testkit.Clangs[0], testkit.Clangs[len(testkit.Clangs)-1]}

// A tree is a folder to build in, with one compiler.
type tree struct {
	t   *testing.T
	dir string
	env []string
}

func newTree(t *testing.T, clang string) tree {
	t.Helper()
	testkit.Need(t, clang)
	return tree{t, t.TempDir(), append(os.Environ(),
		"PATH="+testkit.Bin(t)+":"+os.Getenv("PATH"), "FGO_CLANG="+clang, "FGO_CACHE="+testkit.RuntimeCache(t),
		"CC=fgo-cc", "CXX=fgo-c++", "JOBS="+strconv.Itoa(runtime.GOMAXPROCS(0)))}
}

func newPlainTree(t *testing.T, clang string) tree {
	t.Helper()
	b := newTree(t, clang)
	b.env = append(b.env, "CC="+clang, "CXX="+strings.Replace(clang, "clang", "clang++", 1))
	return b
}

// run requires that a script succeeds, and returns what it printed.
func (b tree) run(script string) string {
	b.t.Helper()
	command := exec.Command("bash", "-e", "-o", "pipefail", "-c", script)
	command.Dir, command.Env = b.dir, b.env
	output, err := command.CombinedOutput()
	if err != nil {
		b.t.Fatalf("%s: %v\n%s", script, err, output[max(0, len(output)-8000):])
	}
	return string(output)
}

// requireGraph requires that a program or library carries a graph of a real size.
func (b tree) requireGraph(name string) {
	b.t.Helper()
	program, err := analysis.Load(filepath.Join(b.dir, name))
	if err != nil {
		b.t.Fatal(err)
	}
	if len(program.Blocks) < 1000 {
		b.t.Errorf("%s has only %d blocks", name, len(program.Blocks))
	}
}

func eachClang(t *testing.T, test func(t *testing.T, clang string)) {
	for _, clang := range clangs {
		t.Run(clang, func(t *testing.T) { test(t, clang) })
	}
}

func TestBinutils(t *testing.T) {
	for name, programs := range map[string]string{"disable-shared": "binutils", "enable-shared": "binutils/.libs"} {
		t.Run(name, func(t *testing.T) {
			eachClang(t, func(t *testing.T, clang string) {
				b := newTree(t, clang)
				b.run(`mkdir source; tar -xf /usr/src/binutils/binutils-*.tar.xz -C source --strip-components=1
					source/configure --disable-nls --disable-gprofng --` + name + `; make -j$JOBS all-binutils`)
				b.run(`test "$(binutils/cxxfilt _ZN3fgo3runEi)" = 'fgo::run(int)'
					echo 'int square(int x) { return x * x; }' | $FGO_CLANG -O1 -c -x c - -o square.o
					binutils/objdump -d square.o | grep imul; binutils/readelf -s square.o | grep square
					mkdir seeds; cp square.o seeds
					fgo fuzz --target bfd_section_from_shdr --until reached -s 1 -E 20000 -i seeds -o out -- binutils/objdump -d @@`)
				b.run(`fgo distance --target bfd_section_from_shdr -o distances binutils/objdump`)
				b.requireGraph(programs + "/readelf")
			})
		})
	}
}

const evaluator = `#include "duktape.h"
#include <stdio.h>
int main(void) {
    static char text[4096];
    size_t size = fread(text, 1, sizeof text, stdin);
    duk_context *context = duk_create_heap_default();
    duk_peval_lstring(context, text, size);
    puts(duk_safe_to_string(context, -1));
    duk_destroy_heap(context);
}`

func TestDuktape(t *testing.T) {
	eachClang(t, func(t *testing.T, clang string) {
		b := newTree(t, clang)
		b.env = append(b.env, "EVALUATOR="+evaluator)
		b.run(`echo "$EVALUATOR" >main.c; $CC -O2 main.c /usr/share/duktape/duktape.c -I/usr/share/duktape -lm -o duk`)
		got := b.run(`mkdir seeds; ./duk <<<'try { null.x } catch (e) { JSON.stringify([3, 1, 2].sort()) + /b+/.exec("abbc") + e.name }'`)
		if got != "[1,2,3]bbTypeError\n" {
			t.Errorf("duktape printed %q", got)
		}
		b.requireGraph("duk")
		b.run(`echo '1 + 2' >seeds/sum; fgo fuzz --target duk_regexp_compile --until reached -s 1 -E 2000000 -i seeds -o out -- ./duk`)
	})
}

// TestGoogletestLibrary is the quick part of TestGoogletest.
func TestGoogletestLibrary(t *testing.T) {
	eachClang(t, func(t *testing.T, clang string) {
		b := newTree(t, clang)
		b.run(`cmake -G Ninja /usr/src/googletest -DCMAKE_BUILD_TYPE=Release -DBUILD_GMOCK=OFF -DBUILD_SHARED_LIBS=ON -Dgtest_build_samples=ON
			ninja -j$JOBS sample1_unittest; googletest/sample1_unittest`)
		b.requireGraph("googletest/sample1_unittest")
	})
}

var (
	ctestResult = regexp.MustCompile(`Test +#\d+: (\S+) \.* *(?:\*\*\*)?([A-Za-z]+)`)
	gtestResult = regexp.MustCompile(`(?m)^\[ +(OK|FAILED) +\] (\S+)`)
)

// compareOwnTests requires that a project's tests end as they do with plain clang.
func compareOwnTests(t *testing.T, build, test string, result *regexp.Regexp, program string) {
	eachClang(t, func(t *testing.T, clang string) {
		outcomes := func(b tree) (lines []string) {
			b.run(build)
			for _, match := range result.FindAllStringSubmatch(b.run(test+" || true"), -1) {
				lines = append(lines, match[1]+" "+match[2])
			}
			slices.Sort(lines)
			return lines
		}
		wrapped := newTree(t, clang)
		want, got := outcomes(newPlainTree(t, clang)), outcomes(wrapped)
		if len(want) < 10 {
			t.Fatalf("with plain clang only these tests ran: %q", want)
		}
		for _, line := range want {
			if !slices.Contains(got, line) {
				t.Errorf("only with plain clang: %s", line)
			}
		}
		wrapped.requireGraph(program)
	})
}

func TestGoogletest(t *testing.T) {
	compareOwnTests(t, `cmake -G Ninja /usr/src/googletest -DBUILD_GMOCK=OFF -Dgtest_build_tests=ON -DCMAKE_CXX_FLAGS=-O1; ninja -j$JOBS`,
		`ctest -j$JOBS`, ctestResult, "googletest/gtest_unittest")
}

// fetchSource returns a script that gets a source package of Debian's. It asks the
// system's own mirror, and leaves the system's package lists alone.
func fetchSource(name string, options ...string) string {
	return `mkdir -p lists/partial
	apt-get indextargets --format 'deb-src $(REPO_URI) $(RELEASE) $(COMPONENT)' 'Created-By: Packages' |
		grep -E " $(. /etc/os-release; echo $VERSION_CODENAME) (main|universe)$" | grep -E 'debian|ubuntu' | sort -u >sources.list
	private="-o Dir::Etc::SourceList=$PWD/sources.list -o Dir::Etc::SourceParts=/dev/null -o Dir::State::Lists=$PWD/lists -o Dir::Cache=/dev/null"
	apt-get $private update; apt-get $private source ` + strings.Join(append(options, name), " ")
}

// fetchYAML unpacks yaml-cpp, which no binary package holds.
var fetchYAML = fetchSource("yaml-cpp") + "; mv yaml-cpp-*/ yaml-cpp"

func TestYAML(t *testing.T) {
	source := newTree(t, clangs[0])
	source.run(fetchYAML)
	t.Setenv("SOURCE", filepath.Join(source.dir, "yaml-cpp"))
	compareOwnTests(t, `cmake -G Ninja "$SOURCE" -DYAML_CPP_BUILD_TESTS=ON -DCMAKE_CXX_FLAGS=-O1; ninja -j$JOBS`,
		`test/yaml-cpp-tests`, gtestResult, "test/yaml-cpp-tests")
}
