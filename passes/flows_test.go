package passes

import (
	"slices"
	"strings"
	"testing"

	"fgo/internal/summary"
)

// contents returns the names of the functions that flow into a cell, and "?" if any may.
func contents(units []*summary.Unit, cell summary.Cell) []string {
	var flows []summary.Flow
	for _, u := range units {
		flows = append(flows, u.Flows...)
		for _, f := range u.Funcs {
			flows = append(flows, f.Flows...)
		}
	}
	var names []string
	for cells, i := []summary.Cell{cell}, 0; i < len(cells); i++ {
		if cells[i] == summary.UnknownCell {
			names = append(names, "?")
			continue
		}
		for _, flow := range flows {
			if flow.To == cells[i] && flow.Func.Name != "" {
				names = append(names, flow.Func.Name)
			} else if flow.To == cells[i] && !slices.Contains(cells, flow.From) {
				cells = append(cells, flow.From)
			}
		}
	}
	slices.Sort(names)
	return slices.Compact(names)
}

// checkCallees compares the notes in the last fixture with the flows of all.
func checkCallees(t *testing.T, tc toolchain, same func(name, note string) bool, fixtures ...string) {
	var units []*summary.Unit
	for _, fixture := range fixtures {
		units = append(units, tc.instrument(t, fixture, tc.emit(t, fixture)).Unit)
	}
	fixture, u := fixtures[len(fixtures)-1], units[len(units)-1]
	for line, note := range notes(t, fixture) {
		when, want, _ := strings.Cut(note, "calls ")
		if when != "" && slices.Contains(tc.flags, "-O0") {
			continue // the call is in another function
		}
		var got []string
		for _, b := range slots(u) {
			for _, c := range b.Calls {
				if c.Callee.Name == "" && holds(u, b, fixture, line) {
					got = append(got, contents(units, c.Via)...)
				}
			}
		}
		if !slices.EqualFunc(got, strings.Fields(want), same) {
			t.Errorf("line %d calls %v, want %s", line, got, want)
		}
	}
}

func TestFlowsAcrossUnits(t *testing.T) {
	eachToolchain(t, levels, func(t *testing.T, tc toolchain) {
		checkCallees(t, tc, func(name, note string) bool { return name == note }, "flows_define.c", "flows_use.c")
	})
}

func TestFlowsInCXX(t *testing.T) {
	eachToolchain(t, []string{"-O0", "-O2"}, func(t *testing.T, tc toolchain) {
		checkCallees(t, tc, strings.Contains, "flows.cpp")
	})
}

func TestSourceTypesTellSignaturesApart(t *testing.T) {
	eachToolchain(t, []string{"-O0", "-O2"}, func(t *testing.T, tc toolchain) {
		funcs := tc.instrument(t, "types.c", tc.emit(t, "types.c")).Unit.Funcs
		for _, caller := range funcs[3:] {
			call := caller.Blocks[0].Calls[0]
			for _, f := range funcs[:3] {
				if same := call.SourceType == f.SourceType; same != (caller.Symbol.Name == "call_"+f.Symbol.Name) || call.Sig != f.Sig {
					t.Errorf("%s calls %s %#x, and %s is %s %#x", caller.Symbol.Name, call.Sig, call.SourceType, f.Symbol.Name, f.Sig, f.SourceType)
				}
			}
		}
	})
}
