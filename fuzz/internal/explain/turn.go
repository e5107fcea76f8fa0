package explain

import (
	"bytes"
	"encoding/binary"
	"slices"
	"strconv"
	"strings"

	"fgo/analysis"
	"fgo/fuzz/internal/status"
	"fgo/rt"
)

// A Turn is where one run left the way to a goal.
type Turn struct {
	*status.Blocker
	Block analysis.BlockID
	Sites []int // those of the block's comparisons that may have decided it
}

// Turn explains why a run missed the goal with a Spec. Unlike Annotate, it keeps nothing of earlier runs.
func (e *Explainer) Turn(spec string, ran func(analysis.BlockID) bool) Turn {
	g, run := e.goals[spec], Coverage{Ran: ran}
	w := e.wayTo(g, run, true)
	t := Turn{Blocker: e.blocker(w, run), Block: w.blocks[0]}
	if t.Kind == status.Branch {
		t.Sites = deciding(&e.program.Blocks[t.Block], w.blocks[1])
	}
	if t.Kind == status.Unconfirmed && len(g.calls) > 0 {
		t.Kind, t.Message = status.OtherPath, otherCallers
	}
	return t
}

// deciding returns the comparison that sends b to a block, or all of b's if none does so alone.
func deciding(b *analysis.Block, to analysis.BlockID) (sites []int) {
	for i, c := range slices.Backward(b.Compares) {
		if !slices.Contains(c.Targets, to) {
			sites = slices.Insert(sites, 0, i)
		} else if i > 0 && b.Compares[i-1].Kind > rt.CompareSwitch && slices.Equal(c.Values, []uint64{0}) {
			return []int{i - 1, i} // it may test that call's result
		} else {
			return []int{i}
		}
	}
	return sites
}

// Operands writes a logged execution of c. A switch has no right operand.
func Operands(c analysis.Compare, seen rt.Comparison) (left, relation, right string) {
	if c.Kind > rt.CompareSwitch {
		text := func(operand []byte) string {
			if operand = operand[:seen.Size]; c.Kind != rt.CompareMem {
				operand, _, _ = bytes.Cut(operand, []byte{0})
			}
			return strconv.QuoteToASCII(string(operand))
		}
		return text(seen.Left[:]), "against", text(seen.Right[:])
	}
	number := func(operand []byte) string {
		return constant(binary.LittleEndian.Uint64(operand), c.Size, strings.HasPrefix(c.Predicate, "s"))
	}
	if c.Kind == rt.CompareSwitch {
		return number(seen.Left[:]), "switch", ""
	}
	if relation = relations[strings.TrimLeft(c.Predicate, "su")][0]; relation == "" {
		relation = "against"
	}
	return number(seen.Left[:]), relation, number(seen.Right[:])
}
