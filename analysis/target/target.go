// Package target turns what a user wants to reach into blocks of a program.
//
// An entry is one request as it was written: a line of a list, a crash report,
// a hunk of a diff or an analyser's result. Read and ParseSpec
// make entries without knowing the program. Resolve turns them into targets,
// each with a resolution and, unless that is exact, a reason.
//
// A goal is a target to reach. A waypoint is a place on the way to a goal,
// known from a stack or a code flow. A report's goal is a bug: it also has a
// kind and a path, which is its nearest callers.
package target

import (
	"slices"

	"fgo/analysis"
	"fgo/internal/crashlog"
	"fgo/internal/sorted"
)

// Resolution says how well a target fits the program.
type Resolution string

// The resolutions.
const (
	Exact      Resolution = "exact"
	Moved      Resolution = "moved"      // to another place, or to a line that could not be checked
	Ambiguous  Resolution = "ambiguous"  // Blocks holds the blocks of all candidates
	Unresolved Resolution = "unresolved" // Blocks is empty
)

// Role says whether a target is an end or a means.
type Role string

// The roles.
const (
	Goal     Role = "goal"
	Waypoint Role = "waypoint"
)

// Cause says why a target is unresolved.
type Cause string

// The causes.
const (
	NotInProgram Cause = "file not in this binary"
	NoFunction   Cause = "function not in this binary"
	NoCode       Cause = "no code on that line"
	NoDebugInfo  Cause = "no debug information"
	BadSyntax    Cause = "bad syntax"
	NoFrame      Cause = "no usable frame"
	NotAnalysed  Cause = "the analysis did not run"
	NoTargets    Cause = "no targets" // the input is well formed and asks for nothing
	MayAffect    Cause = "may affect the program"
	OtherSide    Cause = "the program was built from the other side of the patch"
)

// Target is a place in a program.
type Target struct {
	Spec       string // as the user wrote it, or file:line; valid UTF-8, and no two goals have the same
	Resolution Resolution
	Role       Role
	Cause      Cause  // only if unresolved
	Reason     string // for the user; an exact target has one only as a warning

	File     string // the program's path for it; if unresolved, the path asked for
	Line     int
	EndLine  int // the last line of a range, otherwise 0
	Function string
	Blocks   []analysis.BlockID // sorted; running any one reaches the target
	Unrouted bool               // a goal to which no static path leads from the program's entry

	Candidates  []string // what an ambiguous target may mean, as specs
	Suggestions []string // near misses of an unresolved target, as specs

	Report    *crashlog.Report // the report that it comes from, if any
	Path      []Caller         // for a report's goal, the nearest callers, the innermost first
	Rule      string           // for an analyser's warning, its rule, if it has one
	Message   string           // for a warning or an advisory, its words
	Kind      string           // the kind of crash that meets the goal; empty if any does
	Sanitizer string           // the compiler flag that a build needs to show that kind, if any
	Goal      string           // for a waypoint, the Spec of its goal
	Stack     crashlog.Role    // the stack that it is a frame of, if any
	Dropped   []Dropped        // for a report's goal, the frames that gave no target

	form    form
	regions []region
	spot    spot  // for a report's goal or a warning
	above   above // for a report's goal
}

// Dropped is a frame of a report that is neither goal nor waypoint.
type Dropped struct {
	Frame  crashlog.Frame
	Stack  crashlog.Role
	Reason string
}

// region is a part of the source in which a crash counts as at a target.
type region struct {
	file     string   // empty for a function without debug information
	rivals   []string // the program's other files of the same base name
	from, to int
	function string // if set, the frame must be in a function of this unqualified name
}

// IsGoal reports whether t is a goal that was found in the program.
func (t *Target) IsGoal() bool { return t.Role == Goal && t.Resolution != Unresolved }

// Covers reports whether a symbolised frame lies at the target: on its line,
// in its range, or anywhere in the function that it names or was placed by.
func (t *Target) Covers(f crashlog.Frame) bool {
	return coversAny(t.regions, f)
}

func (r region) covers(f crashlog.Frame) bool {
	if r.file != "" && f.File != "" {
		if f.Line > 0 && (f.Line < r.from || f.Line > r.to) {
			return false
		}
		parts := splitPath(f.File)
		shared := commonSuffix(parts, splitPath(r.file))
		if shared == 0 || slices.ContainsFunc(r.rivals, func(rival string) bool { return commonSuffix(parts, splitPath(rival)) > shared }) {
			return false
		}
		// A function's first and last lines may hold other functions too. Its inner
		// lines may be a lambda's, which has a name of its own.
		sharesLine := r.function != "" && f.Function != "" && (f.Line == r.from || f.Line == r.to)
		if f.Line > 0 && !sharesLine {
			return true
		}
	}
	return r.function != "" && r.function == nameOf(f)
}

// GoalBlocks returns the blocks of all goals, sorted and without repeats.
func GoalBlocks(targets []Target) []analysis.BlockID {
	var blocks []analysis.BlockID
	for i := range targets {
		if targets[i].IsGoal() {
			blocks = append(blocks, targets[i].Blocks...)
		}
	}
	return sorted.Set(blocks)
}

// form is the kind of input that an entry comes from.
type form uint8

const (
	formSpec form = iota // given alone
	formList             // a line of a list or an element of an array
	formReport
	formDiff
	formWarning // an analyser's warning, in SARIF or as a compiler prints it
)

// Entry is one request, not yet matched with a program. It has a File and a
// Line, or a Function with or without a File, or a Report.
type Entry struct {
	Spec     string
	File     string
	Line     int
	EndLine  int // the last line of a range, otherwise 0
	Column   int
	Function string
	Report   *crashlog.Report

	// An analyser's warning has these, as a Target does.
	Rule, Message, Kind string `json:",omitempty"`

	form    form
	input   string // the name of what it was read from
	cause   Cause  // if set, the entry cannot resolve, and problem says why
	problem string
	flow    []Entry // the steps that lead to a warning
	change  change
	patch   *patchPart
}
