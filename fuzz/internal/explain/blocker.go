package explain

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"fgo/analysis"
	"fgo/fuzz/internal/status"
	"fgo/rt"
)

// maxCases is how many values of a switch a blocker names.
const maxCases = 4

const (
	neverWent    = "This branch never went the way that leads to the goal."
	otherCallers = "The line ran, but not under the report's callers."
)

// blocker says what keeps runs from going along w.
func (e *Explainer) blocker(w way, run Coverage) *status.Blocker {
	from := w.blocks[0]
	if !w.ran {
		if e.search.isEntry(from) {
			return &status.Blocker{Kind: status.NothingRan, Message: "No run got as far as " + e.funcName(from) + "."}
		}
		if e.program.Funcs[e.program.Blocks[from].Func].Entry != from {
			return &status.Blocker{Kind: status.NoRoute, Message: "No path from the start of " + e.funcName(from) +
				" leads there. Look for a call before it that never returns, or an endless loop."}
		}
		return &status.Blocker{Kind: status.NoRoute, Next: e.entryPlace(from),
			Message: "There is no route from the program's entry: fgo found no call that leads from there to " + e.funcName(from) + "."}
	}
	b := &status.Blocker{At: e.lastPlace(from), Steps: len(w.blocks) - 1}
	if run.Input != nil {
		if input := run.Input(from); input != "" {
			b.Input = &input
		}
	}
	if len(w.blocks) == 1 {
		b.Kind, b.Message = status.Unconfirmed, "Runs entered the goal's block, but none was confirmed to get to its line."
		return b
	}
	block, to := &e.program.Blocks[from], w.blocks[1]
	b.Next = e.nextPlace(w.blocks[1:], run)
	switch {
	case e.isCall(from, to):
		b.At, b.Next = e.callPlace(from, to), e.entryPlace(to)
		b.Kind, b.Message = status.IndirectCall, "This indirect call may lead to "+e.funcName(to)+", but never did."
		if !guessed(block, e.program.Blocks[to].Func) {
			b.Kind, b.Message = status.NoReturn, "Runs end just before this call to "+e.funcName(to)+", in a crash, an exit or a time-out."
		}
	case e.program.Blocks[to].LandingPad:
		b.Kind, b.Message = status.NoThrow, "The way to the goal is an exception, and this call never threw one."
	case !slices.ContainsFunc(block.Succs, func(s analysis.BlockID) bool { return run.Ran(s) && !e.program.Blocks[s].LandingPad }):
		b.Kind, b.Message = status.NoReturn, "Runs never get past this line: a call does not return, or the program crashes or outlasts the time-out (-t)."
	default:
		b.Kind, b.Message, b.Needs = status.Branch, neverWent, needs(block, to)
	}
	return b
}

func (e *Explainer) isCall(from, to analysis.BlockID) bool {
	return !slices.Contains(e.program.Blocks[from].Succs, to)
}

// needs says what the comparison that ends b wants in order to go to a block.
// These are the compiled comparison's terms: the optimiser may have shifted a range.
func needs(b *analysis.Block, to analysis.BlockID) string {
	for i, c := range slices.Backward(b.Compares) {
		side := slices.Index(c.Targets, to)
		switch {
		case side < 0:
		case c.Kind == rt.CompareSwitch:
			return needsCase(c, to)
		case len(c.Values) == 1 && (c.Values[0] != 0 || i == 0 || len(b.Compares[i-1].Token) == 0):
			return needsValue(c, side == 0)
		case len(c.Values) == 0:
			return ""
		}
	}
	for _, c := range slices.Backward(b.Compares) {
		if len(c.Token) > 0 {
			return "another result from the comparison with " + strconv.QuoteToASCII(string(c.Token))
		}
	}
	return ""
}

// relations has, for each predicate without its signedness, what makes it true and false.
var relations = map[string][2]string{
	"eq": {"==", "!="}, "ne": {"!=", "=="},
	"lt": {"<", ">="}, "le": {"<=", ">"},
	"gt": {">", "<="}, "ge": {">=", "<"},
}

func needsValue(c analysis.Compare, holds bool) string {
	signed := strings.HasPrefix(c.Predicate, "s")
	relation, ok := relations[strings.TrimLeft(c.Predicate, "su")]
	if !ok {
		return ""
	}
	if !holds {
		relation[0] = relation[1]
	}
	return "a value " + relation[0] + " " + constant(c.Values[0], c.Size, signed)
}

func needsCase(c analysis.Compare, to analysis.BlockID) string {
	if c.Targets[len(c.Targets)-1] == to {
		return "a value that no other case of the switch takes"
	}
	var cases []string
	for i, v := range c.Values {
		if i < len(c.Targets) && c.Targets[i] == to {
			cases = append(cases, constant(v, c.Size, false))
		}
	}
	if len(cases) > maxCases {
		cases = append(cases[:maxCases-1], fmt.Sprintf("one of %d more", len(cases)-maxCases+1))
	}
	return "a value == " + strings.Join(cases, " or ")
}

// constant writes an operand of size bytes in the ways that the source may have it.
func constant(v uint64, size uint8, signed bool) string {
	spare := 64 - 8*uint(min(max(size, 1), 8))
	v = v << spare >> spare
	negative := int64(v<<spare) >> spare
	const smallest = -4096 // errors and sentinels are small; other such patterns are magic numbers
	switch {
	case signed && negative < 0:
		return strconv.FormatInt(negative, 10)
	case v < 10:
		return strconv.FormatUint(v, 10)
	case v >= ' ' && v <= '~':
		return fmt.Sprintf("%d (%#x, %q)", v, v, rune(v))
	case size > 1 && negative < 0 && negative > smallest:
		return fmt.Sprintf("%#x (%d)", v, negative)
	}
	return fmt.Sprintf("%d (%#x)", v, v)
}
