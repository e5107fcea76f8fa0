package mutate

import (
	"bytes"
	"encoding/binary"
	"encoding/xml"
	"io"
	"slices"
	"strings"
	"testing"

	"fgo/fuzz/internal/rng"
)

func TestFramesStayRightThroughEdits(t *testing.T) {
	// An offset of the tail, and two boxes in one another.
	input := []byte("\x00\x00\x00\x14\x0e\x00[[\x08(inside)]]]tail")
	list := []Frame{{0, 4, true, Range{0, 20}}, {4, 2, false, Range{6, 20}}, {8, 1, false, Range{9, 17}}}
	r := rng.New(1)
	for range 1000 {
		m := mutant{buf: slices.Clone(input), frames: frames(nil).reset(list)}
		for range 3 {
			from, to := bytes.IndexByte(m.buf[9:], '(')+10, bytes.LastIndexByte(m.buf, ')')
			if at := r.Between(from, to); r.Bool() {
				fill(m.open(at, r.Between(1, 9)), 'x')
			} else {
				m.remove(at, r.Intn(to-at+1))
			}
		}
		m.frames.mend(m.buf)
		tail := len(m.buf) - len("tail")
		if int(binary.BigEndian.Uint32(m.buf)) != tail || 6+int(m.buf[4]) != tail || 9+int(m.buf[8]) != tail-3 {
			t.Fatalf("the fields of %q are wrong", m.buf)
		}
		if got := Inherit(list, input, m.buf); len(got) != len(list) {
			t.Fatalf("%q inherits only %v", m.buf, got)
		}
	}
	changed := slices.Clone(input)
	if changed[8]++; !slices.Equal(Inherit(list, input, changed), list[:2]) {
		t.Error("a field that has changed is inherited")
	}
}

func TestStructureOperatorsKeepMarkupWellFormed(t *testing.T) {
	const text = `<list><item><name>one</name><name>two</name></item><item><name>three</name></item></list>`
	m := New(rng.New(1), Config{Donors: oneDonor(`<other><thing><part>four</part></thing></other>`)})
	for _, op := range structureOperators[:5] {
		changed := 0
		for range 300 {
			m.out.buf = append(m.out.buf[:0], text...)
			if op.apply(&m.out, 0, len(text)) && string(m.out.buf) != text {
				changed++
			}
			for decoder := xml.NewDecoder(bytes.NewReader(m.out.buf)); ; {
				if _, err := decoder.Token(); err == io.EOF {
					break
				} else if err != nil {
					t.Fatalf("%s makes %.300q: %.100v", op.name, m.out.buf, err)
				}
			}
		}
		if changed < 50 {
			t.Errorf("%s changes the text only %d times", op.name, changed)
		}
	}
}

func FuzzStructureOperators(f *testing.F) {
	f.Add([]byte("<a x='1'>f(g[2], {\"s\"})\n<b/></a>\n"), uint64(1))
	f.Add([]byte("\x00\x00\x00\x08list\x01\x02\x00\x00\x00\x00\xff\xfe\xfd\xfc"), uint64(2))
	f.Fuzz(func(t *testing.T, input []byte, seed uint64) {
		const limit = 300
		m := New(rng.New(seed), Config{MaxLen: limit, Donors: oneDonor(input)})
		m.Start(input, Style{KeepStructure: true, Link: true})
		for range 500 {
			if n := len(m.Havoc()); n > limit {
				t.Fatalf("a mutant has %d bytes", n)
			}
		}
	})
}

// chunks returns records of a length, a tag, contents and a trailer, behind a header.
func chunks(contents ...string) (input []byte, list []Frame) {
	input = []byte("HEAD")
	for _, c := range contents {
		at := len(input)
		input = append(append(append(input, 0, byte(len(c)), 'T', 'G'), c...), "END"...)
		list = append(list, Frame{at, 2, true, Range{at + 4, at + 4 + len(c)}})
	}
	return input, list
}

func TestOneRecordShowsItsSiblings(t *testing.T) {
	input, list := chunks("first", "the second", "", "last")
	if got := Siblings(input, list[1]); !slices.Equal(got, list) {
		t.Errorf("got %v, want %v", got, list)
	}
	if got := Siblings(append(input, "and much that is no record"...), list[1]); got != nil {
		t.Errorf("records that do not lead to the end give %v", got)
	}
}

func TestRefitResizesTheRecordOfAChangedLength(t *testing.T) {
	input, list := chunks("one", "three", "four")
	for length, contents := range map[byte]string{0: "", 2: "th", 7: "three\x00\x00"} {
		candidate := slices.Clone(input)
		candidate[list[1].At+1] = length
		if want, _ := chunks("one", contents, "four"); !bytes.Equal(Refit(input, candidate, list, 100), want) {
			t.Errorf("a length of %d gives %q", length, Refit(input, candidate, list, 100))
		}
		if candidate[0]++; Refit(input, candidate, list, 100) != nil {
			t.Error("a candidate with another change is refitted")
		}
	}
}

func TestRecordOperatorsKeepTheOthersWhole(t *testing.T) {
	input, list := chunks("one", "three", "four", "")
	counts := map[int]bool{}
	m := &mutant{r: rng.New(1), maxLen: 200, scratch: make([]byte, hugeBlock)}
	for i := range 2000 {
		m.buf, m.frames = append(m.buf[:0], input...), m.frames.reset(list)
		if ![]func(*mutant, int, int) bool{resizeRecord, moveRecord}[i%2](m, 0, len(input)) {
			continue
		}
		m.frames.mend(m.buf)
		n := 0
		for rest := m.buf[len("HEAD"):]; len(rest) > 0; n++ {
			if len(rest) < 7 || string(rest[2:4]) != "TG" || !bytes.HasPrefix(rest[min(4+int(rest[1]), len(rest)):], []byte("END")) {
				t.Fatalf("broken: %q", m.buf)
			}
			rest = rest[7+int(rest[1]):]
		}
		counts[n] = true
	}
	if !counts[3] || !counts[4] || !counts[5] {
		t.Errorf("the mutants have %v records", counts)
	}
}

func TestReduceLeavesWhatIsNeeded(t *testing.T) {
	filler := strings.Repeat("<a>some words</a>", 20)
	for input, want := range map[string]string{
		"<r>" + filler + "<b>needed</b>" + filler + "</r>":                            "<r><b>needed</b></r>",
		"\x01" + strings.Repeat("\x00", 300) + "needed" + strings.Repeat("\x00", 500): "needed",
	} {
		got := Reduce([]byte(input), nil, func(candidate []byte) Outcome {
			if bytes.Contains(candidate, []byte("needed")) {
				return Same
			}
			return Different
		})
		if !bytes.Contains(got, []byte(want)) || len(got) > 2*len(want) {
			t.Errorf("got %q, want about %q", got, want)
		}
	}
}
