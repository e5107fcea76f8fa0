package passes

import (
	"slices"
	"strings"

	"github.com/llir/llvm/ir/types"

	"fgo/internal/summary"
	"fgo/passes/internal/model"
	"fgo/rt"
)

// compareFunction is a library function that compares strings or memory.
type compareFunction struct {
	kind rt.CompareKind
	// args gives the positions, from 1, of the length if any, the left and the right operand.
	args []int
	// stdString is set if the left operand is a std::string, whose first word points to its text.
	stdString bool
}

var compareFunctions = func() map[string]compareFunction {
	table := map[string]compareFunction{
		"memmem": {kind: rt.CompareMem, args: []int{4, 1, 3}},
		// std::string::compare(const char*), which is how libstdc++ tests s == "text".
		"_ZNKSt7__cxx1112basic_stringIcSt11char_traitsIcESaIcEE7compareEPKc": {kind: rt.CompareStr, args: []int{1, 2}, stdString: true},
	}
	add := func(c compareFunction, names ...string) {
		for _, name := range names {
			table[name] = c
		}
	}
	add(compareFunction{kind: rt.CompareMem, args: []int{3, 1, 2}}, "memcmp", "bcmp", "__memcmpeq", "CRYPTO_memcmp", "timingsafe_bcmp")
	add(compareFunction{kind: rt.CompareStrN, args: []int{3, 1, 2}}, "strncmp", "strncasecmp", "g_ascii_strncasecmp")
	add(compareFunction{kind: rt.CompareStr, args: []int{1, 2}}, "strcmp", "strcasecmp", "strstr", "strcasestr", "strcoll",
		"strverscmp", "g_ascii_strcasecmp", "g_str_has_prefix")
	return table
}()

// maxToken is the longest token worth keeping, as in AFL's dictionaries.
const maxToken = 128

func isCompareFunction(name string) bool {
	_, ok := compareFunctions[name]
	return ok
}

// memoryCompare describes a call if it is to a compareFunction. A constant operand goes on the right.
func memoryCompare(in *model.Inst) *comparison {
	c, ok := compareFunctions[model.CalleeName(in.IR)]
	call, _ := model.AsCall(in.IR)
	if !ok || !c.accepts(&call) {
		return nil
	}
	args, ok := operandsOf(in, c.args...)
	if !ok {
		return nil
	}
	left, right := len(args)-2, len(args)-1
	args[left].indirect = c.stdString

	token, ok := model.ConstantString(call.Args[c.args[right]-1])
	if !ok && !c.stdString {
		if token, ok = model.ConstantString(call.Args[c.args[left]-1]); ok {
			slices.Reverse(args[left:])
		}
	}
	constantLength := left > 0 && args[0].operand == nil
	if n := args[0].constant; constantLength && n >= 0 && n < int64(len(token)) {
		token = token[:n]
	}
	if c.kind != rt.CompareMem {
		token, _, _ = strings.Cut(token, "\x00")
	} else if !constantLength {
		token = strings.TrimSuffix(token, "\x00")
	}
	out := summary.Compare{Kind: c.kind}
	if token != "" {
		out.Token = []byte(token[:min(len(token), maxToken)])
	}
	return &comparison{out, args}
}

// accepts reports whether a call has the library function's arguments. The
// program may have a function of its own by that name.
func (c compareFunction) accepts(call *model.Call) bool {
	for i, position := range c.args {
		if position > len(call.Args) {
			return false
		}
		arg, isLength := call.Args[position-1], i < len(c.args)-2
		if isLength && bitsOf(arg) != 64 || !isLength && !types.IsPointer(arg.Type()) {
			return false
		}
	}
	return true
}
