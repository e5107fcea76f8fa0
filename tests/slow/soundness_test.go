//go:build slow

package slow

import (
	"bufio"
	"bytes"
	"debug/elf"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"testing"

	"fgo/analysis"
	"fgo/internal/testkit"
	"fgo/rt"
)

// A witness compares a program's graph with what its runs really do. It reads
// valgrind's trace of instructions and memory accesses, in which a write to a
// counter is a block being run. The program must not be position-independent.
type witness struct {
	t              *testing.T
	p              *analysis.Program
	counters, text *elf.Section

	calls map[call]bool
	runs  []map[analysis.BlockID]span
}

type call struct {
	from analysis.BlockID // 0 if outside code made it
	to   analysis.FuncID
}

// A span is the first and the last time that a block ran.
type span struct{ first, last int }

func newWitness(t *testing.T, program string) *witness {
	t.Helper()
	p, err := analysis.Load(program)
	if err != nil {
		t.Fatal(err)
	}
	f, err := elf.Open(p.Path)
	if err != nil {
		t.Fatal(err)
	}
	defer func() { _ = f.Close() }()
	return &witness{t: t, p: p, counters: f.Section(rt.CounterSection), text: f.Section(".text"), calls: map[call]bool{}}
}

func (w *witness) watch(args ...string) {
	w.t.Helper()
	// Valgrind cannot read the debug information of a recent clang.
	stripped := filepath.Join(w.t.TempDir(), filepath.Base(w.p.Path))
	if out, err := exec.Command("strip", "-o", stripped, w.p.Path).CombinedOutput(); err != nil {
		w.t.Fatalf("%v: %s", err, out)
	}
	trace, log, err := os.Pipe()
	if err != nil {
		w.t.Fatal(err)
	}
	defer func() { _ = trace.Close() }()
	command := exec.Command(testkit.Need(w.t, "valgrind"), append([]string{"--tool=lackey", "--trace-mem=yes", "--log-fd=3", stripped}, args...)...)
	command.ExtraFiles = []*os.File{log}
	if err := command.Start(); err != nil {
		w.t.Fatal(err)
	}
	_ = log.Close()
	w.follow(bufio.NewScanner(trace))
	_ = command.Wait() // the program may reject its input
}

// follow keeps a shadow stack, to know in which block each call is made.
func (w *witness) follow(trace *bufio.Scanner) {
	type frame struct {
		slot  uint64 // of the return address
		block analysis.BlockID
	}
	var stack []frame
	var block analysis.BlockID
	var at, next, stored, loaded uint64
	blocks := map[analysis.BlockID]span{}
	for now := 0; trace.Scan(); now++ {
		kind, address, size := parseAccess(trace.Bytes())
		switch slot := address - w.counters.Addr; {
		case kind == 'I':
			if address != next && stored != 0 { // a call
				if stack = append(stack, frame{stored, block}); at-w.text.Addr >= w.text.Size {
					block = 0
				}
			} else if i := len(stack) - 1; address != next && loaded != 0 { // a return, or a jump through memory
				for ; i >= 0 && stack[i].slot <= loaded; i-- {
					block, stack = stack[i].block, stack[:i]
				}
			}
			at, next, stored, loaded = address, address+size, 0, 0
		case kind != 'L' && kind != 0 && slot < w.counters.Size && w.p.Blocks[slot].Func != analysis.NoFunc:
			b := analysis.BlockID(slot)
			if f := w.p.Blocks[b].Func; w.p.Funcs[f].Entry == b {
				w.calls[call{block, f}] = true
			}
			s, seen := blocks[b]
			if !seen {
				s.first = now
			}
			block, blocks[b] = b, span{s.first, now}
		case kind == 'S' && size == 8:
			stored = address
		case kind == 'L' && size == 8:
			loaded = address
		}
	}
	w.runs = append(w.runs, blocks)
}

// parseAccess reads a line such as "I  0401ab70,3" or " S 1ffefffd38,8".
func parseAccess(line []byte) (kind byte, address, size uint64) {
	if len(line) < 4 || line[2] != ' ' {
		return 0, 0, 0
	}
	a, s, _ := bytes.Cut(line[3:], []byte(","))
	address, _ = strconv.ParseUint(string(a), 16, 64)
	size, _ = strconv.ParseUint(string(s), 10, 64)
	return max(line[0], line[1]), address, size
}

// requireSound requires that every call made is an edge, and that for a sample of
// goals no dead block ran before the goal did.
func (w *witness) requireSound() {
	const goalsTried = 150
	p, indirect := w.p, 0
	for c := range w.calls {
		from := &p.Blocks[c.from]
		if c.from != 0 && !slices.Contains(from.Direct, c.to) && !slices.Contains(from.Indirect, c.to) {
			w.t.Errorf("%s calls %s without an edge", p.Funcs[from.Func].Name, p.Funcs[c.to].Name)
		} else if !p.Routed(p.Funcs[c.to].Entry) {
			w.t.Errorf("%s ran, but has no route", p.Funcs[c.to].Name)
		}
		if slices.Contains(from.Indirect, c.to) {
			indirect++
		}
	}
	ran := map[analysis.BlockID]span{}
	for _, run := range w.runs {
		maps.Copy(ran, run)
	}
	goals, deadRun := slices.Sorted(maps.Keys(ran)), 0
	for i, id := range goals {
		// In a program that loops over its files, only goals before that loop leave much dead.
		if i%(1+len(goals)/goalsTried) != 0 && p.Funcs[p.Blocks[id].Func].Name != "main" {
			continue
		}
		classes := p.Aim(goals[i : i+1]).Classes
		for _, run := range w.runs {
			goal, reached := run[id]
			for b, s := range run {
				if classes[b] != analysis.Dead {
					continue
				}
				if deadRun++; reached && s.first < goal.last {
					w.t.Fatalf("dead block %d of %s ran before goal %d of %s",
						b, p.Funcs[p.Blocks[b].Func].Name, id, p.Funcs[p.Blocks[id].Func].Name)
				}
			}
		}
	}
	w.t.Logf("%d runs: %d blocks, %d distinct calls (%d indirect), %d dead blocks run; %+v",
		len(w.runs), len(ran), len(w.calls), indirect, deadRun, p.Calls)
	if indirect == 0 || deadRun == 0 {
		w.t.Error("the runs made no indirect call or met no dead block, and so prove nothing")
	}
}

// watchCampaign fuzzes a program briefly and watches a sample of the queue.
func (b tree) watchCampaign(program string, flags ...string) *witness {
	const inputsWatched = 25
	command := "fgo fuzz -s 1 -E 30000 -i seeds -o out -- " + program
	for _, flag := range flags {
		command += " " + flag
	}
	b.run(command + " @@")
	w := newWitness(b.t, filepath.Join(b.dir, program))
	queue, _ := filepath.Glob(filepath.Join(b.dir, "out", "queue", "id*"))
	for i := 0; i < len(queue); i += 1 + len(queue)/inputsWatched {
		w.watch(append(flags, queue[i])...)
	}
	return w
}

func TestObjdumpGraph(t *testing.T) {
	b := newTree(t, clangs[len(clangs)-1])
	b.run(`mkdir source seeds; tar -xf /usr/src/binutils/binutils-*.tar.xz -C source --strip-components=1
		LDFLAGS=-no-pie source/configure --disable-nls --disable-gprofng --disable-shared; make -j$JOBS all-binutils
		echo 'int square(int x) { return x * x; }' | $FGO_CLANG -O1 -g -c -x c - -o seeds/square.o`)
	w := b.watchCampaign("binutils/objdump", "-xdlW")
	w.requireSound()
	if c := w.p.Calls; c.MeanCallees > c.MeanBySignature/2 {
		t.Errorf("an indirect call has %.1f callees, over half of the %.1f that signatures give", c.MeanCallees, c.MeanBySignature)
	}
}

func TestYAMLGraph(t *testing.T) {
	b := newTree(t, clangs[len(clangs)-1])
	b.run(fetchYAML)
	b.run(`$CXX -O2 -no-pie -include cstdint -Iyaml-cpp/include yaml-cpp/src/*.cpp yaml-cpp/util/parse.cpp -o parse
		mkdir seeds; printf 'a: &x [1, "two", {b: !t c}]\nd: *x\ne: |\n  text\n' >seeds/document`)
	b.watchCampaign("./parse").requireSound()
}
