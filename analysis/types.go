package analysis

import (
	"strings"

	"fgo/internal/summary"
)

// A funcType is what is known of the type of a function or of an indirect call.
type funcType struct {
	sig    summary.Signature
	source uint32 // 0 if unknown
}

func (d definition) funcType() funcType { return funcType{d.Sig, d.SourceType} }

// matches reports whether a call of type t to a function of type f is well typed.
// An unprototyped call looks variadic, so the dots do not count.
func (t funcType) matches(f funcType) bool {
	return fixedPart(t.sig) == fixedPart(f.sig) && (t.source == f.source || t.source == 0 || f.source == 0)
}

func fixedPart(s summary.Signature) string { return strings.TrimSuffix(string(s), ".") }

// tolerates reports whether such a call works on x86-64 although C may forbid it:
// the function finds its arguments in the right registers. It may ignore the last
// ones, and the caller may ignore the result.
func tolerates(call, function summary.Signature) bool {
	c, f := fixedPart(call), fixedPart(function)
	if len(f) > len(c) && len(c) == len(call) {
		return false
	}
	isFloat := func(letter byte) bool { return letter == 'f' || letter == 'd' }
	for i := range min(len(c), len(f)) {
		if isFloat(c[i]) != isFloat(f[i]) && !strings.ContainsAny(c[i:i+1]+f[i:i+1], "vx") {
			return false
		}
	}
	return true
}
