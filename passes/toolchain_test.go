package passes

import (
	"bytes"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"

	"fgo/internal/summary"
	"fgo/internal/testkit"
)

// toolchain is a clang and the user's flags.
type toolchain struct {
	major int
	flags []string
}

// eachToolchain runs test in parallel for every clang with every set of flags.
func eachToolchain(t *testing.T, flagSets []string, test func(*testing.T, toolchain)) {
	t.Parallel()
	for _, clang := range testkit.Clangs {
		major, err := strconv.Atoi(strings.TrimPrefix(clang, "clang-"))
		if err != nil {
			t.Fatal(err)
		}
		for _, flags := range flagSets {
			t.Run(clang+" "+flags, func(t *testing.T) {
				t.Parallel()
				test(t, toolchain{major, strings.Fields(flags)})
			})
		}
	}
}

func run(t testing.TB, input []byte, program string, args ...string) (stdout, stderr string) {
	t.Helper()
	cmd := exec.Command(testkit.Need(t, program), args...)
	var out, log bytes.Buffer
	cmd.Stdin, cmd.Stdout, cmd.Stderr = bytes.NewReader(input), &out, &log
	cmd.Env = append(os.Environ(), "ASAN_OPTIONS=detect_leaks=0:allow_user_segv_handler=1")
	if err := cmd.Run(); err != nil {
		t.Fatalf("%s: %v\n%.3000s", cmd, err, log.Bytes())
	}
	return out.String(), log.String()
}

// clang runs the driver that suits the fixture.
func (tc toolchain) clang(t testing.TB, fixture string, input []byte, args ...string) string {
	t.Helper()
	driver := fmt.Sprint("clang-", tc.major)
	if strings.HasSuffix(fixture, ".cpp") {
		driver, args = fmt.Sprint("clang++-", tc.major), append(args, "-std=c++20")
	}
	out, _ := run(t, input, driver, slices.Concat([]string{"-w", "-Qunused-arguments", "-gline-tables-only"}, tc.flags, args)...)
	return out
}

func (tc toolchain) emit(t testing.TB, fixture string) []byte {
	t.Helper()
	args := []string{"-S", "-emit-llvm", "-o", "-", filepath.Join("testdata", fixture)}
	for _, flag := range FrontendFlags(tc.major) {
		args = append(args, "-Xclang", flag)
	}
	return []byte(tc.clang(t, fixture, nil, args...))
}

func (tc toolchain) instrument(t testing.TB, fixture string, ir []byte) Result {
	t.Helper()
	result, err := Instrument(ir, Options{Source: fixture, ClangMajor: tc.major})
	if err != nil {
		t.Fatal(err)
	}
	return result
}

func (tc toolchain) verify(t *testing.T, ir []byte) {
	t.Helper()
	run(t, ir, fmt.Sprint("llvm-as-", tc.major), "-o", os.DevNull)
}

// observation is what testdata/observer.c saw of a run.
type observation struct {
	stdout   string
	acts     uint64
	counts   []uint64    // by slot
	compares [][5]uint64 // slot, info, left, right, length
}

// observe verifies the IR, links it with the observer and runs it.
func (tc toolchain) observe(t *testing.T, fixture string, ir []byte) observation {
	t.Helper()
	tc.verify(t, ir)
	observer, program := filepath.Join(t.TempDir(), "observer.o"), filepath.Join(t.TempDir(), "program")
	run(t, nil, fmt.Sprint("clang-", tc.major), "-c", "testdata/observer.c", "-o", observer)
	tc.clang(t, fixture, ir, "-Xclang", "-disable-llvm-passes", "-o", program, observer, "-x", "ir", "-")

	var seen observation
	var log string
	seen.stdout, log = run(t, nil, program)
	for line := range strings.Lines(log) {
		word, rest, _ := strings.Cut(line, " ")
		var numbers [5]uint64
		for i, field := range strings.Fields(rest) {
			if n, err := strconv.ParseUint(field, 10, 64); err == nil && i < len(numbers) {
				numbers[i] = n
			}
		}
		switch word {
		case "acts":
			seen.acts = numbers[0]
		case "count":
			seen.counts = append(seen.counts, numbers[0])
		case "compare":
			seen.compares = append(seen.compares, numbers)
		}
	}
	return seen
}

// slots lists a unit's blocks in the order in which the linker lays out their counters.
func slots(u *summary.Unit) []summary.Block {
	var blocks []summary.Block
	for _, f := range u.Funcs {
		blocks = append(blocks, f.Blocks...)
	}
	return blocks
}

// holds reports whether a block lists a line of the fixture.
func holds(u *summary.Unit, b summary.Block, fixture string, line uint32) bool {
	return slices.ContainsFunc(b.Lines, func(l summary.Line) bool {
		return l.Line == line && filepath.Base(u.Files[l.File]) == fixture
	})
}

// notes returns the comments that follow code in a fixture, by line.
func notes(t *testing.T, fixture string) map[uint32]string {
	t.Helper()
	text, err := os.ReadFile(filepath.Join("testdata", fixture))
	if err != nil {
		t.Fatal(err)
	}
	found := map[uint32]string{}
	for i, line := range strings.Split(string(text), "\n") {
		if _, note, ok := strings.Cut(line, " // "); ok && !strings.HasPrefix(note, "namespace") {
			found[uint32(i+1)] = note
		}
	}
	if len(found) == 0 {
		t.Fatalf("%s has no notes", fixture)
	}
	return found
}
