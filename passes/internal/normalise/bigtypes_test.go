package normalise

import (
	"strings"
	"testing"
)

func FuzzLiteralType(f *testing.F) {
	f.Add("@x = constant <{ i8, { i32 } }> <{ i8 1, { i32 } zeroinitializer }>")
	f.Add(`@"a{" = global { %"b}" } undef`)
	f.Fuzz(func(t *testing.T, line string) {
		if got := literalType([]byte(line + strings.Repeat(" ", bigType))); got != nil && !strings.Contains(line, string(got)) {
			t.Errorf("%q is not a part of the line", got)
		}
	})
}
