package replay

import (
	"cmp"
	"context"
	"errors"
	"os"
	"slices"

	"fgo/analysis/target"
	"fgo/fuzz/internal/triage"
	"fgo/internal/crashlog"
)

// format is the version of Result as JSON.
const format = 1

// maxPersistent is the most inputs of which each is run several times to find
// flaky crashes. Of more, only the first input of each bug is repeated.
const maxPersistent = 100

// Result is what a set of inputs did.
type Result struct {
	Format  int      `json:"format"`
	Inputs  []Input  `json:"inputs"`
	Bugs    []Bug    `json:"crashes"` // those of goals first, then in the order found
	Targets []Target `json:"targets"` // the goals, also the unresolved ones
}

// Input is what one input did.
type Input struct {
	Path         string   `json:"path"`
	Status       string   `json:"status"`    // clean, timeout or crash
	ExitCode     *int     `json:"exit_code"` // if clean
	Crash        *string  `json:"crash"`     // the bug's ID
	GoalsReached []string `json:"goals_reached"`
	GoalsCrashed []string `json:"goals_crashed"`
	Options      []string `json:"options,omitempty"`

	Misses []Miss `json:"misses,omitempty"`

	detail string // where it hung, or its last words if it failed
}

// Bug is the crashes that have one ID.
type Bug struct {
	ID           string           `json:"id"`
	Kind         string           `json:"kind"`
	Frames       []crashlog.Frame `json:"frames"`
	Flaky        bool             `json:"flaky"`
	Inputs       []string         `json:"inputs"`
	GoalsCrashed []string         `json:"goals_crashed"`
	GoalsRelated []Related        `json:"goals_related"`
	Report       string           `json:"report"` // of the first input

	title   string
	options []string // of the first input
}

// Related is a goal whose bug a crash resembles, and is not.
type Related struct {
	Spec     string          `json:"spec"`
	Relation triage.Relation `json:"relation"`
}

// Target is the best that any input did for a goal.
type Target struct {
	Spec           string            `json:"spec"`
	Resolution     target.Resolution `json:"resolution"`
	File           string            `json:"file"`
	Line           int               `json:"line"`
	Status         string            `json:"status"` // crashed, reached or not-reached
	ReachedInput   *string           `json:"reached_input"`
	CrashInput     *string           `json:"crash_input"`
	RelatedCrashes []string          `json:"related_crashes"` // the bugs' IDs
	Kind           string            `json:"kind,omitempty"`
	Rule           string            `json:"rule,omitempty"`
	Message        string            `json:"message,omitempty"`
	Sanitizer      string            `json:"sanitizer,omitempty"`
}

// Found reports whether an input crashed at a goal, or without goals anywhere.
func (r *Result) Found() bool {
	return slices.ContainsFunc(r.Bugs, func(b Bug) bool { return len(r.Targets) == 0 || len(b.GoalsCrashed) > 0 })
}

// Clean reports whether no input crashed or timed out.
func (r *Result) Clean() bool { return r.count(triage.Clean) == len(r.Inputs) }

func (r *Result) count(status triage.Status) (n int) {
	for _, in := range r.Inputs {
		if in.Status == status.String() {
			n++
		}
	}
	return n
}

// Run runs each input in a fresh process and groups the crashes.
func Run(ctx context.Context, o Options) (_ *Result, err error) {
	s, err := open(o)
	if err != nil {
		return nil, err
	}
	defer func() { err = errors.Join(err, s.close()) }()
	r := &Result{Format: format, Bugs: []Bug{}}
	persistent, tracer := len(s.inputs) <= maxPersistent, newTracer(s)
	for _, in := range s.inputs {
		data, err := os.ReadFile(in.path)
		if err != nil {
			return nil, err
		}
		f, err := s.examine(ctx, data, persistent)
		if err == nil && !persistent && f.Crash != nil && r.bug(f.Crash.ID) == nil {
			err = s.runner.Repeat(ctx, data, f.Crash)
		}
		if err != nil {
			return nil, err
		}
		r.add(Input{Path: in.path, Options: s.options(data), GoalsReached: s.specs(f.reached), GoalsCrashed: s.specs(f.crashed)}, f.Outcome, s.related(f.Crash))
		if f.Status != triage.TimedOut {
			if r.Inputs[len(r.Inputs)-1].Misses, err = tracer.misses(ctx, data, f.reached); err != nil {
				return nil, err
			}
		}
	}
	slices.SortStableFunc(r.Bugs, func(a, b Bug) int { return cmp.Compare(len(b.GoalsCrashed), len(a.GoalsCrashed)) })
	r.Targets = r.judge(s.config.Targets)
	return r, nil
}

func (r *Result) bug(id string) *Bug {
	if i := slices.IndexFunc(r.Bugs, func(b Bug) bool { return b.ID == id }); i >= 0 {
		return &r.Bugs[i]
	}
	return nil
}

// related returns the goals that a crash, which may be nil, is related to.
func (s *session) related(c *triage.Crash) []Related {
	related := []Related{}
	for i := 0; c != nil && i < len(s.config.Targets); i++ {
		if t := &s.config.Targets[i]; c.Related(t) != triage.Unrelated {
			related = append(related, Related{t.Spec, c.Related(t)})
		}
	}
	return related
}

func (r *Result) add(in Input, o triage.Outcome, related []Related) {
	in.Status = o.Status.String()
	switch o.Status {
	case triage.Clean:
		if in.ExitCode = new(o.ExitCode); o.ExitCode != 0 {
			in.detail = lastLine(o.Output)
		}
	case triage.TimedOut:
		in.detail = o.Hang.String()
	case triage.Crashed:
		c := o.Crash
		in.Crash = new(c.ID)
		if r.bug(c.ID) == nil {
			r.Bugs = append(r.Bugs, Bug{
				ID: c.ID, Kind: c.Kind, Frames: append([]crashlog.Frame{}, c.Frames...), GoalsCrashed: []string{}, GoalsRelated: related,
				Report: c.Text, title: c.String(), options: in.Options,
			})
		}
		bug := r.bug(c.ID)
		bug.Inputs, bug.Flaky = append(bug.Inputs, in.Path), bug.Flaky || c.Flaky
		for _, spec := range in.GoalsCrashed {
			if !slices.Contains(bug.GoalsCrashed, spec) {
				bug.GoalsCrashed = append(bug.GoalsCrashed, spec)
			}
		}
	}
	r.Inputs = append(r.Inputs, in)
}

func (r *Result) judge(targets []target.Target) []Target {
	goals := []Target{}
	for _, t := range targets {
		if t.Role != target.Goal {
			continue
		}
		goal := Target{Spec: t.Spec, Resolution: t.Resolution, File: t.File, Line: t.Line, Status: "not-reached",
			RelatedCrashes: []string{}, Kind: t.Kind, Rule: t.Rule, Message: t.Message, Sanitizer: t.Sanitizer}
		for _, bug := range r.Bugs {
			if slices.ContainsFunc(bug.GoalsRelated, func(to Related) bool { return to.Spec == t.Spec }) {
				goal.RelatedCrashes = append(goal.RelatedCrashes, bug.ID)
			}
		}
		if i := slices.IndexFunc(r.Inputs, func(in Input) bool { return slices.Contains(in.GoalsReached, t.Spec) }); i >= 0 {
			goal.Status, goal.ReachedInput = "reached", new(r.Inputs[i].Path)
		}
		if i := slices.IndexFunc(r.Inputs, func(in Input) bool { return slices.Contains(in.GoalsCrashed, t.Spec) }); i >= 0 {
			goal.Status, goal.CrashInput = "crashed", new(r.Inputs[i].Path)
		}
		goals = append(goals, goal)
	}
	return goals
}
