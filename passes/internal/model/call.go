package model

import (
	"slices"

	"github.com/llir/llvm/ir"
	"github.com/llir/llvm/ir/constant"
	"github.com/llir/llvm/ir/enum"
	"github.com/llir/llvm/ir/types"
	"github.com/llir/llvm/ir/value"
)

// Call is a call or an invoke: LLVM's CallBase.
type Call struct {
	Callee   value.Value // without a cast
	Function Global      // Callee, if the call is direct
	Args     []value.Value
	Sig      *types.FuncType // of the call, which may differ from the callee's

	attrs   []ir.FuncAttribute
	bundles []*ir.OperandBundle
}

// AsCall returns the call that an instruction or a value is, if it is one.
func AsCall(in any) (c Call, ok bool) {
	switch in := in.(type) {
	case *ir.InstCall:
		c = Call{Callee: in.Callee, Args: in.Args, attrs: in.FuncAttrs, bundles: in.OperandBundles}
	case *ir.TermInvoke:
		c = Call{Callee: in.Invokee, Args: in.Args, attrs: in.FuncAttrs, bundles: in.OperandBundles}
	default:
		return c, false
	}
	c.Sig = Signature(c.Callee)
	if cast, ok := c.Callee.(*ir.InstBitCast); ok {
		c.Callee = cast.From
	}
	c.Function = AsFunction(c.Callee)
	return c, true
}

// CalleeName returns the name of the function that an instruction or a value
// calls directly, and else nothing.
func CalleeName(in any) string {
	if c, ok := AsCall(in); ok && c.Function != nil {
		return Name(c.Function)
	}
	return ""
}

// Has reports whether the call or its callee has an attribute.
func (c *Call) Has(attr enum.FuncAttr) bool {
	callee, direct := c.Callee.(*ir.Func)
	return hasAttr(c.attrs, attr) || direct && hasAttr(callee.FuncAttrs, attr)
}

// Has reports whether the function has an attribute.
func (f *Func) Has(attr enum.FuncAttr) bool { return hasAttr(f.FuncAttrs, attr) }

func hasAttr(attrs []ir.FuncAttribute, attr enum.FuncAttr) bool {
	return slices.Contains(attrs, ir.FuncAttribute(attr))
}

// TypeHash returns the hash of the source type that an indirect call expects, or 0.
func (c *Call) TypeHash() uint32 {
	for _, bundle := range c.bundles {
		if bundle.Tag == "kcfi" {
			return uint32(bundle.Inputs[0].(*constant.Int).X.Int64())
		}
	}
	return 0
}
