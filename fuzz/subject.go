package fuzz

import (
	"debug/elf"
	"errors"
	"fmt"
	"slices"
	"sync/atomic"

	"fgo/analysis"
	"fgo/analysis/distfile"
	"fgo/analysis/target"
	"fgo/fuzz/internal/engine"
	"fgo/fuzz/internal/launch"
)

// subject is the program's builds and what the campaign wants of them.
type subject struct {
	engine.Subject
	entries  []target.Entry // what the targets were made from
	warnings []string       // from reading all this
	untested []string       // what comparing the builds cannot show
	nothing  bool           // the targets were sound, and named no code

	plain, sanitized *build      // the second is nil unless given
	reference        *build      // the baseline or the fixed build, if given
	checks           launch.Mode // the optional ones that the targets and the gate need

	startup     atomic.Pointer[[]byte] // the counters of what runs before the first input, once known
	lateSamples [][]byte               // with which the first worker chose a late start, if it did
}

// fixOf finds the new side of a patch in a build that has it, or returns nil.
func fixOf(fixed *analysis.Program, entries []target.Entry) *engine.Fix {
	if blocks := target.GoalBlocks(target.Resolve(fixed, target.PatchSide(entries, false))); len(blocks) > 0 {
		return &engine.Fix{Program: fixed, Blocks: blocks}
	}
	return nil
}

func (s *subject) resolve(config *Config) error {
	s.Targets = target.Resolve(s.Program, s.entries)
	switch err := target.Check(s.Targets); {
	case errors.Is(err, target.ErrNoTargets) && config.AllowNoTargets:
		s.Targets, s.nothing = nil, true
	case errors.Is(err, target.ErrNoTargets):
		return fmt.Errorf("%w\nTo let that pass, add --allow-no-targets", err)
	case errors.Is(err, target.ErrNoGoals) && config.Until == untilReached:
		return fmt.Errorf("%w\nSo --until reached cannot be met; name the code with --target", err)
	case errors.Is(err, target.ErrNoGoals) && config.AllowNoTargets:
		s.Targets, s.warnings = nil, append(s.warnings, fmt.Sprintf("the search is undirected, as %v", err))
	case errors.Is(err, target.ErrNoGoals):
		return fmt.Errorf("%w\nTo fuzz the whole program in such a case, add --allow-no-targets", err)
	case err != nil && opensLibraries(s.Program):
		return fmt.Errorf("%w\nIf that code is in a library which the program opens itself, name it with --library", err)
	case err != nil:
		return err
	default:
		s.Distances = s.Program.Aim(target.GoalBlocks(s.Targets))
	}
	return nil
}

// readDistances takes the goals from a distance file or, without one, from
// the distances that the program carries, if it does.
func (s *subject) readDistances(path string) (err error) {
	var file *distfile.File
	if path != "" {
		file, err = distfile.Load(path, s.Program)
	} else {
		file, err = distfile.Carried(s.Program)
	}
	if file == nil || err != nil {
		return err
	}
	s.Program, s.Targets, s.Distances, s.warnings = file.Program, file.Targets, file.Distances, file.Warnings
	for _, t := range s.Targets {
		if t.IsGoal() && path != "" {
			s.entries = append(s.entries, entryOf(t))
		}
	}
	return nil
}

// entryOf returns a request for a distance file's goal, to be resolved on a resume.
func entryOf(t target.Target) target.Entry {
	if t.Report != nil {
		return target.Entry{Spec: t.Spec, Report: t.Report}
	}
	if e, err := target.ParseSpec(t.Spec); err == nil && e.Line == 0 {
		return e // a whole function
	}
	return target.Entry{Spec: t.Spec, File: t.File, Line: t.Line, EndLine: t.EndLine}
}

// opensLibraries reports whether a program may call dlopen. With a sanitizer
// it always may, since that defines the function.
func opensLibraries(p *analysis.Program) bool {
	return slices.ContainsFunc(p.Modules, func(m analysis.Module) bool {
		file, err := elf.Open(m.Path)
		if err != nil {
			return false
		}
		defer file.Close() //nolint:errcheck // only read
		symbols, _ := file.DynamicSymbols()
		return slices.ContainsFunc(symbols, func(s elf.Symbol) bool { return s.Name == "dlopen" })
	})
}
