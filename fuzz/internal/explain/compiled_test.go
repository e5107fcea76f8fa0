package explain

import (
	"slices"
	"strings"
	"testing"

	"fgo/analysis"
	"fgo/fuzz/internal/status"
	"fgo/internal/testkit"
)

const guardedSource = `#include <stdio.h>
#include <string.h>
static inline int word(const char *p) { int v; memcpy(&v, p, 4); return v; }
__attribute__((noinline)) void parse(const char *in) {
	if (word(in) == 0x11223344)
		puts("integer");
	if (memcmp(in + 4, "MAGIC", 5) == 0)
		printf("%s", "token\n" + in[9]);
	switch (in[10]) {
	case 'a': putchar(1); break;
	case 'k': perror("case"); break;
	case 'z': fflush(stdout); break;
	}
}
int main(void) {
	char in[16] = {0};
	fread(in, 1, sizeof in, stdin);
	parse(in);
	return 0;
}
`

// TestCompiledBranches checks what explain assumes of the graph that fgo-cc
// records: that a block's last line is its branch, and which way constants point.
func TestCompiledBranches(t *testing.T) {
	for _, level := range []string{"-O0", "-O2"} {
		p, err := analysis.Load(testkit.Compile(t, "guarded.c", guardedSource, level, "-w"))
		if err != nil {
			t.Fatal(err)
		}
		for _, c := range []struct {
			line        int32
			text, needs string
		}{
			{6, "if (word(in)", "== 287454020 (0x11223344)"},
			{8, "if (memcmp(", `"MAGIC"`},
			{11, "switch (", "== 107 (0x6b, 'k')"},
		} {
			var goal ids
			for b, block := range p.Blocks {
				if slices.ContainsFunc(block.Lines, func(l analysis.Line) bool { return l.Line == c.line && p.Scopes[l.Scope].Name == "parse" }) {
					goal = append(goal, analysis.BlockID(b))
				}
			}
			run := Coverage{Ran: func(b analysis.BlockID) bool { return !slices.Contains(goal, b) }}
			targets := []status.Target{{Spec: "g", Role: status.RoleGoal}}
			e := New(p, p.Aim(goal), []Goal{{Spec: "g", Blocks: goal}})
			e.Annotate(targets, run)
			b := targets[0].Blocker
			if b == nil || b.Kind != status.Branch || !strings.HasPrefix(b.At.Text, c.text) || !strings.Contains(b.Needs, c.needs) || b.Next.Line != int(c.line) {
				t.Errorf("%s, line %d: got %+v", level, c.line, b)
				continue
			}
			if first := e.Insight(targets, run, nil).Routes[0].Hops[0]; first.Function != "main" || first.Text != "parse(in);" {
				t.Errorf("%s: the route starts at %+v", level, first)
			}
		}
	}
}
