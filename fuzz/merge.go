package fuzz

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"fgo/fuzz/internal/launch"
	"fgo/fuzz/internal/libfuzzer"
	"fgo/fuzz/internal/merge"
	"fgo/fuzz/internal/outdir"
	"fgo/fuzz/internal/triage"
	"fgo/fuzz/internal/words"
	"fgo/internal/textfile"
)

// MergeOptions say which inputs to prune, by the coverage of which program.
type MergeOptions struct {
	Inputs    []string // folders, files and zip archives
	Output    string   // a folder; the inputs that it has stay, and count
	Command   []string // the program and its arguments
	InputFile string   // the fixed path at which the program expects its input, if any
	Timeout   time.Duration
	MemLimit  uint64 // bytes
	Fork      bool   // run every input in a fresh process
}

// Merge adds to the output folder a small set of the inputs that covers what all of them do,
// and names to w those that it must leave out. It returns how many it could not read.
func Merge(ctx context.Context, o MergeOptions, w io.Writer) (unread int, err error) {
	switch {
	case len(o.Inputs) == 0 || o.Output == "" || len(o.Command) == 0:
		return 0, errors.New("give the inputs with -i, a folder for the result with -o, and then the program, as in: fgo merge -i corpus -o small -- ./prog @@")
	case !slices.ContainsFunc(o.Inputs, func(path string) bool { return !isSameFolder(path, o.Output) }):
		return 0, errors.New("fgo merge removes nothing from -o; to prune that folder, give -o a new one")
	case outdir.InCampaign(o.Output):
		return 0, fmt.Errorf("%s belongs to a campaign; give -o another folder", o.Output)
	}
	if err := launch.CheckInputFile(o.InputFile); err != nil {
		return 0, err
	}
	if flags := libfuzzer.Parse(o.Command[1:]); traitsOf(o.Command[0]).Harness {
		flags.Text("rss_limit_mb") // the harness reads these itself
		flags.Text("malloc_limit_mb")
		if unread := flags.Unread(); unread != nil {
			_, _ = fmt.Fprintln(w, "warning: these flags of libFuzzer's have no effect here:", textfile.Printable(strings.Join(unread, " ")))
		}
	}
	result, err := mergeInto(ctx, o.Output, o.Inputs, w, merge.Config{Timeout: cmp.Or(o.Timeout, triage.DefaultTimeout), Fork: o.Fork,
		Launch: launch.Spec{Path: o.Command[0], Args: o.Command[1:], InputFile: o.InputFile, MemLimit: o.MemLimit}})
	if err != nil {
		return 0, err
	}
	if result.Distinct == 0 {
		return 0, fmt.Errorf("no input in %s ran to its end; check the folder and the program's arguments", strings.Join(o.Inputs, ", "))
	}
	return len(slices.DeleteFunc(result.LeftOut, func(l merge.LeftOut) bool { return l.Reason != merge.Unreadable })), nil
}

func isSameFolder(a, b string) bool {
	first, errA := os.Stat(a)
	second, errB := os.Stat(b)
	return errA == nil && errB == nil && os.SameFile(first, second)
}

// mergeInto adds to a folder, which it makes if need be, the inputs that it lacks the coverage of.
func mergeInto(ctx context.Context, folder string, inputs []string, w io.Writer, config merge.Config) (*merge.Result, error) {
	candidates, err := outdir.ListSeeds(inputs)
	if err != nil {
		return nil, err
	}
	_, missing := os.Stat(folder)
	if err := os.MkdirAll(folder, 0o777); err != nil {
		return nil, fmt.Errorf("cannot make the output folder: %w", err)
	}
	base, err := outdir.ListSeeds([]string{folder})
	if err != nil {
		return nil, err
	}
	result, err := merge.Select(ctx, config, base, candidates)
	if missing != nil && (err != nil || result.Distinct == 0) {
		_ = os.Remove(folder) // it is still empty
	}
	if err != nil {
		return nil, err
	}
	size := 0
	for _, seed := range result.Picked {
		if err := libfuzzer.Save(folder, seed.Data); err != nil {
			return nil, err
		}
		size += len(seed.Data)
	}
	var lines []string
	for _, l := range result.LeftOut {
		fate := "left out"
		if strings.HasPrefix(l.Path, filepath.Clean(folder)+"/") {
			fate = "left where it is"
		}
		lines = append(lines, strings.TrimSuffix(fmt.Sprintf("%s: %s: it %s (%s)", l.Path, fate, l.Reason, l.Detail), " ()"))
	}
	if result.HasParts {
		lines = append(lines, "warning: some inputs hold options or messages, and ran as plain files; keep them, since the result lacks what those cover")
	}
	if result.OnePath && result.Distinct > 1 {
		lines = append(lines, "warning: every input takes the same path; check that the program reads its input (@@ for a file, else standard input)")
	}
	lines = append(lines, fmt.Sprintf("%s: added %s of %s (%s) to the %s there; they cover %s", folder, words.Number(len(result.Picked)),
		words.Count(len(candidates), "input"), words.Count(size, "byte"), words.Number(len(base)), words.Count(result.Edges, "edge")))
	for _, line := range lines {
		_, _ = fmt.Fprintln(w, textfile.Printable(line)) // the folder is the result
	}
	return result, nil
}
