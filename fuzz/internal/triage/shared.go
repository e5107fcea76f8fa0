package triage

import (
	"bytes"
	"context"
	"fmt"
	"os"
	"os/exec"
	"regexp"
	"slices"
	"time"

	"fgo/analysis"
	"fgo/analysis/target"
	"fgo/fuzz/internal/launch"
	"fgo/internal/textfile"
)

// CheckShared looks for code that this build shares with other, which it is compared with.
// No difference can show there. That is an error if a patch changes the code, and else a note.
func (r *Runner) CheckShared(other *Runner) (notes []string, err error) {
	p, theirs := r.config.Program, other.loaded()
	for i, path := range r.modules() {
		name := textfile.Printable(path)
		patched := func() bool {
			return slices.ContainsFunc(r.config.Targets, func(t target.Target) bool {
				return t.IsGoal() && t.FromPatch() && slices.ContainsFunc(hostsOf(p, &t), func(fn analysis.Func) bool { return int(fn.Module) == i })
			})
		}
		same, equal := compareFiles(path, theirs)
		switch {
		case same && patched():
			return nil, fmt.Errorf("both builds run %s, which the patch changes, so they cannot differ; "+
				"build each side in a folder of its own, with its own libraries", name)
		case same || equal && patched():
			notes = append(notes, fmt.Sprintf("Both builds have the same %s, so a change to it cannot show.", name))
		case i > 0 && p.Modules[i].Opened && patched():
			notes = append(notes, fmt.Sprintf("The other build must open its own copy of %s; fgo has not checked that.", name))
		}
	}
	return notes, nil
}

// compareFiles reports whether a file is one of others, or else has the bytes of one.
func compareFiles(path string, others []string) (same, equal bool) {
	ours, err := os.Stat(path)
	if err != nil {
		return false, false
	}
	for _, other := range others {
		switch theirs, err := os.Stat(other); {
		case err != nil || theirs.Size() != ours.Size():
		case os.SameFile(ours, theirs):
			return true, true
		case !equal:
			a, errA := os.ReadFile(path)
			b, errB := os.ReadFile(other)
			equal = errA == nil && errB == nil && bytes.Equal(a, b)
		}
	}
	return false, equal
}

var listedLibrary = regexp.MustCompile(`(?m)^\s*(?:.* => )?(.+) \(0x[0-9a-f]+\)$`)

// loaded returns the files with the build's code. Without a graph, its dynamic loader lists them.
func (r *Runner) loaded() []string {
	paths := r.modules()
	loader := launch.LoaderOf(paths[0])
	if r.config.Program != nil || loader == nil {
		return paths
	}
	ctx, cancel := context.WithTimeout(context.Background(), 10*time.Second)
	defer cancel()
	list, _ := exec.CommandContext(ctx, loader[0], "--list", paths[0]).Output() // its first run says why it cannot start
	for _, match := range listedLibrary.FindAllSubmatch(list, -1) {
		paths = append(paths, string(match[1]))
	}
	return paths
}
