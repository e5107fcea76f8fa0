package exports

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"fgo/analysis"
	"fgo/internal/textfile"
)

var (
	cTypes = map[rune]string{'v': "void", 'p': "void *", 'b': "_Bool", 'c': "char", 's': "short", 'i': "int", 'l': "long", 'f': "float", 'd': "double"}
	cName  = regexp.MustCompile(`^[A-Za-z_]\w*$`)
	buffer = regexp.MustCompile(`p[il]`) // a pointer and what may be its length
)

// Skeleton drafts a harness in C for the first of the functions that takes a buffer, or else for
// the first. The compiler's types are all that is known: numbers come from the input's start,
// one pointer gets the rest, and the user must set the others up.
func Skeleton(funcs []analysis.Func) string {
	parameters := func(f analysis.Func) string { return strings.TrimSuffix(f.Signature[min(1, len(f.Signature)):], ".") }
	f := funcs[max(slices.IndexFunc(funcs, func(f analysis.Func) bool { return buffer.MatchString(parameters(f)) }), 0)]
	typeOf := func(letter rune) string { return cmp.Or(cTypes[letter], "long /* its type is unknown */") }
	data, sized := strings.IndexByte(parameters(f), 'p'), false
	if at := buffer.FindStringIndex(parameters(f)); at != nil {
		data, sized = at[0], true
	}
	var types, args, numbers, body []string
	for i, letter := range parameters(f) {
		arg := fmt.Sprintf("in.a%d", i+1)
		switch {
		case i == data && sized:
			arg = "(void *)data"
		case i == data:
			arg = "text"
		case i == data+1 && sized:
			arg = "size"
		case letter == 'p':
			arg = "NULL /* set this up */"
		default:
			numbers = append(numbers, fmt.Sprintf("%s a%d;", strings.Replace(typeOf(letter), "_Bool", "char", 1), i+1))
		}
		types, args = append(types, typeOf(letter)), append(args, arg)
	}
	if strings.HasSuffix(f.Signature, ".") && types != nil {
		types = append(types, "...")
	}
	name, label := f.Symbol, ""
	if name != f.Name || !cName.MatchString(name) {
		name, label = "entry", fmt.Sprintf(" __asm__(%q)", f.Symbol)
	}
	if numbers != nil {
		body = []string{"struct { " + strings.Join(numbers, " ") + " } in;", "if (size < sizeof in)", "    return 0;",
			"memcpy(&in, data, sizeof in);", "data += sizeof in, size -= sizeof in;"}
	}
	if call := name + "(" + strings.Join(args, ", ") + ");"; data >= 0 && !sized {
		body = append(body, "char *text = strndup((const char *)data, size);", call, "free(text);")
	} else {
		body = append(body, call)
	}
	return fmt.Sprintf(`#include <stdint.h>
#include <stdlib.h>
#include <string.h>

// Check the arguments against the header of %s.
%s %s(%s)%s;

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    %s
    return 0;
}
`, textfile.Printable(f.Name), typeOf(rune((f.Signature + "v")[0])), name, cmp.Or(strings.Join(types, ", "), "void"), label, strings.Join(body, "\n    "))
}
