package wrapper

import (
	"encoding/json"
	"testing"

	"fgo/internal/testkit"
)

// requireCrash fuzzes the project's program up to the abort in its library.
func (w *workspace) requireCrash(program string) {
	w.t.Helper()
	w.run(`rm -rf out; fgo fuzz --target check.c:9 --until crash -s 1 -E 200000 -i seeds -o out -- ` + program)
}

func TestBuildSystems(t *testing.T) {
	t.Parallel()
	systems := []struct {
		name, clang, configure, build, library string
		tools                                  []string
	}{
		{"autotools", oldestClang, `autoreconf -i; cd build; ../configure`, `make -C build`, ".libs/libcheck.so", []string{"autoreconf", "automake", "libtoolize"}},
		{"cmake", newestClang, `cmake -B build -G Ninja -DCMAKE_BUILD_TYPE=Release`, `ninja -C build`, "libcheck.so", []string{"cmake", "ninja"}},
		{"meson", "clang-19", `meson setup build`, `ninja -C build`, "libcheck.so", []string{"meson", "ninja"}},
	}
	for _, system := range systems {
		t.Run(system.name, func(t *testing.T) {
			t.Parallel()
			for _, tool := range system.tools {
				testkit.Need(t, tool)
			}
			w := newWorkspace(t, "project", system.clang)
			w.run(`mkdir build; (` + system.configure + `); ` + system.build)
			w.requireProbes("build/" + system.library)
			w.expect(`build/program <seeds/seed`, "good")

			// File times tick more slowly than these commands run.
			rebuilt := func(change string) string {
				return `touch stamp; sleep 0.02; ` + change + `; ` + system.build + ` >&2; find build -name '*.o' -newer stamp -printf '%f\n' | cut -d. -f1 | sort -u`
			}
			w.expect(rebuilt("true"), "")
			w.expect(rebuilt("touch magic.h"), "check")
			w.requireCrash("build/program")

			if system.name == "autotools" {
				w.expect(`grep -E 'MEMCMP|NO_SUCH|SIZEOF_LONG' build/config.h | grep -v '^/\* [DT]'`,
					"#define HAVE_MEMCMP 1\n/* #undef HAVE_NO_SUCH_FUNCTION */\n#define SIZEOF_LONG 8")
			}
		})
	}
}

func TestHiddenLibraryWorksInAnyProgram(t *testing.T) {
	t.Parallel()
	for _, linker := range []string{"bfd", "gold", "lld"} {
		t.Run(linker, func(t *testing.T) {
			t.Parallel()
			w := newWorkspace(t, "project", oldestClang)
			w.run(`$CC -O1 -shared -fPIC check.c marker.cpp size.S -o libcheck.so -z defs -Wl,--version-script=hide.map,--gc-sections -fuse-ld=` + linker)
			w.expect(`nm -D --defined-only libcheck.so | cut -d' ' -f3`, "check")
			w.expect(`$FGO_CLANG host.c -ldl -o host; ./host`, "11")
			w.expect(`$FGO_CLANG main.cpp ./libcheck.so -o plain; ./plain <seeds/seed`, "good")
			w.run(`$CXX main.cpp -L. -lcheck '-Wl,-rpath,$ORIGIN' -o program -fuse-ld=` + linker)
			w.requireCrash("./program")
		})
	}
}

func TestStaticProgramFuzzes(t *testing.T) {
	t.Parallel()
	w := newWorkspace(t, "project", newestClang)
	w.run(`$CC -O1 -static main.cpp check.c marker.cpp size.S -o program`)
	w.requireCrash("./program")
}

func TestAFLGoScriptRunsThroughTheShims(t *testing.T) {
	t.Parallel()
	testkit.Need(t, "python3")
	layouts := []struct{ name, variables, strategy string }{
		{"old", `COMPILER=afl-clang-fast GENERATOR=scripts/genDistance.sh FUZZER=afl-fuzz`, "aflgo"},
		{"new", `COMPILER=instrument/aflgo-clang INTERPRETER=python3 GENERATOR=distance/gen_distance_fast.py FUZZER=afl-2.57b/afl-fuzz FLAGS='-P 10'`, "fgo"},
	}
	for _, layout := range layouts {
		t.Run(layout.name, func(t *testing.T) {
			t.Parallel()
			w := newWorkspace(t, "project", oldestClang)
			w.run(`fgo aflgo-shims shims; AFLGO=$PWD/shims ` + layout.variables + ` bash -e aflgo-script.sh`)
			var result struct {
				Verdict, Strategy string
				Targets           []struct{ Line int }
			}
			if err := json.Unmarshal([]byte(w.read("obj/out/result.json")), &result); err != nil {
				t.Fatal(err)
			}
			if result.Verdict != "reached" && result.Verdict != "crashed" || result.Strategy != layout.strategy ||
				len(result.Targets) != 1 || result.Targets[0].Line != 9 {
				t.Errorf("the result is %+v", result)
			}
			w.refuse(`shims/scripts/gen_distance_fast.py . obj/temp nothing`, "no program named nothing")
			w.refuse(`mkdir copy; cp obj/program copy; shims/scripts/genDistance.sh . obj/temp`, "several programs fit")
		})
	}
}

func TestDemoFindsItsBug(t *testing.T) {
	t.Parallel()
	w := newWorkspace(t, "project", oldestClang)
	w.env = append(w.env, "ROOT="+testkit.Root(t))
	w.expect(`"$ROOT/examples/demo.sh" demo -s 1 -E 3000000 >log; grep -m1 -o read_region log`, "read_region")
}
