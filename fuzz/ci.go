package fuzz

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"math"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"

	"fgo/analysis/target"
	"fgo/fuzz/internal/ci"
	"fgo/fuzz/internal/launch"
	"fgo/fuzz/internal/libfuzzer"
	"fgo/fuzz/internal/merge"
	"fgo/fuzz/internal/status"
	"fgo/fuzz/internal/triage"
	"fgo/internal/textfile"
)

// CIOptions describe one gate over a folder of harnesses. Its fields are the flags of fgo ci.
type CIOptions struct {
	Harnesses  string // the folder
	Baseline   string // a folder of older builds with the same names
	Corpus     string // has a folder for each harness
	Output     string
	SourceRoot string // an absolute path, to which SARIF's are relative

	Targets    []target.Entry
	Match      target.Match
	FailOn     []string      // crash if empty
	MaxTime    time.Duration // of all harnesses together
	MaxRuns    uint64        // likewise
	Workers    int           // one for each core if 0
	RandomSeed *uint64

	Progress *os.File
	Summary  io.Writer
}

// suite runs the harnesses in turn, each on all cores.
type suite struct {
	CIOptions
	ctx      context.Context
	began    time.Time
	members  []*member
	untested []string
}

// member is one harness of a suite.
type member struct {
	status.Harness
	aim    ci.Aim
	config Config         // of its first turn
	result *status.Result // nil until a campaign has written one
	notes  status.Result  // what is known of it without a campaign

	overhead time.Duration // what its last turn took beside the search
}

// CI fuzzes the harnesses that can run the targets, or all if there are none, and writes one result.
func CI(ctx context.Context, o CIOptions) (Outcome, error) {
	// A first turn shows what each harness reaches, which decides how the rest is shared.
	const firstPart = 1.0 / 3
	s := &suite{CIOptions: o, ctx: ctx, began: time.Now()}
	if err := s.open(); err != nil {
		return Outcome{}, err
	}
	weights, n := make([]float64, len(s.members)), 0
	for i, m := range s.members {
		if m.Outcome == "" {
			weights[i], n = 1, n+1
		}
	}
	if n == 1 {
		s.round(weights, 1)
	} else {
		s.round(weights, firstPart)
		s.round(s.weigh(), 1)
	}
	s.prune()
	return s.finish()
}

func (s *suite) say(format string, args ...any) {
	_, _ = fmt.Fprintln(s.Progress, textfile.Printable(fmt.Sprintf(format, args...))) // a lost log must not end the gate
}

// open does all that can fail on the user's flags, and finds the harnesses to drop.
func (s *suite) open() error {
	if len(s.FailOn) == 0 {
		s.FailOn = []string{status.OnCrash}
	}
	common := Config{Program: s.Harnesses, Output: s.Output, FailOn: s.FailOn, Workers: cmp.Or(s.Workers, runtime.GOMAXPROCS(0))}
	if err := common.check(); err != nil {
		return err
	}
	s.FailOn, s.Workers = common.FailOn, common.Workers
	_, baselineErr := os.ReadDir(s.Baseline)
	switch earlier, _ := os.ReadDir(s.Output); {
	case s.MaxTime == 0 && s.MaxRuns == 0:
		return errors.New("give the harnesses a budget, as with -V 600")
	case len(s.Targets) == 0 && slices.Contains(s.FailOn, status.OnUnreached):
		return errors.New("--fail-on unreached needs something to reach; give --target or --targets")
	case s.Baseline != "" && baselineErr != nil:
		return fmt.Errorf("--baseline takes a folder of older harnesses: %w", baselineErr)
	case s.Baseline != "" && isSameFolder(s.Baseline, s.Harnesses):
		return errors.New("--baseline is the folder of harnesses itself, so no bug could be new; name the older build's folder")
	case len(earlier) > 0:
		return fmt.Errorf("%s is not empty; remove it, or choose another folder with -o", s.Output)
	}
	names, others, err := ci.List(s.Harnesses)
	if err != nil {
		return err
	}
	for _, name := range others {
		s.untested = append(s.untested, name+" is no harness, so it did not run.")
	}
	for _, name := range names {
		m := &member{Harness: status.Harness{Name: name}}
		if err := s.prepare(m); err != nil {
			m.Outcome, m.Reason = status.HarnessError, err.Error()
		}
		if s.members = append(s.members, m); s.ctx.Err() != nil {
			return s.ctx.Err()
		}
	}
	if !slices.ContainsFunc(s.members, func(m *member) bool { return m.aim.Missed == nil }) {
		return s.members[0].aim.Missed
	}
	return os.MkdirAll(s.Output, 0o777)
}

// prepare drops a harness, or makes its campaign's Config.
func (s *suite) prepare(m *member) error {
	path, err := filepath.Abs(filepath.Join(s.Harnesses, m.Name))
	if err != nil {
		return err
	}
	if m.aim, err = ci.AimAt(path, s.Targets); err != nil {
		return err
	}
	if m.notes.Targets, m.Routed = m.aim.Unrun(), len(m.aim.Routed); m.aim.Dropped != "" {
		m.Outcome, m.Reason = status.HarnessDropped, m.aim.Dropped
		return nil
	}
	beside, err := ci.ReadCompanions(path)
	if err != nil {
		return err
	}
	m.notes.Warnings = beside.Warnings
	m.config = Config{Program: path, Args: beside.Args, Env: beside.Env, MoreSeeds: beside.Seeds, Dictionaries: beside.Dictionaries,
		Output: filepath.Join(s.Output, m.folder()), Targets: s.Targets, Match: s.Match, FailOn: s.FailOn, Workers: s.Workers,
		RandomSeed: s.RandomSeed, CommandLine: os.Args, Progress: s.Progress, Summary: io.Discard}
	if !m.aim.HasGoal() {
		m.config.Targets = nil
		if m.config.FailOn = slices.DeleteFunc(slices.Clone(s.FailOn), func(what string) bool { return what == status.OnUnreached }); len(m.config.FailOn) == 0 {
			m.Outcome, m.Reason = status.HarnessDropped, "it has no goal to reach"
		}
	}
	if s.Baseline != "" {
		older := filepath.Join(s.Baseline, m.Name)
		if _, err := os.Lstat(older); errors.Is(err, os.ErrNotExist) {
			m.notes.Untested = []string{"The baseline lacks this harness, so each of its bugs counts as new."}
		} else if m.config.Baseline, err = filepath.Abs(older); err != nil {
			return err
		}
	}
	if s.Corpus == "" {
		return nil
	}
	m.config.Seeds = s.corpusOf(m)
	return os.MkdirAll(m.config.Seeds, 0o777)
}

func (m *member) folder() string { return filepath.Join(status.HarnessesDir, m.Name) }

func (m *member) is(outcome status.GateOutcome) bool { return m.Outcome == string(outcome) }

// ranWhole reports whether all of a harness's seeds ran, and nothing failed it.
func (m *member) ranWhole() bool { return m.is(status.GatePassed) }

func (s *suite) corpusOf(m *member) string { return filepath.Join(s.Corpus, m.Name) }

func (s *suite) failed() bool {
	return slices.ContainsFunc(s.members, func(m *member) bool { return m.is(status.GateFailed) })
}

// answered reports whether nothing more need run. Without targets, a bug ends only its own harness.
func (s *suite) answered() bool { return len(s.Targets) > 0 && s.failed() }

func (s *suite) weigh() []float64 {
	aims, results := make([]ci.Aim, len(s.members)), make([]*status.Result, len(s.members))
	for i, m := range s.members {
		if m.ranWhole() {
			aims[i], results[i] = m.aim, m.result
		}
	}
	return ci.Weigh(aims, results)
}

// round shares a part of what is left of the budget by weight, and gives the heaviest the first turn.
func (s *suite) round(weights []float64, part float64) {
	const shortest = 200 * time.Millisecond // search that is worth a second turn
	var order []int
	total := 0.0
	for i, weight := range weights {
		if total += weight; weight > 0 {
			order = append(order, i)
		}
	}
	slices.SortStableFunc(order, func(a, b int) int { return cmp.Compare(weights[b], weights[a]) })
	timeLeft, runsLeft := s.left()
	even, runsKept := time.Duration(part*float64(timeLeft)/float64(max(len(order), 1))), (1-part)*runsLeft
	for _, i := range order {
		m, share := s.members[i], min(weights[i]/total, 1)
		total = max(total-weights[i], math.SmallestNonzeroFloat64)
		timeLeft, runsLeft = s.left()
		// Both limits wait for the seeds, so slow seeds cannot take the place of the search.
		h := habits{oneOfMany: true, replays: longestReplays / time.Duration(len(order))}
		if s.MaxTime > 0 && m.result == nil {
			h.time, h.replays = max(even, time.Millisecond), min(even/10, longestReplays)
		} else if s.MaxTime > 0 { // loading the queue again must take at most half of the turn
			h.time = min(max(time.Duration(share*float64(timeLeft)), 2*m.overhead), timeLeft) - m.overhead
		}
		if s.MaxRuns > 0 {
			h.runs = new(uint64(max(share*(runsLeft-runsKept), 1)))
		}
		switch {
		case m.result != nil && (s.answered() || s.ctx.Err() != nil || s.MaxTime > 0 && h.time < shortest || s.MaxRuns > 0 && runsLeft <= 0):
		case s.answered():
			m.Outcome, m.Reason = status.HarnessSkipped, "another harness had failed the gate"
		case s.ctx.Err() != nil:
			m.Outcome, m.Reason = string(status.GateIncomplete), "the gate was interrupted before its turn"
		case s.MaxTime > 0 && timeLeft <= 0:
			m.Outcome, m.Reason = string(status.GateIncomplete), "the budget ran out before its turn; raise -V"
		default:
			s.turn(m, h, timeLeft)
		}
	}
}

// left returns what remains of each budget.
func (s *suite) left() (time.Duration, float64) {
	runs := float64(s.MaxRuns)
	for _, m := range s.members {
		runs -= float64(m.Execs)
	}
	return s.MaxTime - time.Since(s.began), runs
}

// turn starts or resumes a harness's campaign. Its seeds may take all the time that is left.
func (s *suite) turn(m *member, h habits, timeLeft time.Duration) {
	config := m.config
	if s.MaxTime > 0 {
		config.MaxTime = timeLeft
	}
	if m.result != nil {
		config.Seeds, config.MoreSeeds, config.MaxTime = resume, nil, 2*s.MaxTime // a queue that has run once must not be cut short
	}
	s.say("== %s", m.Name)
	began := time.Now()
	outcome, err := run(s.ctx, config, h)
	m.overhead = max(time.Since(began)-h.time, 0)
	r, loadErr := status.Load(config.Output)
	if loadErr == nil {
		m.result, m.Folder, m.Reached, m.TimeS, m.Execs = r, m.folder(), status.Count(r.Targets).Reached, r.ElapsedS, r.Execs
	}
	switch err = cmp.Or(err, loadErr); {
	case outcome.Failed:
		m.Outcome = string(status.GateFailed)
	case s.ctx.Err() != nil:
		m.Outcome = string(status.GateIncomplete)
	case err != nil:
		m.Outcome, m.Reason = status.HarnessError, err.Error()
	case r.Gate.Outcome == status.GateUnreached: // another harness may reach that goal
		m.Outcome = string(status.GatePassed)
	default:
		m.Outcome = string(r.Gate.Outcome)
	}
}

// prune updates the corpus of each harness that ran. A change that fails the gate leaves them as they were.
func (s *suite) prune() {
	if s.Corpus == "" || s.answered() || s.ctx.Err() != nil {
		return
	}
	var group errgroup.Group
	group.SetLimit(s.Workers)
	for _, m := range s.members {
		if !m.ranWhole() && (!m.is(status.GateFailed) || m.result == nil) {
			continue
		}
		group.Go(func() error {
			config := merge.Config{Launch: launch.Spec{Path: m.config.Program, Args: m.config.Args, Env: m.config.Env}, Timeout: triage.DefaultTimeout,
				MaxInput: maxLenOf(libfuzzer.Parse(m.config.Args))}
			if n, err := ci.Prune(s.ctx, config, s.corpusOf(m), m.config.Output); err != nil {
				m.notes.Warnings = append(m.notes.Warnings, "its corpus was not updated: "+err.Error())
			} else {
				m.Corpus = &n
			}
			return nil
		})
	}
	_ = group.Wait() // each has noted its own error
}
