package mutate

import (
	"bytes"
	"slices"
	"strconv"
	"strings"
	"testing"

	"fgo/fuzz/internal/rng"
)

type oneDonor []byte

func (d oneDonor) Donor(*rng.Rand) ([]byte, int) { return d, 7 }

func (d oneDonor) EarlyDonor(*rng.Rand) []byte { return d }

func fullConfig(maxLen int) Config {
	auto := NewTokens(4)
	auto.Add([]byte("AUTO"))
	return Config{MaxLen: maxLen, User: [][]byte{[]byte("USER")}, Auto: auto, Donors: oneDonor("the bytes of a donor, 0123456789")}
}

func TestEveryOperatorKeepsToItsSpan(t *testing.T) {
	r := rng.New(1)
	for _, op := range operators {
		changed, m := 0, New(r, fullConfig(0))
		for range 3000 {
			input := []byte("n=-120, 99999999999999999999 \x00\xff abc 7")[:r.Intn(37)]
			m.cfg.MaxLen = max(1, len(input)+r.Intn(12))
			m.out.maxLen = m.cfg.MaxLen
			m.Start(input, Style{Stacking: Stacking(r.Intn(3))})
			m.out.buf = slices.Clone(input)
			lo := r.Intn(len(input) + 1)
			hi := r.Between(lo, len(input))
			applied := op.apply(&m.out, lo, hi)
			if len(m.out.buf) > m.cfg.MaxLen || len(m.out.buf) < lo+len(input)-hi || !bytes.HasPrefix(m.out.buf, input[:lo]) || !bytes.HasSuffix(m.out.buf, input[hi:]) {
				t.Fatalf("%s on %q[%d:%d] gave %q with a limit of %d", op.name, input, lo, hi, m.out.buf, m.cfg.MaxLen)
			}
			if !bytes.Equal(m.out.buf, input) {
				if changed++; !applied {
					t.Fatalf("%s changed %q to %q but said that it did not fit", op.name, input, m.out.buf)
				}
			}
		}
		if changed < 300 {
			t.Errorf("%s changed only %d inputs", op.name, changed)
		}
	}
}

func TestHavocKeepsItsLimits(t *testing.T) {
	r := rng.New(2)
	for range 600 {
		input := make([]byte, r.Intn(1<<r.Intn(12)))
		r.Fill(input)
		original, cfg := slices.Clone(input), []Config{{MaxLen: 1 + r.Intn(50)}, fullConfig(1 + r.Intn(3000))}[r.Intn(2)]
		some := func() []Range {
			return []Range{{r.Intn(40) - 5, r.Intn(90)}, {0, len(input)}, {r.Intn(9), 9}}[:r.Intn(4)]
		}
		m := New(r, cfg)
		m.Start(input, Style{Stacking: Stacking(r.Intn(3)), Focus: []*Focus{nil, NewFocus(len(input), some(), some())}[r.Intn(2)]})
		for i := range 60 {
			if i == 40 {
				m.Splice()
			}
			if out := m.Havoc(); len(out) > cfg.MaxLen || len(out) == 0 {
				t.Fatalf("%d bytes from %d with a limit of %d", len(out), len(input), cfg.MaxLen)
			}
		}
		if !bytes.Equal(input, original) {
			t.Fatal("the input was changed")
		}
	}
}

func TestHavocIsRepeatableAndDoesNotAllocate(t *testing.T) {
	input := []byte(strings.Repeat("key=123;", 20))
	a, b := New(rng.New(3), fullConfig(400)), New(rng.New(3), fullConfig(400))
	style := Style{Stacking: Heavy, Focus: NewFocus(len(input), []Range{{0, 50}}, []Range{{60, 64}})}
	a.Start(input, style)
	b.Start(input, style)
	thousand := func() {
		for range 1000 {
			if !bytes.Equal(a.Havoc(), b.Havoc()) {
				t.Fatal("equal seeds gave different mutants")
			}
		}
	}
	if n := testing.AllocsPerRun(3, thousand); n != 0 {
		t.Errorf("%v allocations in 1000 runs", n)
	}
}

func TestHavocReachesTypicalGoals(t *testing.T) {
	m := New(rng.New(4), fullConfig(0))
	m.Start([]byte("size=41;\x00\x00\x00\x00\x00\x00\x01\xff"), Style{Tokens: [][]byte{[]byte("NEAR")}})
	missing := []string{"USER", "AUTO", "NEAR", "a donor", "size=82;", "\x7f\xff\xff\xff", "\xff\xff\xff\x7f", "\x00\x02\x03", "size=size="}
	for range 50000 {
		out := string(m.Havoc())
		missing = slices.DeleteFunc(missing, func(goal string) bool { return strings.Contains(out, goal) })
	}
	if len(missing) > 0 {
		t.Errorf("never made %q", missing)
	}
}

func TestStackSizes(t *testing.T) {
	for stacking, want := range map[Stacking][2]int{Gentle: {1, 4}, Normal: {1, 16}, Heavy: {2, maxStack}} {
		m := New(rng.New(5), Config{MaxLen: 64})
		m.Start([]byte("input"), Style{Stacking: stacking})
		got := [2]int{maxStack, 0}
		for range 2000 {
			m.Havoc()
			got = [2]int{min(got[0], m.Last().Rep), max(got[1], m.Last().Rep)}
		}
		if got != want {
			t.Errorf("stacking %d goes over %v, want %v", stacking, got, want)
		}
	}
}

func TestFocusSparesFrozenBytesAndAimsAtHotOnes(t *testing.T) {
	input := make([]byte, 400)
	rng.New(6).Fill(input)
	const rounds = 10000
	count := func(focus *Focus) (frozenKept, hotKept int) {
		m := New(rng.New(6), Config{})
		m.Start(input, Style{Focus: focus})
		for range rounds {
			out := m.Havoc()
			if bytes.Contains(out, input[100:300]) {
				frozenKept++
			}
			if bytes.Contains(out, input[350:354]) {
				hotKept++
			}
		}
		return frozenKept, hotKept
	}
	plainFrozen, plainHot := count(nil)
	frozen, hot := count(NewFocus(len(input), []Range{{100, 300}}, []Range{{350, 354}}))
	if frozen < rounds*85/100 || frozen == rounds || plainFrozen > rounds/2 || hot > rounds/2 || plainHot < rounds*85/100 {
		t.Errorf("of %d mutants, frozen bytes survived in %d (%d without focus) and hot ones in %d (%d)", rounds, frozen, plainFrozen, hot, plainHot)
	}
}

func TestRangesFollowTheirBytes(t *testing.T) {
	r := rng.New(7)
	for range 3000 {
		m := New(r, Config{})
		m.out.focus, m.out.buf = new(Focus), []byte("........########........")
		for range r.Intn(6) {
			if at := r.Intn(len(m.out.buf) + 1); r.Bool() {
				fill(m.out.open(at, 1+r.Intn(5)), '+')
			} else {
				m.out.remove(at, r.Intn(min(len(m.out.buf)-at, 12)+1))
			}
		}
		span := Range{8, 16}.after(m.out.edits)
		if inside := m.out.buf[span.Start:span.End]; bytes.Contains(inside, []byte(".")) || bytes.Count(inside, []byte("#")) != bytes.Count(m.out.buf, []byte("#")) {
			t.Fatalf("after %v the range is %v of %s", m.out.edits, span, m.out.buf)
		}
	}
}

func TestMerge(t *testing.T) {
	got := Merge([]Range{{8, 30}, {-2, 1}, {3, 3}, {5, 8}, {6, 7}, {40, 50}}, 20)
	if want := []Range{{0, 1}, {5, 20}}; !slices.Equal(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
}

func TestSplice(t *testing.T) {
	m := New(rng.New(8), Config{Donors: oneDonor("==bbbb==tail")})
	m.Start([]byte("==aaaa=="), Style{})
	cuts := map[string]bool{}
	for range 100 {
		if !m.Splice() {
			t.Fatal("no splice")
		}
		cuts[string(m.base)] = true
	}
	if m.Havoc(); len(cuts) != 3 || !cuts["==abbb==tail"] || !cuts["==aaab==tail"] || m.Last().Donor != 7 || m.Last().Op != "splice" {
		t.Errorf("splices %v, step %+v", cuts, m.Last())
	}
	m.Start([]byte("==bxbb=="), Style{})
	if m.Splice() {
		t.Error("spliced with a donor that differs in one byte")
	}
	if m.Havoc(); m.Last().Donor != NoDonor || m.Last().Op != "havoc" {
		t.Errorf("step %+v", m.Last())
	}
}

func TestStepNames(t *testing.T) {
	for want, step := range map[string]Step{
		"op:havoc,rep:4":             {Op: "havoc", Rep: 4},
		"op:flip1,pos:0":             {Op: "flip1"},
		"op:int8,pos:3,val:+0":       {Op: "int8", Pos: 3, HasVal: true},
		"op:arith16,pos:9,val:be:-5": {Op: "arith16", Pos: 9, Val: -5, HasVal: true, BigEndian: true},
	} {
		if got := "op:" + step.Op + "," + step.Detail(); got != want {
			t.Errorf("got %s, want %s", got, want)
		}
	}
}

func TestTokensKeepTheLatest(t *testing.T) {
	tokens := NewTokens(3)
	tokens.Add([]byte("0"))
	earlier := tokens.List()
	for i := range 10 {
		tokens.Add([]byte(strconv.Itoa(i)))
	}
	for _, token := range [][]byte{nil, make([]byte, MaxTokenLen+1), []byte("9"), []byte("0")} { // only the last is taken
		tokens.Add(token)
	}
	if got := bytes.Join(tokens.List(), nil); string(got) != "890" || string(earlier[0]) != "0" {
		t.Errorf("holds %s; an earlier list holds %s", got, earlier)
	}
}

func BenchmarkHavoc(b *testing.B) {
	input := make([]byte, 1024)
	rng.New(1).Fill(input)
	m := New(rng.New(1), fullConfig(0))
	m.Start(input, Style{})
	for b.Loop() {
		m.Havoc()
	}
}

func TestLengthFieldFollowsTheLength(t *testing.T) {
	input := append([]byte("RIFF\x28\x00\x00\x00"), bytes.Repeat([]byte("z"), 40)...)
	mended := func(style Style) (n int) {
		m := New(rng.New(1), fullConfig(1000))
		m.Start(input, style)
		for range 5000 {
			if out := m.Havoc(); len(out) != len(input) && len(out) > 8 && Load(out[4:8], false) == uint64(len(out)-8) {
				n++
			}
		}
		return n
	}
	if with, without := mended(Style{MendLengths: true}), mended(Style{}); with < 100+10*without {
		t.Errorf("%d mutants have the right length, and %d by chance", with, without)
	}
}
