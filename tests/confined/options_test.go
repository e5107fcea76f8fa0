package confined

import (
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"fgo/internal/testkit"
)

const optionsHead = "--fgo1 options\n"

type outcome struct {
	Execs    int
	Restored int `json:"restored_execs"`
	Targets  []struct{ Status string }
	Crashes  []struct {
		Options   []string
		Reproduce string
	}
}

func (h home) outcome(folder string) (o outcome) {
	h.check(json.Unmarshal([]byte(h.read(h.path(folder+"/result.json"))), &o))
	return o
}

func (h home) lineOf(file, text string) string {
	before, _, _ := strings.Cut(h.read("testdata/"+file), text)
	return fmt.Sprintf("%s:%d", file, strings.Count(before, "\n")+1)
}

func TestOptionsAreLearnedAndSolved(t *testing.T) {
	for _, c := range []struct{ parser, arguments, learned, options string }{
		{"GETOPT", "@@", "5 options: -x -m --mode --level --quiet", `^--level (-m|--mode) -x 4711 fast$`},
		{"GETOPT", "--quiet", "5 options", `^--level (-m|--mode) -x 4711 fast$`},
		{"ARGP", "@@", "--level", `^--level (-m|--mode) -x 4711 fast$`},
		{"BY_HAND", "check @@", "4 options: --mode --level= --quiet -x", `^--level=4711 --mode -x fast$`},
	} {
		t.Run(c.parser+" "+c.arguments, func(t *testing.T) {
			h := newHome(t)
			h.build("tool", "-D"+c.parser)
			h.write("seed", "some text\n")
			h.run(0, "./fgo fuzz --vary-options --repeatable -s 1 -E 200000 --until crash --target "+h.lineOf("tool.c", "    abort();")+
				" -i seed -o out -- ./tool "+c.arguments, c.learned, "Verdict: crashed", "may name a file")
			o := h.outcome("out")
			if bug := o.Crashes[0]; !regexp.MustCompile(c.options).MatchString(strings.Join(slices.Sorted(slices.Values(bug.Options)), " ")) {
				t.Errorf("the options are %q", bug.Options)
			}
			if 10*o.Restored < 9*o.Execs {
				t.Errorf("%d of %d runs were restored", o.Restored, o.Execs)
			}
			h.run(0, o.Crashes[0].Reproduce+"; test $? = 134")
		})
	}
}

func TestOptionsTravelWithAnInput(t *testing.T) {
	h := newHome(t)
	h.build("tool", "-DGETOPT")
	h.write("long", "Z and more"+optionsHead+"--quiet\n-x\n--level 4711\n-m slow\n--mode fast\n")
	h.run(2, "./fgo replay -i long -- ./tool @@", "add --vary-options")
	h.run(0, "./fgo fuzz -E 10 -i long -o plain -- ./tool @@", "add --vary-options")
	h.run(1, "./fgo fuzz --fail-on crash -E 10 -i long -o gate -- ./tool @@", "ran without the options")
	h.run(0, "./fgo merge -i long -o merged -- ./tool @@", "ran as plain files")
	if output := h.run(3, "./fgo replay -i long -- ./tool -x --level 4711 --mode fast @@"); strings.Contains(output, "options:") {
		t.Error(output)
	}
	h.run(3, "./fgo replay --vary-options -i long -- ./tool @@", "options: --quiet -x --level 4711 -m slow --mode fast")
	h.run(3, "./fgo replay --vary-options -f fixed --target main -i long -- ./tool fixed")
	h.run(0, "./fgo minimize --vary-options -i long -o short -- ./tool @@")
	if short := h.read(h.path("short")); short != "Z"+optionsHead+"-x\n--level 4711\n--mode fast\n" {
		t.Errorf("minimised to %q", short)
	}
	// The user's own arguments come last, and so win.
	h.run(0, "./fgo replay --vary-options -i long -- ./tool --level 1 @@")

	h.run(0, "./fgo fuzz --vary-options --executor fork -M one -E 100 -i long -o out -- ./tool @@", "ABRT")
	h.run(0, "./fgo fuzz -M one -E 100 -i - -o out -- ./tool @@", "with the options -x --level 4711 --mode fast")
	h.write("near", "A"+optionsHead+"-x\n--level 4711\n--mode fast\n")
	h.run(0, "./fgo fuzz --vary-options -M first -E 3 -i near -o shared -- ./tool @@")
	h.run(0, "./fgo fuzz --vary-options -S second -s 1 -E 300 -o shared -- ./tool @@; grep -l 'level 4711' shared/second/queue/*sync:first*")

	h.run(2, "./fgo fuzz --vary-options -G 8 -o other -- ./tool @@", "at least -G")
	h.run(2, "./fgo fuzz --vary-options --socket -o other -- ./tool", "exclude each other")
	h.run(0, "./fgo fuzz --vary-options -E 10 -o other -- ./tool @@ copy.txt", "write @@.out")
}

func TestAReportsOptionsAreTriedFirst(t *testing.T) {
	h := newHome(t)
	h.build("tool", "-DGETOPT")
	h.write("seed", "Z")
	h.write("report", "$ ./tool -xm fast --level 4711 /tmp/poc\n==1==ERROR: AddressSanitizer: ABRT on unknown address 0x1 (pc 0x1 bp 0x1 sp 0x1 T0)\n"+
		"    #0 0x1 in main /src/"+h.lineOf("tool.c", "    abort();")+"\n")
	h.run(0, "./fgo fuzz --vary-options --targets report --until crash -E 5 -i seed -o out -- ./tool @@", "options first: -xm fast --level 4711", "Verdict: crashed")
	h.run(1, "./fgo fuzz --targets report --until crash -E 5 -i seed -o plain -- ./tool @@", "add --vary-options")
}

func TestOptionsChangeNothingOutside(t *testing.T) {
	h := newHome(t)
	h.build("vandal")
	h.write("outside/written", "precious")
	h.write("outside/deleted", "precious")
	h.copy("outside/tool", h.path("vandal"))
	before, goals, deeds := h.listing("outside"), "", []string{"output", "append", "delete", "exec"}
	for _, deed := range deeds {
		goals += " --target " + h.lineOf("vandal.c", `refused("`+deed)
	}
	h.run(0, "./fgo fuzz --vary-options --fail-on crash -s 1 -E 100000 -o out"+goals+" -- ./vandal @@", "Inputs reach all 4 goals")
	if o, after := h.outcome("out"), h.listing("outside"); after != before || o.Execs < 100000 {
		t.Fatalf("%d runs changed\n%sinto\n%s", o.Execs, before, after)
	}
	for _, option := range []string{"-o 1", "-a", "--delete", "--exec"} {
		h.write("deed", optionsHead+option)
		h.run(0, "./fgo replay --vary-options -i deed -- ./vandal @@")
		h.run(3, "./fgo replay --vary-options --no-confine -i deed -- ./vandal @@")
	}
}

func TestTheSummarySaysWhenTheInputIsNotToBlame(t *testing.T) {
	h := newHome(t)
	h.write("caller.c", h.read("testdata/caller.c"))
	testkit.Need(t, "clang")
	build := exec.CommandContext(t.Context(), filepath.Join(testkit.Bin(t), "fgo-cc"), "-g", "-O0", "-fsanitize=address", "caller.c", "-o", "caller")
	build.Dir, build.Env = h.dir, append(os.Environ(), "FGO_CACHE="+testkit.RuntimeCache(t))
	h.check(build.Run())
	h.write("seed", "a\x01")
	h.write("report", fmt.Sprintf("==1==ERROR: AddressSanitizer: heap-buffer-overflow on address 0x21 at pc 0x1 bp 0x1 sp 0x1\nREAD of size 1 at 0x21 thread T0\n"+
		"    #0 0x1 in get /src/%s\n    #1 0x2 in show /src/%s\n    #2 0x3 in main /src/%s\n",
		h.lineOf("caller.c", "int get"), h.lineOf("caller.c", "int show"), h.lineOf("caller.c", "sum += ")))
	const rest = " -s 1 -E 1000 -i seed -o out -- ./caller @@; cat out/result.json; rm -r out"
	h.run(0, "./fgo fuzz --targets report"+rest, "No input decides this branch: it depends on the option -v.", `"not_input": true`)
	h.run(0, "./fgo fuzz --target "+h.lineOf("caller.c", `puts("tracing`)+rest, "it depends on the environment variable CALLER_TRACE.")
	if output := h.run(0, "./fgo fuzz --target "+h.lineOf("caller.c", `puts("impossible`)+rest, "never went"); strings.Contains(output, "depends") {
		t.Error(output)
	}
	h.run(0, "./fgo fuzz --vary-options --targets report --until crash -s 1 -E 100000 -i seed -o out -- ./caller @@", "Verdict: crashed", "/caller -v ")
}
