// Package status defines what a campaign says about itself: the contents of
// result.json and queue.json, and the rule that turns them into a verdict.
//
// A goal is a place to reach; a waypoint is a caller on the way to one. Only
// goals that were resolved to code count for the verdict. A value that is not
// known or has not happened is a nil pointer, and null in JSON. Paths of inputs
// and reports are relative to the folder of result.json.
package status

import "time"

// Format is the version of result.json.
const Format = 1

// The files that hold a Result and a Queue.
const (
	ResultFile = "result.json"
	QueueFile  = "queue.json"
)

// State says whether a campaign runs, or why it ended.
type State string

// The states.
const (
	Running     State = "running"
	GoalMet     State = "goal-met"
	Budget      State = "budget"
	Interrupted State = "interrupted"
	Failed      State = "error"
)

// Result is the content of result.json. Its counters go on across a resume.
type Result struct {
	Format    int       `json:"format"` // encoding sets it
	State     State     `json:"state"`
	UpdatedAt time.Time `json:"updated_at"`
	Error     *string   `json:"error"`
	Verdict   Verdict   `json:"verdict"` // see Judge

	ElapsedS      float64 `json:"elapsed_s"`
	Execs         uint64  `json:"execs"`
	CutExecs      uint64  `json:"cut_execs"`
	RestoredExecs uint64  `json:"restored_execs"`

	Targets []Target `json:"targets"`
	Crashes []Crash  `json:"crashes"`

	Gate      *Gate    `json:"gate"` // nil without --fail-on
	HangSites []Hang   `json:"hang_sites"`
	Untested  []string `json:"untested"` // sentences on what the campaign could not test, or did not look for
	Fixed     string   `json:"fixed"`    // the build that --fixed names
	Resume    string   `json:"resume"`   // a shell command that goes on with the campaign

	Harnesses []Harness `json:"harnesses,omitempty"` // only in the result of fgo ci

	Program        string   `json:"program"`
	Args           []string `json:"args"` // after the program's name, with @@ as it was typed
	WorkDir        string   `json:"work_dir"`
	BuildID        string   `json:"build_id"`
	Strategy       string   `json:"strategy"`
	Executor       string   `json:"executor"`
	ExecutorReason string   `json:"executor_reason"`
	Workers        int      `json:"workers"`
	TimeoutMS      float64  `json:"timeout_ms"`
	Seed           uint64   `json:"seed"`

	ExecsPerS    float64  `json:"execs_per_s"` // over the last few seconds
	QueueSize    int      `json:"queue_size"`
	EdgesCovered int      `json:"edges_covered"`
	EdgesTotal   int      `json:"edges_total"`
	Stability    *float64 `json:"stability"` // share of covered edges that equal inputs run equally, 0 to 1
	Hangs        int      `json:"hangs"`
	// ClosestDistance is the smallest distance of any block that ran to a goal
	// not yet reached, or 0 once all are.
	ClosestDistance *float64 `json:"closest_distance"`
	LastFindS       *float64 `json:"last_find_s"` // when the queue last grew
	Warnings        []string `json:"warnings"`

	Cut     *Cut    `json:"cut"` // nil unless runs can be cut
	History History `json:"history"`
}

// Values of Target.Role and Target.Resolution that decide whether it counts.
const (
	RoleGoal   = "goal"
	Unresolved = "unresolved"
)

// Progress says how far a campaign got with one target.
type Progress string

// The stages of a target.
const (
	TargetNotReached Progress = "not-reached"
	TargetReached    Progress = "reached"
	TargetCrashed    Progress = "crashed"
)

// Target is one entry of the user's target list and what became of it.
type Target struct {
	Spec         string   `json:"spec"`
	Resolution   string   `json:"resolution"` // exact, moved, ambiguous or unresolved
	Role         string   `json:"role"`       // goal or waypoint
	File         string   `json:"file"`
	Line         int      `json:"line"`
	Status       Progress `json:"status"` // empty means not reached
	ReachedS     *float64 `json:"reached_s"`
	ReachedInput *string  `json:"reached_input"`
	CrashedS     *float64 `json:"crashed_s"`
	CrashInput   *string  `json:"crash_input"`

	Reason          string   `json:"reason"` // why the resolution is not exact
	Function        string   `json:"function"`
	MinimizedInput  *string  `json:"minimized_input"` // a small input that reaches it
	ReachedExecs    *uint64  `json:"reached_execs"`
	ClosestDistance *float64 `json:"closest_distance"`
	Blocker         *Blocker `json:"blocker"` // only while it is not reached

	Kind      string  `json:"kind,omitempty"`      // of crash that meets it, if not any
	Sanitizer string  `json:"sanitizer,omitempty"` // the compiler flag that a build needs to show that kind
	Rule      string  `json:"rule,omitempty"`      // of an analyser's warning
	Message   string  `json:"message,omitempty"`   // of a warning or an advisory
	Callers   []Frame `json:"callers,omitempty"`   // a report's nearest, innermost first
	Runs      uint64  `json:"runs,omitempty"`      // that passed it without a crash, if they were counted
	Paths     []Path  `json:"paths,omitempty"`     // by which a sample of the queue gets to its line

	Options []string `json:"options,omitempty"` // of the minimised input, or else of the first that reached it
}

// Path is one way to a goal's line.
type Path struct {
	Callers []Frame `json:"callers"` // the nearest, innermost first
	Inputs  int     `json:"inputs"`
}

// IsGoal reports whether t is a goal that was resolved to code.
func (t Target) IsGoal() bool { return t.Role == RoleGoal && t.Resolution != Unresolved }

// Reached reports whether some input ran t, with or without a crash.
func (t Target) Reached() bool { return t.Status == TargetReached || t.Status == TargetCrashed }

// Place is a source line.
type Place struct {
	Function string `json:"function"`
	File     string `json:"file"`
	Line     int    `json:"line"`
	Text     string `json:"text"` // the line's source, trimmed; empty if the file is gone
	// Edited says that the file is newer than the program, so Text may be another line.
	Edited bool `json:"edited"`
}

// BlockerKind says what keeps runs from a goal.
type BlockerKind string

// The kinds of blocker.
const (
	Branch       BlockerKind = "branch"        // a branch never went the right way
	NoReturn     BlockerKind = "no-return"     // a call never returned
	NoThrow      BlockerKind = "no-throw"      // a call never threw, and the goal lies in the handler
	IndirectCall BlockerKind = "indirect-call" // a call that may lead to the next function never did
	NoRoute      BlockerKind = "no-route"      // the graph has no route from the entry
	NothingRan   BlockerKind = "nothing-ran"   // there is a route, but no run began it
	Unconfirmed  BlockerKind = "unconfirmed"   // the goal's block was entered, but no run counted as reaching it
	OtherPath    BlockerKind = "other-path"    // the goal's line ran, but not under its report's callers
)

// Blocker is the point where runs stop on their way to a goal.
type Blocker struct {
	Kind    BlockerKind `json:"kind"`
	Message string      `json:"message"` // one sentence without positions
	At      *Place      `json:"at"`      // the nearest line that ran
	Next    *Place      `json:"next"`    // the line that had to run after it
	Needs   string      `json:"needs"`   // what the comparison wants, such as "a value == 0x7f", if known
	Steps   int         `json:"steps"`   // edges of the graph from At to the goal; 0 without At
	Input   *string     `json:"input"`   // a saved input that ran At

	// At a campaign's end: the options and variables that a branch depends on, and whether it is on nothing else.
	Options     []string `json:"options,omitempty"`
	Environment []string `json:"environment,omitempty"`
	NotInput    bool     `json:"not_input,omitempty"`
}

// Frame is one level of a crash's stack.
type Frame struct {
	Function string `json:"function"`
	File     string `json:"file"`
	Line     int    `json:"line"`
}

// Crash is one distinct bug.
type Crash struct {
	ID           string   `json:"id"`
	Kind         string   `json:"kind"`
	Frames       []Frame  `json:"frames"` // innermost first
	FirstS       float64  `json:"first_s"`
	Input        string   `json:"input"`
	GoalsReached []string `json:"goals_reached"` // specs of the goals that the input ran
	New          bool     `json:"new"`           // false if the baseline or the fixed build has it too

	Count          uint64   `json:"count"`
	Gone           bool     `json:"gone"` // on resuming, its input no longer crashed the program
	Flaky          bool     `json:"flaky"`
	Signal         int      `json:"signal"` // 0 if it did not end by a signal
	MinimizedInput *string  `json:"minimized_input"`
	Report         *string  `json:"report"`        // file with the program's own report
	GoalsCrashed   []string `json:"goals_crashed"` // specs of the goals that it is a crash of
	Reproduce      string   `json:"reproduce"`     // a shell command

	Varied
	GoalsRelated []Related `json:"goals_related,omitempty"`
	// Compared says that New is the answer of a baseline or a fixed build.
	Compared bool `json:"compared,omitempty"`
	// IncompleteFix says that the fixed build crashes too, in or just below code that the patch changes.
	IncompleteFix bool `json:"incomplete_fix,omitempty"`
}

// Varied is what a finding's command has beside the user's arguments.
type Varied struct {
	Options      []string `json:"options,omitempty"`
	MayNameFiles []string `json:"may_name_files,omitempty"` // the options that have values
}

// Related is a goal whose bug a crash resembles, and is not.
type Related struct {
	Spec     string `json:"spec"`
	Relation string `json:"relation"` // other-path, other-kind or other-line
}

// Cut holds the figures of FGo's cut-the-loss model.
type Cut struct {
	Rule  string  `json:"rule"`  // dead or no-distance
	Draw  string  `json:"draw"`  // block or run
	Share float64 `json:"share"` // of all runs, 0 to 1
	P     float64 `json:"p"`     // chance that an armed block ends the run, 0 to 1
	// R and U are the mean numbers of unarmed and armed blocks in an uncut run.
	R *float64 `json:"r"`
	U *float64 `json:"u"`
	// T1S is the fixed cost of a run, and T2S the program's own time uncut.
	T1S              *float64 `json:"t1_s"`
	T2S              *float64 `json:"t2_s"`
	PredictedSpeedup *float64 `json:"predicted_speedup"`
	MeasuredSpeedup  *float64 `json:"measured_speedup"`
}

// Queue is the content of queue.json: the queue as last scored.
type Queue []QueueEntry

// QueueEntry is what the strategy gave one seed; nil is what it does not use.
type QueueEntry struct {
	File         string   `json:"file"`
	Distance     *float64 `json:"distance"`
	PE           *float64 `json:"pe"`
	PT           *float64 `json:"pt"`
	Favored      bool     `json:"favored"`
	EnergyFactor *float64 `json:"energy_factor"` // what AFL's score is multiplied by
}
