package solve

import (
	"bytes"
	"hash/crc32"
	"math/bits"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"testing"

	"fgo/analysis"
	"fgo/fuzz/internal/mutate"
	"fgo/fuzz/internal/rng"
	"fgo/rt"
)

type puzzle struct {
	name    string
	seed    string
	runs    int // all jobs together may take this many
	program func(s *sim, in []byte) bool
}

var zeros = strings.Repeat("\x00", 1000)

// word returns what follows a prefix, up to a semicolon.
func word(in []byte, prefix string) []byte {
	_, rest, _ := bytes.Cut(in, []byte(prefix))
	if w, _, ok := bytes.Cut(rest, []byte(";")); ok {
		return w
	}
	return nil
}

// parsed compares a written number, if there is one, with a constant.
func parsed(s *sim, in []byte, base int, f func(uint64) uint64, want int64) bool {
	v, err := strconv.ParseInt(string(word(in, "n=")), base, 64)
	return s.branch(1, err == nil) && s.is(2, 4, f(uint64(v)), "eq", uint64(want))
}

func same(v uint64) uint64 { return v }

// copiedPuzzles have operands that can be found in the input.
var copiedPuzzles = []puzzle{
	{"little-endian", zeros, 40, func(s *sim, in []byte) bool { return s.is(1, 4, u(in, 700, 4), "eq", 0xdeadbeef) }},
	{"big-endian 64", zeros, 60, func(s *sim, in []byte) bool { return s.is(1, 8, be(in, 33, 8), "eq", 0x0123456789abcdef) }},
	{"big-endian 24", zeros, 50, func(s *sim, in []byte) bool { return s.is(1, 4, be(in, 5, 3), "eq", 0xabcdef) }},
	{"widened", zeros, 50, func(s *sim, in []byte) bool { return s.is(1, 8, u(in, 9, 2), "eq", 0xbeef) }},
	{"sign-extended", zeros, 50, func(s *sim, in []byte) bool {
		return s.is(1, 4, uint64(int16(u(in, 9, 2))), "eq", 0xffff8123)
	}},
	{"narrow window", zeros, 200, func(s *sim, in []byte) bool {
		return s.is(1, 4, u(in, 40, 4), "ugt", 0x12345677) && s.is(2, 4, u(in, 40, 4), "ult", 0x12345679)
	}},
	{"signed bound", zeros, 200, func(s *sim, in []byte) bool {
		return s.is(1, 4, u(in, 40, 4), "slt", 0xfffe0000) && s.is(2, 4, u(in, 40, 4), "ugt", 0xfffdfffe)
	}},
	{"offset", zeros, 50, func(s *sim, in []byte) bool { return s.is(1, 4, u(in, 64, 4)-0x70000000, "ult", 2) }},
	{"subtracted", zeros, 50, func(s *sim, in []byte) bool { return s.is(1, 4, 12345-be(in, 64, 4), "eq", 0x55667788) }},
	{"xor", zeros, 50, func(s *sim, in []byte) bool { return s.is(1, 4, u(in, 64, 4)^0x5a5aa5a5, "eq", 0x11223344) }},
	{"decimal", "x=1;n=17;", 60, func(s *sim, in []byte) bool { return parsed(s, in, 10, same, 1234567) }},
	{"negative", "x=1;n=17;", 60, func(s *sim, in []byte) bool { return parsed(s, in, 10, same, -99999) }},
	{"hexadecimal", "x=1;n=1F;", 60, func(s *sim, in []byte) bool { return parsed(s, in, 16, same, 0xc0ffee) }},
	{"octal", "x=1;n=0644;", 80, func(s *sim, in []byte) bool { return parsed(s, in, 8, same, 0o7654321) }},
	{"memcmp", zeros, 60, func(s *sim, in []byte) bool { return s.memcmp(1, padded(in, 100, 8), "\x89PNG\r\n\x1a\n") }},
	{"long memcmp", zeros, 120, func(s *sim, in []byte) bool {
		return s.memcmp(1, padded(in, 9, 50), "a constant that is longer than the log's 32 bytes.")
	}},
	{"memcmp past the end", "ab", 20, func(s *sim, in []byte) bool { return s.memcmp(1, in, "RIFFWAVE") }},
	{"empty input", "", 20, func(s *sim, in []byte) bool { return s.memcmp(1, in, "RIFF") }},
	{"longer word", "k=abc;z", 50, func(s *sim, in []byte) bool { return s.strcmp(1, word(in, "k="), "transparent") }},
	{"shorter word", "k=abcdefghi;z", 70, func(s *sim, in []byte) bool { return s.strcmp(1, word(in, "k="), "on") }},
	{"folded case", "k=HeLLo;", 60, func(s *sim, in []byte) bool {
		return s.strcmp(1, bytes.ToLower(word(in, "k=")), "content-type")
	}},
	{"zero-terminated", "some text here", 50, func(s *sim, in []byte) bool {
		return s.branch(2, len(in) == 14) && s.strcmp(1, in, "key")
	}},
	{"switch", zeros, 400, func(s *sim, in []byte) bool {
		return s.choose(1, be(in, 20, 2), 7, 0x1234, 0x4321, 0xf00d) == 2 && s.choose(2, u(in, 22, 4), 0, 1, 0x10001) == 2
	}},
	{"exact length", "abc", 30, func(s *sim, in []byte) bool { return s.is(1, 8, uint64(len(in)), "eq", 777) }},
	{"shorter length", zeros, 30, func(s *sim, in []byte) bool { return s.is(1, 8, uint64(len(in)-12), "eq", 5) }},
	{"end pointer", "abc", 30, func(s *sim, in []byte) bool {
		return !s.vars(1, 8, 0x7f0000001000+300, "ugt", 0x7f0000001000+uint64(len(in)))
	}},
	{"length field", "HD\x00\x00\x00\x00body", 60, func(s *sim, in []byte) bool {
		return s.vars(1, 4, be(in, 2, 4), "eq", uint64(len(in)-6))
	}},
	{"checksum", zeros[:40], 140, func(s *sim, in []byte) bool {
		return s.vars(1, 4, uint64(crc32.ChecksumIEEE(padded(in, 4, 30))), "eq", u(in, 0, 4))
	}},
	{"merged conditions", zeros, 80, func(s *sim, in []byte) bool { return s.both(1, u(in, 8, 4), 0xfeedface, be(in, 90, 2), 0x4d5a) }},
	{"table", zeros, 400, func(s *sim, in []byte) bool {
		for i, tag := range []uint64{0, 0x1111, 0x2222, 0x3333, 0x4444, 0x5555, 0x6666, 0x7777} {
			if s.vars(1, 4, tag, "eq", u(in, 50, 2)) {
				return i == 6
			}
		}
		return false
	}},
	{"table of strings", "k=abc;", 200, func(s *sim, in []byte) bool {
		return slices.IndexFunc([]string{"if", "else", "while", "return"}, func(k string) bool { return s.strcmp(1, word(in, "k="), k) }) == 3
	}},
	{"hand-written strcmp", "0123456789", 120, func(s *sim, in []byte) bool {
		for i, c := range []byte("a keyword of 24 letters.") {
			if s.vars(1, 1, u(in, i, 1), "ne", uint64(c)) {
				return false
			}
		}
		return true
	}},
	{"field behind an offset", zeros, 60, func(s *sim, in []byte) bool { return s.is(1, 4, u(in, 9+int(u(in, 0, 1)), 4), "eq", 0xdeadbeef) }},
	{"number behind a library call", "x=1;n=1234;", 60, func(s *sim, in []byte) bool {
		v, _ := strconv.Atoi(string(word(in, "n=")))
		return s.is(1, 4, uint64(v), "eq", 31337)
	}},
	{"nested header", "x", 900, func(s *sim, in []byte) bool {
		return !s.is(1, 8, uint64(len(in)), "ult", 64) && s.memcmp(2, in, "\x7fELF") && s.choose(3, u(in, 4, 1), 1, 2) == 1 &&
			s.is(4, 2, u(in, 18, 2), "eq", 0x9026) && s.is(5, 4, u(in, 40, 4), "ult", 60) &&
			s.is(6, 4, u(in, 44+int(u(in, 40, 1)%8), 4), "eq", 0x6ffffffe)
	}},
}

// computedPuzzles need the descent.
var computedPuzzles = []puzzle{
	{"linear", zeros, 100, func(s *sim, in []byte) bool { return s.is(1, 4, u(in, 300, 4)*24+7, "eq", 24*1234567+7) }},
	{"multiplicative hash", zeros, 100, func(s *sim, in []byte) bool { return s.is(1, 4, be(in, 300, 4)*2654435761, "eq", 0x1badf00d) }},
	{"quotient", zeros, 300, func(s *sim, in []byte) bool { return s.is(1, 4, u(in, 30, 4)/1000, "eq", 987654) }},
	{"square", zeros, 300, func(s *sim, in []byte) bool { return s.is(1, 8, u(in, 30, 4)*u(in, 30, 4), "eq", 7654321*7654321) }},
	{"bit field", zeros, 150, func(s *sim, in []byte) bool { return s.is(1, 4, u(in, 30, 4)>>6&0x3ffff, "eq", 0x2abcd) }},
	{"one flag", zeros, 80, func(s *sim, in []byte) bool { return s.is(1, 4, u(in, 555, 1)&0x10, "ne", 0) }},
	{"rotation", zeros, 150, func(s *sim, in []byte) bool {
		return s.is(1, 4, uint64(bits.RotateLeft32(uint32(u(in, 8, 4)), 13))^0x1234, "eq", 0xcafebabe)
	}},
	{"crc", zeros, 250, func(s *sim, in []byte) bool {
		return s.is(1, 4, uint64(crc32.ChecksumIEEE(padded(in, 16, 12))), "eq", 0x600dcafe)
	}},
	{"sum of bytes", zeros, 600, func(s *sim, in []byte) bool {
		return s.is(1, 4, u(in, 1, 1)+u(in, 100, 1)+u(in, 200, 1)+u(in, 300, 1), "eq", 900)
	}},
	{"substitution table", zeros, 700, func(s *sim, in []byte) bool {
		return s.choose(1, uint64(crc32.ChecksumIEEE(le(u(in, 77, 1)*167%256)))%1009, uint64(crc32.ChecksumIEEE(le(201)))%1009) == 0
	}},
	{"computed switch", zeros, 150, func(s *sim, in []byte) bool { return s.choose(1, u(in, 7, 2)*3, 30, 3000, 60000) == 2 }},
	{"guarded field", zeros, 200, func(s *sim, in []byte) bool {
		return s.is(1, 4, u(in, 12, 4), "ult", 100) && s.is(2, 4, u(in, 12, 4)*7+1, "eq", 7*83+1)
	}},
	{"written and scaled", "x=1;n=17;", 150, func(s *sim, in []byte) bool {
		return parsed(s, in, 10, func(v uint64) uint64 { return 5*v + 3 }, 5*424242+3)
	}},
	{"obfuscated string", zeros[:20], 1700, func(s *sim, in []byte) bool {
		plain := padded(in, 3, 6)
		for i := range plain {
			plain[i] = plain[i] ^ 0x35 + byte(i)
		}
		return s.memcmp(1, plain, "secret")
	}},
}

func checkPuzzles(t *testing.T, m method, puzzles []puzzle, slack int) {
	for _, p := range puzzles {
		t.Run(p.name, func(t *testing.T) {
			most := 0
			for randomSeed := range uint64(10) {
				s := newSim(p.program)
				if s.campaign(m, randomSeed, []byte(p.seed), 2000); s.won == nil {
					t.Fatalf("random seed %d: not solved in %d runs", randomSeed, s.runs)
				}
				most = max(most, s.runs)
			}
			if t.Logf("at most %d runs", most); most > slack*p.runs {
				t.Errorf("took %d runs, want at most %d", most, slack*p.runs)
			}
		})
	}
}

func TestSolve(t *testing.T) { checkPuzzles(t, (*Solver).Solve, copiedPuzzles, 1) }

// Unblock pays for finding the dependencies.
func TestUnblockCopied(t *testing.T) { checkPuzzles(t, (*Solver).Unblock, copiedPuzzles, 4) }

func TestUnblockComputed(t *testing.T) { checkPuzzles(t, (*Solver).Unblock, computedPuzzles, 1) }

// once runs one job on a seed that the campaign has seen.
func once(m method, s *sim, cfg Config, job Job) Result {
	s.keep(job.Input)
	cfg.Program = &s.graph
	return m(New(rng.New(1), cfg), job, s.runner(job.Input))
}

// independent has 20 comparisons, the nth on the bytes from 4n.
func independent(s *sim, in []byte) bool {
	for n := 1; n <= 20; n++ {
		s.is(n, 4, u(in, 4*n, 4), "eq", 0x11223300+uint64(n))
	}
	return false
}

func solvedSites(s *sim) (sites []int) {
	for _, in := range s.tried {
		sites = append(sites, slices.IndexFunc(in, func(b byte) bool { return b != 0 })/4)
	}
	return sites
}

func TestPriorityBudgetAndCoverageChooseTheSites(t *testing.T) {
	s := newSim(independent)
	result := once((*Solver).Solve, s, Config{}, Job{
		Input: make([]byte, 100), Budget: 8,
		Priority: func(b analysis.BlockID) int { return 18 - int(b/blocksPerSite) },
		Covered:  func(b analysis.BlockID) bool { return s.seen.Covered(b) || b/blocksPerSite == 16 },
	})
	if got, want := solvedSites(s), []int{18, 17, 15, 14}; !slices.Equal(got, want) || result.Runs != 8 || result.Tried != 4 {
		t.Errorf("solved %v with %+v, want %v in 8 runs", got, result, want)
	}
}

func TestNothingToSolveCostsOneRun(t *testing.T) {
	for _, m := range []method{(*Solver).Solve, (*Solver).Unblock} {
		s := newSim(independent)
		once(m, s, Config{}, Job{Input: make([]byte, 100), Budget: 100, Covered: func(analysis.BlockID) bool { return true }})
		if s.runs != 1 {
			t.Errorf("%d runs", s.runs)
		}
	}
}

func TestCoveredLookupsAreGivenUp(t *testing.T) {
	s := newSim(func(s *sim, in []byte) bool {
		s.vars(1, 4, u(in, 0, 4), "eq", 0x12345678)
		s.strcmp(2, padded(in, 4, 5), "entry")
		return false
	})
	solver, input := New(rng.New(1), Config{Program: &s.graph}), []byte("0123456789")
	for job := range lookupJobs + 2 {
		result := solver.Solve(Job{Input: input, Budget: 100, Covered: func(analysis.BlockID) bool { return true }}, s.runner(input))
		if (result.Tried >= 2) != (job < lookupJobs) || result.Tried == 1 {
			t.Errorf("job %d tried %d candidates", job, result.Tried)
		}
	}
}

func TestNoCandidateRunsTwice(t *testing.T) {
	for _, p := range copiedPuzzles {
		s := newSim(func(s *sim, in []byte) bool { return p.program(s, in) && false })
		once((*Solver).Solve, s, Config{}, Job{Input: []byte(p.seed), Budget: 2000})
		known := map[string]bool{p.seed: true}
		for _, in := range s.tried {
			if known[string(in)] {
				t.Errorf("%s: %.40q ran twice", p.name, in)
			}
			known[string(in)] = true
		}
	}
}

func TestConstantsBecomeTokens(t *testing.T) {
	auto := mutate.NewTokens(10)
	s := newSim(func(s *sim, in []byte) bool {
		s.is(1, 4, be(in, 0, 4), "eq", 0x49484452)
		s.is(2, 4, u(in, 4, 1), "eq", 7)
		s.is(3, 4, u(in, 4, 4), "ugt", 0xfffffff0)
		s.strcmp(4, padded(in, 8, 5), "keyword")
		return false
	})
	once((*Solver).Solve, s, Config{Auto: auto}, Job{Input: []byte("0123456789abcdef"), Budget: 100})
	if want := [][]byte{[]byte("IHDR"), []byte("keyword")}; !reflect.DeepEqual(auto.List(), want) {
		t.Errorf("tokens %q, want %q", auto.List(), want)
	}
}

func TestUnblockFindsHotAndFrozenBytes(t *testing.T) {
	s := newSim(func(s *sim, in []byte) bool {
		s.is(3, 4, u(in, 900, 1), "eq", 0) // on the path, but not on the route
		return s.memcmp(1, in, "HEAD") && s.is(4, 2, u(in, 500, 2), "eq", 0) && s.is(2, 4, u(in, 2000, 2)*u(in, 2000, 2), "eq", 0x10002)
	})
	input := append([]byte("HEAD"), make([]byte, 4000)...)
	result := once((*Solver).Unblock, s, Config{}, Job{Input: input, Budget: 300, Covered: s.seen.Covered, Priority: func(b analysis.BlockID) int {
		return -int(b/blocksPerSite ^ 2)
	}})
	if want := []mutate.Range{{Start: 2000, End: 2002}}; !slices.Equal(result.Hot, want) {
		t.Errorf("hot %v, want %v", result.Hot, want)
	}
	if want := []mutate.Range{{Start: 0, End: 4}, {Start: 500, End: 502}}; !slices.Equal(result.Frozen, want) {
		t.Errorf("frozen %v, want %v", result.Frozen, want)
	}
	if u(result.Closest, 2000, 2) != 256 || !slices.ContainsFunc(result.Tokens, func(b []byte) bool { return string(b) == "\x02\x00\x01\x00" }) {
		t.Errorf("closest value %d and tokens %q, want 256 and the constant", u(result.Closest, 2000, 2), result.Tokens)
	}
}

func TestAParentsFrozenBytesSpareColorizing(t *testing.T) {
	program := func(s *sim, in []byte) bool {
		for n := 1; n < 20; n++ {
			s.is(n, 1, u(in, 50*n, 1), "eq", 0)
		}
		return false
	}
	job := Job{Input: []byte(zeros), Budget: 2000}
	first := once((*Solver).Solve, newSim(program), Config{}, job)
	job.Frozen = first.Frozen[1:]
	second := once((*Solver).Solve, newSim(program), Config{}, job)
	if a, b := first.Runs-first.Tried, second.Runs-second.Tried; len(first.Frozen) != 19 || !slices.Equal(first.Frozen, second.Frozen) || b > a/5 {
		t.Errorf("found %v in %d runs, then %v in %d", first.Frozen, a, second.Frozen, b)
	}
}

func TestDepends(t *testing.T) {
	input := make([]byte, 5000)
	holds := func(in []byte) bool { return u(in, 10, 2) == 0 && in[4321] == 0 }
	solver := New(rng.New(1), Config{})
	if got, want := solver.Depends(Job{Input: input, Budget: 60}, Runner{Same: holds}), []mutate.Range{{Start: 10, End: 12}, {Start: 4321, End: 4322}}; !slices.Equal(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
	for budget := range 40 {
		needed := solver.Depends(Job{Input: input, Budget: budget}, Runner{Same: holds})
		for _, at := range []int{10, 11, 4321} {
			if !slices.ContainsFunc(needed, func(r mutate.Range) bool { return r.Start <= at && at < r.End }) {
				t.Fatalf("budget %d: %v leaves out %d", budget, needed, at)
			}
		}
	}
}

// checkLimits runs a job and checks what every job promises.
func checkLimits(t *testing.T, m method, solver *Solver, job Job, run Runner, stopAt int) {
	t.Helper()
	original, calls, tries := bytes.Clone(job.Input), 0, 0
	note := func(in []byte) {
		if calls++; len(in) > solver.cfg.MaxLen || tries == stopAt {
			t.Fatalf("an input of %d bytes ran after %d tries; the limits are %d and %d", len(in), tries, solver.cfg.MaxLen, stopAt)
		}
	}
	result := m(solver, job, Runner{
		Log:  func(in []byte) []rt.Comparison { note(in); return run.Log(in) },
		Same: func(in []byte) bool { note(in); return run.Same(in) },
		Try:  func(in []byte) bool { note(in); tries++; return tries != stopAt },
	})
	if calls > job.Budget || result.Runs != calls || result.Tried != tries || result.Stopped != (tries == stopAt) || !bytes.Equal(job.Input, original) {
		t.Fatalf("%d calls and %d tries on a budget of %d gave %+v", calls, tries, job.Budget, result)
	}
}

func TestLimitsHold(t *testing.T) {
	r := rng.New(5)
	for _, p := range slices.Concat(copiedPuzzles, computedPuzzles) {
		for range 10 {
			for _, m := range []method{(*Solver).Solve, (*Solver).Unblock} {
				s, seed := newSim(p.program), []byte(p.seed)
				solver := New(r, Config{Program: &s.graph, MaxLen: max(1, len(seed)+r.Between(-2, 8))})
				checkLimits(t, m, solver, Job{Input: seed, Budget: r.Intn(2 << r.Intn(9))}, s.runner(seed), 1+r.Intn(5))
			}
		}
	}
}

// A program that corrupts memory can write anything into the log.
func FuzzGarbledLog(f *testing.F) {
	for seed := range uint64(200) {
		f.Add(seed, []byte("n=-12;0x1f \x00\x00\x00\x01\xff\xffabc")[:seed%21])
	}
	f.Fuzz(func(t *testing.T, seed uint64, input []byte) {
		r := rng.New(seed)
		graph := analysis.Program{Blocks: make([]analysis.Block, 6)}
		for b := range graph.Blocks {
			for range r.Intn(3) {
				graph.Blocks[b].Compares = append(graph.Blocks[b].Compares, analysis.Compare{
					Kind: rt.CompareKind(r.Intn(6)), Size: uint8(r.Intn(17)), Predicate: []string{"", "eq", "ne", "sge", "ult"}[r.Intn(5)],
					Values: []uint64{0, r.Uint64(), 3}[:r.Intn(4)], Targets: targets(0, r.Intn(4)), Token: []byte("\x00tok")[r.Intn(5):],
				})
			}
		}
		run := Runner{Same: func([]byte) bool { return r.Bool() }, Log: func(in []byte) (log []rt.Comparison) {
			r := rng.New(seed)
			for range r.Intn(30) {
				c := rt.Comparison{Block: uint32(r.Intn(7)), Site: uint16(r.Intn(3)), Size: uint8(r.Intn(40))}
				copy(c.Left[:], padded(in, r.Intn(16), r.Intn(9)))
				copy(c.Right[:], [][]byte{le(r.Uint64() >> r.Intn(64)), le(uint64(len(in))), padded(in, r.Intn(16), 2)}[r.Intn(3)])
				log = append(log, c)
			}
			return log
		}}
		for _, m := range []method{(*Solver).Solve, (*Solver).Unblock} {
			solver := New(r, Config{Program: &graph, MaxLen: r.Between(1, 40), Auto: mutate.NewTokens(4)})
			checkLimits(t, m, solver, Job{Input: input, Budget: 400, Covered: func(b analysis.BlockID) bool { return uint64(b) <= seed%4 }}, run, -1)
		}
	})
}
