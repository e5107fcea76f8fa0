package replay

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"

	"fgo/fuzz/internal/triage"
	"fgo/fuzz/internal/words"
	"fgo/internal/samefile"
	"fgo/internal/shell"
	"fgo/internal/textfile"
)

// Minimize writes a small form of each input to output, which is a file or a
// folder as the inputs are, and a line about each to w. It spends at most budget
// runs on one input. It returns how many inputs had nothing to keep.
func Minimize(ctx context.Context, o Options, output string, budget int, w io.Writer) (skipped int, err error) {
	s, err := open(o)
	if err != nil {
		return 0, err
	}
	defer func() { err = errors.Join(err, s.close()) }()
	if err := s.checkOutput(output, o.TargetFiles); err != nil {
		return 0, err
	}
	for _, in := range s.inputs {
		data, err := os.ReadFile(in.path)
		if err != nil {
			return 0, err
		}
		small, err := s.shrink(ctx, data, budget)
		if err != nil {
			return 0, err
		}
		line := fmt.Sprintf("%s: left out: %s", in.path, small.about)
		if small.data == nil {
			skipped++
		} else {
			path := filepath.Join(output, in.name)
			if err := errors.Join(os.MkdirAll(filepath.Dir(path), 0o777), os.WriteFile(path, small.data, 0o666)); err != nil {
				return 0, fmt.Errorf("cannot write the result: %w", err)
			}
			line = fmt.Sprintf("%s: %s, from %d; %s", path, words.Count(len(small.data), "byte"), len(data), small.about)
			if options := s.options(small.data); len(options) > 0 {
				line += "; " + shell.Join(append([]string{"options:"}, options...)...)
			}
		}
		if _, err := fmt.Fprintln(w, textfile.Printable(line)); err != nil {
			return 0, err
		}
	}
	return skipped, ctx.Err()
}

// checkOutput refuses, before any work is done, an output that would replace an
// input or that cannot be made.
func (s *session) checkOutput(output string, targetFiles []string) error {
	read := append([]string{s.config.Launch.Path}, targetFiles...)
	if s.config.Program != nil {
		read = append(read, s.config.Program.OwnFiles()...)
	}
	for _, in := range s.inputs {
		switch path := filepath.Join(output, in.name); {
		case s.isInput(path), samefile.Among(path, read...) != "":
			return fmt.Errorf("-o %s would overwrite the input %s; choose another path", output, path)
		case isFolder(path):
			return fmt.Errorf("%s is a folder; for one input, give -o the path of a file", path)
		}
	}
	folder := output
	if s.inputs[0].name == "" {
		folder = filepath.Dir(output)
	}
	if err := os.MkdirAll(folder, 0o777); err != nil {
		return fmt.Errorf("cannot write to -o %s: %w", output, err)
	}
	return nil
}

// shrunk is a minimised input and what it does, or no data and the reason.
type shrunk struct {
	data  []byte
	about string
}

// shrink keeps an input's bug, or if it has none the goals that it reaches.
func (s *session) shrink(ctx context.Context, data []byte, budget int) (small shrunk, err error) {
	f, err := s.examine(ctx, data, true)
	if err != nil {
		return small, err
	}
	var complete bool
	switch {
	case f.Crash != nil:
		small.data, complete, err = s.runner.Shrink(ctx, data, f.Crash, budget, nil)
		small.about = f.Crash.String()
		if s.counter != nil {
			small.about += "; " + goalsText(s.specs(f.crashed))
		}
		if related := s.related(f.Crash); len(related) > 0 {
			small.about += "; " + related[0].String()
		}
		if f.Crash.Flaky {
			small.about += "; flaky"
		}
	case f.Hang != nil:
		return shrunk{about: "it times out; raise -t, or give a report of the time-out as the target"}, nil
	case len(f.reached) > 0:
		small.data, complete, err = s.shrinkReaching(ctx, data, f.reached, budget)
		small.about = "reaches " + few(s.specs(f.reached))
	case s.counter != nil:
		return shrunk{about: "it neither crashes nor reaches a goal"}, nil
	default:
		return shrunk{about: "it does not crash; to keep a line that it reaches, give --target"}, nil
	}
	if !complete {
		small.about += "; stopped early, so it may shrink further"
	}
	small.data = append([]byte{}, small.data...)
	return small, err
}

func (s *session) shrinkReaching(ctx context.Context, data []byte, goals []int, budget int) (small []byte, complete bool, err error) {
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	small, complete = triage.Minimize(ctx, data, budget, func(candidate []byte) bool {
		reached, exited, runErr := s.reached(candidate, nil)
		if err = runErr; err != nil {
			stop()
		}
		return exited && !slices.ContainsFunc(goals, func(goal int) bool { return !slices.Contains(reached, goal) })
	})
	return small, complete, err
}
