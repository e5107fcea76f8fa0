package distfile

import (
	"bufio"
	"fmt"
	"slices"
	"strings"

	"fgo/analysis"
	"fgo/analysis/target"
	"fgo/internal/sorted"
	"fgo/internal/textfile"
)

const goalColour = "gold"

var classColours = map[analysis.Class]string{analysis.Path: "palegreen", analysis.Detour: "white", analysis.Dead: "gray80"}

// writeDot draws the calls between the functions that have a distance, and the
// blocks of each function that holds a goal.
func writeDot(w *bufio.Writer, f *File) error {
	p, d := f.Program, f.Distances
	hasGoal := make([]bool, len(p.Funcs))
	for _, b := range target.GoalBlocks(f.Targets) {
		hasGoal[p.Blocks[b].Func] = true
	}
	names, places := shortNames(p.Files), f.places()
	printf(w, "digraph distances {\n  node [shape=box, style=filled, fillcolor=%s];\n", classColours[analysis.Path])
	for id, fn := range p.Funcs {
		if d.Funcs[id] == analysis.NoDistance {
			continue
		}
		printf(w, "  f%d [shape=ellipse, label=%s];\n", id, dotLabel(fn.Name, d.Funcs[id]))
		f.drawCalls(w, analysis.FuncID(id))
		if hasGoal[id] {
			f.drawBlocks(w, analysis.FuncID(id), func(b analysis.BlockID) string {
				if places[b].line == 0 {
					return "no line"
				}
				return fmt.Sprintf("%s:%d", names[places[b].file], places[b].line)
			})
		}
	}
	printf(w, "}\n")
	return nil
}

func (f *File) drawCalls(w *bufio.Writer, id analysis.FuncID) {
	fn := f.Program.Funcs[id]
	var direct, all []analysis.FuncID
	for _, b := range f.Program.Blocks[fn.Entry:][:fn.Size] {
		direct, all = append(direct, b.Direct...), slices.AppendSeq(all, b.Callees())
	}
	slices.Sort(direct)
	for _, callee := range sorted.Set(all) {
		if f.Distances.Funcs[callee] == analysis.NoDistance {
			continue
		}
		style := " [style=dashed]"
		if _, ok := slices.BinarySearch(direct, callee); ok {
			style = ""
		}
		printf(w, "  f%d -> f%d%s;\n", id, callee, style)
	}
}

func (f *File) drawBlocks(w *bufio.Writer, id analysis.FuncID, name func(analysis.BlockID) string) {
	fn, d := f.Program.Funcs[id], f.Distances
	printf(w, "  subgraph cluster_%d {\n    label=%s;\n", id, dotLabel(fn.Name, analysis.NoDistance))
	for b := fn.Entry; b < fn.Entry+analysis.BlockID(fn.Size); b++ {
		colour := classColours[d.Classes[b]]
		if d.Blocks[b] == 0 {
			colour = goalColour
		}
		printf(w, "    b%d [fillcolor=%s, label=%s];\n", b, colour, dotLabel(name(b), d.Blocks[b]))
		for _, s := range f.Program.Blocks[b].Succs {
			printf(w, "    b%d -> b%d;\n", b, s)
		}
	}
	printf(w, "  }\n  f%d -> b%d [style=dotted];\n", id, fn.Entry)
}

var dotEscaper = strings.NewReplacer(`\`, `\\`, `"`, `\"`, "&", "&amp;")

// maxLabel keeps a long C++ name from making its node wider than the drawing.
const maxLabel = 80

func dotLabel(text string, distance float64) string {
	if runes := []rune(text); len(runes) > maxLabel {
		text = string(runes[:maxLabel]) + "..."
	}
	text = dotEscaper.Replace(textfile.Printable(text))
	if distance != analysis.NoDistance {
		text += fmt.Sprintf(`\n%.2f`, distance)
	}
	return `"` + text + `"`
}
