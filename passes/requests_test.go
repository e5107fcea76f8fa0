package passes

import (
	"bytes"
	"fmt"
	"maps"
	"math"
	"slices"
	"testing"

	"github.com/llir/llvm/ir"
	"github.com/llir/llvm/ir/types"

	"fgo/passes/internal/model"
	"fgo/passes/internal/project"
	"fgo/rt"
)

// withPass returns the pipeline with one more pass, before the summary is written.
func withPass(p pass) []pass {
	passes := pipeline()
	return slices.Insert(passes, len(passes)-1, p)
}

// requestAll is a pass that asks for all that can be projected, and does nothing.
var requestAll = pass{
	module: func(*unit) {},
	needs: project.Request{
		Insts:   project.Accesses | project.Divisions | project.Shifts,
		Callees: func(string) bool { return true },
	},
}

// checkRequestsChangeNothing checks that what one pass requests does not affect the others.
func checkRequestsChangeNothing(t *testing.T, fixture string, ir []byte, want Result) {
	t.Helper()
	got, err := instrument(ir, fixture, withPass(requestAll))
	if err != nil || !bytes.Equal(got.IR, want.IR) {
		t.Errorf("a larger projection changes the output (error: %v)", err)
	}
}

// probeOf says what the test's pass logs of an instruction: its name, the number
// of the operand, and the operand's bits that count.
func probeOf(in *model.Inst) (what string, operand int, mask uint64) {
	const all = math.MaxUint64
	switch inst := in.IR.(type) {
	case *ir.InstSDiv:
		return "divisor", 1, math.MaxUint32
	case *ir.InstURem:
		return "divisor", 1, all
	case *ir.InstAShr:
		return "shift", 1, all
	case *ir.InstLoad:
		if inst.ElemType.Equal(types.I16) && !isAlloca(inst.Src) {
			return "load at", 0, math.MaxUint8
		}
	case *ir.InstStore:
		if inst.Src.Type().Equal(types.NewArray(16, types.I8)) {
			return "store at", 1, math.MaxUint8
		}
	case *ir.InstCall:
		if model.CalleeName(inst) == "malloc" {
			return "allocation", 1, all
		}
	}
	return "", 0, 0
}

func TestAPassCanProbeWhatItRequests(t *testing.T) {
	const fixture = "requests.c"
	eachToolchain(t, []string{"-O0", "-O2"}, func(t *testing.T, tc toolchain) {
		type probe struct {
			line uint32
			what string
			mask uint64
		}
		var probes []probe
		logOperands := func(u *unit, f *function) {
			for in := range f.inOrder {
				if what, n, mask := probeOf(in); what != "" {
					args, ok := operandsOf(in, n)
					if !ok {
						t.Fatalf("the operand of %q fits no register", what)
					}
					u.insertGuardedCall(f, in, rt.ActCompare, rt.CompareSymbol, args[0], argument{constant: int64(len(probes))})
					probes = append(probes, probe{u.debug.InlineStack(in.Loc())[0].Line.Line, what, mask})
				}
			}
		}
		needs := project.Request{Insts: requestAll.needs.Insts, Callees: func(name string) bool { return name == "malloc" }}
		result, err := instrument(tc.emit(t, fixture), fixture, withPass(pass{function: logOperands, needs: needs}))
		if err != nil {
			t.Fatal(err)
		}
		got := map[uint32]string{}
		for _, logged := range tc.observe(t, fixture, result.IR).compares {
			p := probes[logged[1]]
			got[p.line] = fmt.Sprint(p.what, " ", logged[3]&p.mask)
		}
		if want := notes(t, fixture); !maps.Equal(got, want) {
			t.Errorf("got %v, want %v", got, want)
		}
	})
}
