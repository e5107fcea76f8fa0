package model

import (
	"github.com/llir/llvm/ir"
	"github.com/llir/llvm/ir/constant"
	"github.com/llir/llvm/ir/enum"
	"github.com/llir/llvm/ir/types"
	"github.com/llir/llvm/ir/value"
)

// Global is an *ir.Func, an *ir.Global, an *ir.Alias or an *ir.IFunc: LLVM's GlobalValue.
type Global interface {
	constant.Constant
	value.Named
}

func nameAndLinkage(g Global) (string, enum.Linkage) {
	switch g := g.(type) {
	case *ir.Func:
		return g.GlobalName, g.Linkage
	case *ir.Global:
		return g.GlobalName, g.Linkage
	case *ir.Alias:
		return g.GlobalName, g.Linkage
	case *ir.IFunc:
		return g.GlobalName, g.Linkage
	}
	return "", enum.LinkageNone
}

// Name returns a global's name as the linker sees it. llir's method quotes one that is a number.
func Name(g Global) string {
	name, _ := nameAndLinkage(g)
	return name
}

// IsLocal reports whether a global's name means nothing outside the module.
func IsLocal(g Global) bool {
	_, linkage := nameAndLinkage(g)
	return linkage == enum.LinkageInternal || linkage == enum.LinkagePrivate
}

// IsWeak reports whether the linker may choose another definition.
func IsWeak(g Global) bool {
	switch _, linkage := nameAndLinkage(g); linkage {
	case enum.LinkageWeak, enum.LinkageWeakODR, enum.LinkageLinkOnce, enum.LinkageLinkOnceODR:
		return true
	}
	return false
}

// IsDefined reports whether g is a function whose machine code this module provides.
func IsDefined(g Global) bool {
	f, ok := g.(*ir.Func)
	return ok && len(f.Blocks) > 0
}

// AsFunction returns v if it is a function, an ifunc or an alias of a function, and else nil.
func AsFunction(v value.Value) Global {
	switch g := v.(type) {
	case *ir.Func:
		return g
	case *ir.Alias, *ir.IFunc:
		if Signature(g) != nil {
			return g.(Global)
		}
	}
	return nil
}

// Signature returns the type of the function that v points to, or nil.
func Signature(v value.Value) *types.FuncType {
	if pointer, ok := v.Type().(*types.PointerType); ok {
		sig, _ := pointer.ElemType.(*types.FuncType)
		return sig
	}
	return nil
}

// MayPointToCode reports whether t is a pointer that is not declared to point to data.
func MayPointToCode(t types.Type) bool {
	pointer, ok := t.(*types.PointerType)
	return ok && !types.IsStruct(pointer.ElemType)
}

// ConstantString returns the bytes from v to the end of the constant string
// that it points into. Only the arguments of requested calls show them.
func ConstantString(v value.Value) (string, bool) {
	if g, ok := v.(*ir.Global); ok {
		if text, ok := g.Init.(*constant.CharArray); ok {
			return string(text.X), true
		}
	}
	return "", false
}
