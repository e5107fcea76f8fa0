package passes

import (
	"slices"
	"strings"

	"fgo/internal/summary"
	"fgo/passes/internal/place"
	"fgo/passes/internal/scan"
	"fgo/rt"
)

// comparer is a library function that compares memory.
type comparer struct {
	kind rt.CompareKind
	// args gives the positions, from 1, of the length if any, the left and the right operand.
	args   []int
	object bool // as site.object
}

var comparers = func() map[string]comparer {
	table := map[string]comparer{
		"memmem": {kind: rt.CompareMem, args: []int{4, 1, 3}},
		// std::string::compare(const char*), which is how libstdc++ tests s == "text".
		"_ZNKSt7__cxx1112basic_stringIcSt11char_traitsIcESaIcEE7compareEPKc": {kind: rt.CompareStr, args: []int{1, 2}, object: true},
	}
	add := func(c comparer, names ...string) {
		for _, name := range names {
			table[name] = c
		}
	}
	add(comparer{kind: rt.CompareMem, args: []int{3, 1, 2}}, "memcmp", "bcmp", "__memcmpeq", "CRYPTO_memcmp", "timingsafe_bcmp")
	add(comparer{kind: rt.CompareStrN, args: []int{3, 1, 2}}, "strncmp", "strncasecmp", "g_ascii_strncasecmp")
	add(comparer{kind: rt.CompareStr, args: []int{1, 2}}, "strcmp", "strcasecmp", "strstr", "strcasestr", "strcoll",
		"strverscmp", "g_ascii_strcasecmp", "g_str_has_prefix")
	return table
}()

// maxToken is the longest token worth keeping, as in AFL's dictionaries.
const maxToken = 128

func (u *unit) isMemoryCompare(in *scan.Inst) bool {
	if in == nil || u.callee(in) == nil {
		return false
	}
	_, ok := comparers[u.callee(in).Name]
	return ok
}

// memoryCompare describes a call to a comparer. A constant operand goes on the right.
func (u *unit) memoryCompare(f *function, s *site) *summary.Compare {
	in := &f.Source.Insts[s.inst]
	if !u.isMemoryCompare(in) {
		return nil
	}
	c := comparers[u.callee(in).Name]
	left, right := len(c.args)-2, len(c.args)-1
	for i, position := range c.args {
		if position >= len(in.Args) {
			return nil // the program's own function of that name
		}
		t := in.Args[position].Type
		if i < left && t.Name != "i64" || i >= left && (t.Kind != scan.PointerType || t.Name == "") {
			return nil
		}
		s.operands = append(s.operands, in.Args[position])
	}
	s.object = c.object

	token, ok := u.constantBytes(f, s.operands[right])
	if !ok && !c.object {
		if token, ok = u.constantBytes(f, s.operands[left]); ok {
			slices.Reverse(s.operands[left:])
		}
	}
	sized := left > 0 && s.operands[0].Kind == scan.IntValue
	if n := s.operands[0].Int(); sized && n >= 0 && n < int64(len(token)) {
		token = token[:n]
	}
	if c.kind != rt.CompareMem {
		token, _, _ = strings.Cut(token, "\x00")
	} else if !sized {
		token = strings.TrimSuffix(token, "\x00")
	}
	out := &summary.Compare{Kind: c.kind}
	if token != "" {
		out.Token = []byte(token[:min(len(token), maxToken)])
	}
	return out
}

// constantBytes returns the rest of the constant string that v points into.
func (u *unit) constantBytes(f *function, v scan.Value) (string, bool) {
	base, offset, ok := place.Offset(f.Source, v)
	if !ok || base.Kind != scan.GlobalValue {
		return "", false
	}
	text, ok := u.Source.Bytes(u.Source.Globals[base.Index])
	if !ok || offset < 0 || offset > int64(len(text)) {
		return "", false
	}
	return text[offset:], true
}
