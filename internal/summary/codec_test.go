package summary

import (
	"bytes"
	"encoding/binary"
	"errors"
	"math"
	"reflect"
	"strings"
	"testing"

	"fgo/rt"
)

// richUnit uses every field of a summary.
func richUnit() *Unit {
	puts, helper := Symbol{Name: "puts"}, Symbol{Name: "helper", Local: true}
	every := make([]byte, 512)
	for i := range 256 {
		every[2*i], every[2*i+1] = byte(i), '7' // a digit must not extend an escape
	}
	return &Unit{
		Source:  "/src/a \"b\".c",
		Files:   []string{"/src/a \"b\".c", "/src/ü\\.h"},
		Scopes:  []Scope{{"main", "", 0, 3}, {"f", "_Z1fv", 1, math.MaxUint32}},
		Aliases: []Alias{{Symbol{Name: "other"}, helper, true}},
		Ctors:   []Symbol{helper},
		Dtors:   []Symbol{puts},
		Taken:   []Symbol{helper, puts},
		Flows:   []Flow{{Func: helper, To: math.MaxUint64}},
		Funcs: []Func{{
			Symbol: Symbol{Name: "main"}, Sig: "iip.", SourceType: math.MaxUint32,
			Taken: []Symbol{helper}, Flows: []Flow{{From: 7, To: 8}},
			Blocks: []Block{{
				Succs: []uint32{1, 0},
				Lines: []Line{{0, 4, 2, 0}, {1, math.MaxUint32, 0, 1}, {0, 1, 9, 0}},
				Calls: []Call{
					{Callee: puts, Sig: "ip", NoUnwind: true, Passes: []Symbol{helper}},
					{Via: 8, Sig: "v", SourceType: 5, NoReturn: true},
				},
				Compares: []Compare{
					{Kind: rt.CompareConst, Size: 8, Predicate: "ult", Values: []uint64{math.MaxUint64}, Targets: []uint32{1, 0}},
					{Kind: rt.CompareMem, Token: every},
				},
			}, {Flags: Returns | Resumes | LandingPad | ReturnsTwice}},
		}, {
			Symbol: helper, Comdat: "group", Weak: true, NoProbes: true, Scope: -1, Blocks: []Block{{}},
		}},
	}
}

var testLayout = layout{counters: 1 << 20, guards: 2 << 20, size: rt.PageSize}

// section lays out u's records at address 0, as a linker would.
func section(u *Unit, l layout) []byte {
	unit, funcs := encode(u)
	data := append(header(unitRecord, len(unit)), unit...)
	slot := uint64(1)
	for i, body := range funcs {
		data = append(data, header(funcRecord, linkBytes+len(body))...)
		for _, to := range []uint64{l.counters + slot, l.guards + slot, 0} {
			data = binary.LittleEndian.AppendUint32(data, uint32(to-uint64(len(data))))
		}
		data = append(data, body...)
		slot += uint64(len(u.Funcs[i].Blocks))
	}
	return data
}

func TestRoundTrip(t *testing.T) {
	m, err := readModule([]span{{0, section(richUnit(), testLayout)}}, testLayout)
	if err != nil {
		t.Fatal(err)
	}
	if want := []LinkedUnit{{richUnit(), []int{1, 3}}}; !reflect.DeepEqual(m.Units, want) {
		t.Errorf("got  %+v\nwant %+v", m.Units[0].Unit, want[0].Unit)
	}
}

func TestBadSections(t *testing.T) {
	good := section(richUnit(), testLayout)
	newer := bytes.Clone(good)
	newer[1]++
	shifted, small := testLayout, testLayout
	shifted.guards++
	small.size = 3
	for name, c := range map[string]struct {
		data []byte
		l    layout
		want string
	}{
		"newer format":   {newer, testLayout, "newer fgo-cc"},
		"cut short":      {good[:len(good)-1], testLayout, "damaged"},
		"guards shifted": {good, shifted, "lay out"},
		"past the end":   {good, small, "lay out"},
	} {
		if _, err := readModule([]span{{0, c.data}}, c.l); err == nil || !strings.Contains(err.Error(), c.want) {
			t.Errorf("%s: got %v, want %q", name, err, c.want)
		}
	}
}

// FuzzReadModule checks that whatever is accepted can be indexed safely and
// survives being written again.
func FuzzReadModule(f *testing.F) {
	f.Add(section(richUnit(), testLayout))
	f.Fuzz(func(t *testing.T, data []byte) {
		m, err := readModule([]span{{0, data}}, testLayout)
		if err != nil {
			return
		}
		for _, u := range m.Units {
			again, err := readModule([]span{{0, section(u.Unit, testLayout)}}, testLayout)
			if err != nil || !reflect.DeepEqual(again.Units[0].Unit, u.Unit) {
				t.Fatalf("%+v does not round-trip: %v", u.Unit, err)
			}
			for _, fn := range u.Funcs {
				for _, b := range fn.Blocks {
					for _, s := range b.Succs {
						_ = fn.Blocks[s]
					}
					for _, l := range b.Lines {
						_, _ = u.Files[l.File], u.Files[u.Scopes[l.Scope].File]
					}
				}
			}
		}
	})
}

func readBytes(data []byte) (*Module, error) {
	f, err := OpenELF(bytes.NewReader(data), int64(len(data)))
	if err != nil {
		return nil, err
	}
	return Read(f)
}

func TestFilesThatAreNoProgram(t *testing.T) {
	for data, want := range map[string]string{
		"":                    "empty",
		"#!/bin/sh\n":         "script",
		"!<arch>\n":           "static library",
		"int main(void) {}":   "not an ELF",
		"\x7fELF\x02\x01\x01": "cut short",
		"\x7fELF\x02\x01\x01" + strings.Repeat("\x00", 11) + "\xb7\x00": "EM_AARCH64",
	} {
		_, err := readBytes([]byte(data))
		if err == nil || !strings.Contains(err.Error(), want) || errors.Is(err, ErrNotInstrumented) {
			t.Errorf("%q: got %v, want %q", data, err, want)
		}
	}
}
