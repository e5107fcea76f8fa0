package words

import (
	"fmt"
	"slices"
	"strings"

	"fgo/fuzz/internal/status"
	"fgo/internal/shell"
)

// Bugs returns the crashes: those at a goal, other new ones, the baseline's, and
// last those that are gone.
func Bugs(r *status.Result) []status.Crash {
	rank := func(c status.Crash) int {
		switch {
		case c.Gone:
			return 3
		case len(c.GoalsCrashed) > 0:
			return 0
		case c.New:
			return 1
		}
		return 2
	}
	bugs := slices.Clone(r.Crashes)
	slices.SortStableFunc(bugs, func(a, b status.Crash) int { return rank(a) - rank(b) })
	return bugs
}

// Present returns the crashes that the program still has, in the order of Bugs.
func Present(r *status.Result) []status.Crash {
	return slices.DeleteFunc(Bugs(r), func(c status.Crash) bool { return c.Gone })
}

// Site returns the innermost frame of a crash that has a source line, else
// the innermost one.
func Site(c status.Crash) status.Frame {
	for _, f := range c.Frames {
		if f.File != "" && f.Line > 0 {
			return f
		}
	}
	if len(c.Frames) > 0 {
		return c.Frames[0]
	}
	return status.Frame{}
}

// Bug names a crash by its kind and place.
func Bug(c status.Crash) string { return c.Kind + " at " + Where(c) }

// Where writes a crash's Site.
func Where(c status.Crash) string {
	f := Site(c)
	return In(Position(f.File, f.Line), f.Function)
}

// BugNotes lists what else there is to know about a crash.
func BugNotes(r *status.Result, c status.Crash) []string {
	var notes []string
	switch {
	case c.Gone:
		notes = append(notes, "no longer reproduces")
	case len(c.GoalsCrashed) > 0 && r.Fixed != "":
		notes = append(notes, "the patch cures it")
	case len(c.GoalsCrashed) > 0:
		notes = append(notes, "crashes the goal "+some(c.GoalsCrashed))
	case len(c.GoalsRelated) > 0:
		notes = append(notes, "related to the goal "+c.GoalsRelated[0].Spec+": "+Relation(c.GoalsRelated[0].Relation))
	case len(c.GoalsReached) > 0:
		notes = append(notes, "runs the goal "+some(c.GoalsReached)+", but is not the crash sought there")
	case status.Count(r.Targets).Goals > 0:
		notes = append(notes, "not at a goal")
	}
	notes = append(notes, "found after "+Duration(c.FirstS))
	if c.Count > 1 {
		notes = append(notes, "seen "+Number(c.Count)+" times")
	}
	if c.Flaky {
		notes = append(notes, "flaky: it does not crash on every run")
	}
	if !c.New {
		notes = append(notes, Reference(r)+" has it too")
	}
	if c.IncompleteFix {
		notes = append(notes, "it is near the patch, so the fix may be incomplete")
	}
	return append(notes, optionNotes(c.Varied)...)
}

func some(specs []string) string {
	if len(specs) == 1 {
		return specs[0]
	}
	return fmt.Sprintf("%s and %d more", specs[0], len(specs)-1)
}

// Hang names a hang by its place.
func Hang(h status.Hang) string { return Bug(h.AsCrash()) }

// HangNotes lists what else there is to know about a hang.
func HangNotes(r *status.Result, h status.Hang) []string {
	notes := []string{"found after " + Duration(h.FirstS)}
	if !h.New {
		notes = append(notes, Reference(r)+" is slow on it too")
	}
	return append(notes, optionNotes(h.Varied)...)
}

// Reference names the build that findings are compared with.
func Reference(r *status.Result) string {
	if r.Fixed != "" {
		return "the fixed build"
	}
	return "the baseline"
}

// optionNotes warns that the command which reproduces a finding runs options that fgo made up.
// Any value may be a file's name, a number too.
func optionNotes(v status.Varied) (notes []string) {
	if len(v.Options) > 0 {
		notes = append(notes, "with the options "+arguments(v.Options))
	}
	if len(v.MayNameFiles) > 0 {
		notes = append(notes, "warning: its command is not confined, and "+strings.Join(v.MayNameFiles, " or ")+" may name a file or a program")
	}
	return notes
}

func arguments(list []string) string {
	return shell.Join(append([]string{"_"}, list...)...)[len("_ "):]
}
