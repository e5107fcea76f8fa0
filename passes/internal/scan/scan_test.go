package scan

import (
	"os"
	"testing"
)

func TestLayoutIsThatOfX86(t *testing.T) {
	for spelling, want := range map[string][2]int64{
		"{ i8, ptr }":                       {16, 8},
		"<{ i8, ptr }>":                     {9, 1},
		"{ i32, i8 }":                       {8, 4},
		"{ i8, x86_fp80 }":                  {32, 16},
		"{ i24, [3 x { i16, i8 }] }":        {16, 4},
		"{ i8, <3 x float> }":               {32, 16},
		"{ %later, void (i8*, ...)* }":      {24, 16},
		"{ [0 x i64], i8 addrspace(256)* }": {8, 0},
	} {
		m, err := Parse("@g = external global " + spelling + "\n%later = type { i8, double }\n")
		if err != nil {
			t.Fatal(err)
		}
		if typ := m.Globals[0].Type; typ.Size() != want[0] || typ.Offset(1) != want[1] {
			t.Errorf("%s has size %d and its second field at %d, want %v", spelling, typ.Size(), typ.Offset(1), want)
		}
	}
}

// LLVM prints no label for an entry block without a name, yet a phi may refer to its number.
func TestEntryBlockWithoutALabel(t *testing.T) {
	for _, c := range []struct{ param, entry, first string }{
		{"%x", "%0", "%first"}, {"%x", "%0", "%1"}, {"%0", "%1", "%first"}, {"%0", "%1", "%2"},
	} {
		m, err := Parse("define i32 @f(i32 " + c.param + ") {\n  " + c.first + " = add i32 " + c.param + ", 1\n  br label %end\n" +
			"end:\n  %v = phi i32 [ " + c.first + ", " + c.entry + " ]\n  ret i32 %v\n}\n")
		if err != nil {
			t.Errorf("%v: %v", c, err)
			continue
		}
		f := m.Globals[0].Func
		if phi := f.Insts[2]; phi.Blocks[0] != 0 || f.Def(phi.Args[0]) != &f.Insts[0] {
			t.Errorf("%v: the phi is %+v", c, phi)
		}
	}
}

func FuzzEscape(f *testing.F) {
	f.Add("a\"\\5C\n\xff\\")
	f.Fuzz(func(t *testing.T, s string) {
		if back := Unquote(`"` + Escape(s) + `"`); back != s {
			t.Errorf("%q came back as %q", s, back)
		}
	})
}

func FuzzParse(f *testing.F) {
	sample, err := os.ReadFile("../../testdata/sample.ll")
	if err != nil {
		f.Fatal(err)
	}
	f.Add(string(sample))
	f.Fuzz(func(t *testing.T, text string) {
		m, err := Parse(text)
		if err != nil {
			return
		}
		end := 0
		for _, g := range m.Globals {
			if g.Start < end || g.End > len(text) || g.Type == nil {
				t.Fatalf("bad global %+v after offset %d", g, end)
			}
			end = g.End
			g.Type.Size()
			m.Bytes(g)
		}
		for n := range m.Nodes() {
			for _, field := range m.Record(Node(n)).Tuple() {
				field.Text()
			}
		}
	})
}
