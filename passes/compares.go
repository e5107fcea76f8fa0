package passes

import (
	"strings"

	"github.com/llir/llvm/ir"
	"github.com/llir/llvm/ir/constant"
	"github.com/llir/llvm/ir/value"

	"fgo/internal/summary"
	"fgo/passes/internal/model"
	"fgo/passes/internal/symbol"
	"fgo/rt"
)

// comparison is a comparison that gets a probe.
type comparison struct {
	summary.Compare
	args []argument // the length if any, the left and the right operand
}

// probeCompares lists the comparisons that steer the program, and gives each a
// probe that logs its operands: an icmp, a switch, or a call such as memcmp. The
// probe goes before the comparison, so as not to come between that and its branch.
func probeCompares(u *unit, f *function) {
	if f.summary.NoProbes {
		return
	}
	conditions, branches := f.conditions(), f.branchesByCondition()
	for in := range f.inOrder {
		block := f.blockOf[in.Index]
		if block == noBlock {
			continue
		}
		var found *comparison
		switch inst := in.IR.(type) {
		case *ir.InstICmp:
			if conditions[inst] {
				found = f.integerCompare(in, inst, branches[inst])
			}
		case *ir.TermSwitch:
			found = f.switchCompare(in, inst)
		case *ir.InstCall, *ir.TermInvoke:
			found = memoryCompare(in)
		}
		if list := &f.summary.Blocks[block].Compares; found != nil && len(*list) < rt.MaxSites {
			info := argument{constant: int64(rt.CompareInfo(found.Kind, found.Size, len(*list)))}
			u.insertGuardedCall(f, in, rt.ActCompare, rt.CompareSymbol, append(found.args, info)...)
			*list = append(*list, found.Compare)
		}
	}
}

// conditions returns the values that go into the condition of one of the
// program's own branches or of a select, into the function's result, or into an argument.
func (f *function) conditions() map[value.Value]bool {
	found := map[value.Value]bool{}
	var visit func(values ...value.Value)
	visit = func(values ...value.Value) {
		for _, v := range values {
			if _, isInst := v.(ir.Instruction); !isInst || found[v] {
				continue
			}
			found[v] = true
			switch v := v.(type) {
			case *ir.InstICmp:
				visit(v.X)
			case *ir.InstAnd:
				visit(v.X, v.Y)
			case *ir.InstOr:
				visit(v.X, v.Y)
			case *ir.InstXor:
				visit(v.X, v.Y)
			case *ir.InstZExt:
				visit(v.From)
			default:
				visit(f.incoming(v)...)
			}
		}
	}
	for _, in := range f.Insts {
		if v, ok := in.IR.(value.Value); ok && in.Passed {
			visit(v)
		}
		switch in := in.IR.(type) {
		case *ir.TermCondBr:
			if f.branchTargets(in) != nil {
				visit(in.Cond)
			}
		case *ir.InstSelect:
			visit(in.Cond)
		case *ir.TermRet:
			visit(in.X)
		}
	}
	return found
}

// branchesByCondition returns the branches whose condition is computed in their own block.
func (f *function) branchesByCondition() map[value.Value]*ir.TermCondBr {
	branches := map[value.Value]*ir.TermCondBr{}
	for b, basic := range f.Blocks {
		if br, ok := basic.Term.(*ir.TermCondBr); ok {
			if cmp, ok := br.Cond.(*ir.InstICmp); ok && f.blockOf[f.Index(cmp)] == f.cfg[b].last {
				branches[cmp] = br
			}
		}
	}
	return branches
}

// width is the size of an integer before any zext or sext, and which of the two extended it.
type width struct {
	bits   uint64
	signed bool
}

func widthOf(v value.Value) width {
	switch v := v.(type) {
	case *ir.InstZExt:
		return width{bitsOf(v.From), false}
	case *ir.InstSExt:
		return width{bitsOf(v.From), true}
	}
	return width{bitsOf(v), true}
}

func isRegisterWidth(bits uint64) bool { return bits == 8 || bits == 16 || bits == 32 || bits == 64 }

func (w width) holds(n int64) bool {
	if w.signed {
		return n<<(64-w.bits)>>(64-w.bits) == n
	}
	return uint64(n)>>w.bits == 0
}

func (w width) truncate(n int64) uint64 { return uint64(n) << (64 - w.bits) >> (64 - w.bits) }

// commonWidth returns the narrowest width at which v can be compared with all
// the constants, or false if it is not worth logging or cannot be logged.
func commonWidth(v value.Value, constants ...int64) (width, bool) {
	narrow, full := widthOf(v), width{bitsOf(v), true}
	if narrow.bits == 1 || !isRegisterWidth(full.bits) {
		return full, false
	}
	if !isRegisterWidth(narrow.bits) {
		return full, true
	}
	for _, c := range constants {
		if !narrow.holds(c) {
			return full, true
		}
	}
	return narrow, true
}

// swapPredicate gives the predicate that holds when the operands change sides.
var swapPredicate = strings.NewReplacer("g", "l", "l", "g")

// integerCompare describes an icmp, and the branch that it alone decides, if
// any. A constant operand goes on the right.
func (f *function) integerCompare(in *model.Inst, cmp *ir.InstICmp, br *ir.TermCondBr) *comparison {
	x, y, left, right, predicate := cmp.X, cmp.Y, 0, 1, cmp.Pred.String()
	if _, isConstant := x.(*constant.Int); isConstant {
		x, y, left, right, predicate = y, x, right, left, swapPredicate.Replace(predicate)
	}
	out := summary.Compare{Kind: rt.CompareInt}
	var w width
	var ok bool
	if c, isConstant := y.(*constant.Int); isConstant {
		w, ok = commonWidth(x, c.X.Int64())
		ok = ok && !f.isLoopCounter(x) && !isCompareFunction(model.CalleeName(x))
		out.Kind, out.Values = rt.CompareConst, []uint64{w.truncate(c.X.Int64())}
	} else {
		w, ok = commonWidth(x)
		if ok = ok && isVariable(y); w != widthOf(y) {
			w = width{bitsOf(x), true}
		}
	}
	if !ok || !isVariable(x) || symbol.IsTypeID(model.CalleeName(x)) || symbol.IsTypeID(model.CalleeName(y)) {
		return nil
	}
	args, ok := operandsOf(in, left, right)
	if !ok {
		return nil
	}
	if !w.signed && predicate[0] == 's' { // neither operand is negative
		predicate = "u" + predicate[1:]
	}
	out.Size, out.Predicate = uint8(w.bits/8), predicate
	if br != nil {
		out.Targets = f.branchTargets(br)
	}
	return &comparison{out, args}
}

func (f *function) switchCompare(in *model.Inst, sw *ir.TermSwitch) *comparison {
	cases := make([]int64, len(sw.Cases))
	for i, c := range sw.Cases {
		if n, ok := c.X.(*constant.Int); ok {
			cases[i] = n.X.Int64()
		}
	}
	w, ok := commonWidth(sw.X, cases...)
	args, fits := operandsOf(in, 0)
	if !ok || !fits || !isVariable(sw.X) || len(cases) == 0 {
		return nil
	}
	target := func(label value.Value) uint32 { return f.targetIn(f.blockOf[in.Index], label) }
	out := summary.Compare{Kind: rt.CompareSwitch, Size: uint8(w.bits / 8)}
	for i, c := range sw.Cases {
		out.Values = append(out.Values, w.truncate(cases[i]))
		out.Targets = append(out.Targets, target(c.Target))
	}
	out.Targets = append(out.Targets, target(sw.TargetDefault))
	return &comparison{out, append(args, argument{constant: 0})}
}
