package mutate

import (
	"bytes"
	"encoding/binary"
	"encoding/xml"
	"io"
	"slices"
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
