package status

import (
	"slices"

	"fgo/internal/crashlog"
)

// What --fail-on can name.
const (
	OnCrash     = "crash"
	OnHang      = "hang"
	OnLeak      = "leak"
	OnOOM       = "oom"
	OnUnreached = "unreached"
)

// FailOn lists what fails a gate. A campaign with none is no gate.
type FailOn []string

// Has reports whether the list names something.
func (f FailOn) Has(what string) bool { return slices.Contains(f, what) }

// SeeksBugs reports whether the list names any kind of bug.
func (f FailOn) SeeksBugs() bool {
	return slices.ContainsFunc(f, func(what string) bool { return what != OnUnreached })
}

// Counts reports whether a bug of this kind fails the gate. Every bug is a crash.
func (f FailOn) Counts(kind string) bool {
	return f.Has(OnCrash) || f.Has(OnHang) && kind == crashlog.Timeout || f.Has(OnLeak) && kind == crashlog.Leak ||
		f.Has(OnOOM) && (&crashlog.Report{Kind: crashlog.OutOfMemory}).SameKind(kind)
}

// Gate is the answer to --fail-on.
type Gate struct {
	FailOn  FailOn      `json:"fail_on"`
	Outcome GateOutcome `json:"outcome"`
}

// GateOutcome says whether a gate lets a change through.
type GateOutcome string

// The outcomes.
const (
	GatePassed     GateOutcome = "passed"
	GateUnreached  GateOutcome = "unreached"  // FailOn has OnUnreached, and some goal did not run
	GateIncomplete GateOutcome = "incomplete" // some seed did not run whole, or the campaign has not come to its end
	GateFailed     GateOutcome = "failed"     // it found what FailOn names
)

// GateOutcomes lists them from the best to the worst.
var GateOutcomes = []GateOutcome{GatePassed, GateUnreached, GateIncomplete, GateFailed}

// Hang is one place at which inputs outlast the time-out.
type Hang struct {
	Frames    []Frame `json:"frames"` // where the program was stopped, innermost first
	FirstS    float64 `json:"first_s"`
	Input     string  `json:"input"`
	New       bool    `json:"new"` // false if the baseline is slow on the input too
	Reproduce string  `json:"reproduce"`

	Varied
}

// AsCrash lets a hang be shown as a bug is.
func (h Hang) AsCrash() Crash {
	return Crash{Kind: "hang", Frames: h.Frames, Input: h.Input, New: h.New, Reproduce: h.Reproduce}
}
