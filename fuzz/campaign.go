// Package fuzz runs campaigns, and the commands that work on their results.
//
// A campaign is one program, one set of targets and one output folder. This package
// wires the engine, which does the search, to the program's processes, the folder, the
// screen and the cluster.
package fuzz

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"path/filepath"
	"runtime"
	"strings"
	"sync"
	"syscall"
	"time"

	"fgo/fuzz/internal/cut"
	"fgo/fuzz/internal/engine"
	"fgo/fuzz/internal/exports"
	"fgo/fuzz/internal/findings"
	"fgo/fuzz/internal/outdir"
	"fgo/fuzz/internal/screen"
	"fgo/fuzz/internal/status"
	"fgo/fuzz/internal/strategy"
	"fgo/internal/textfile"
)

// Outcome is how a campaign ended.
type Outcome struct {
	Interrupted bool // its context ended it
	Missed      bool // the budget ran out before Config.Until was met, or a gate was not passed
	Failed      bool // something new was found that Config.FailOn names
}

type campaign struct {
	config  Config
	habits  habits
	began   time.Time
	seed    uint64
	subject *subject
	before  earlier // what a resumed campaign starts from
	dir     *outdir.Dir
	peers   peers
	screen  screen.Screen

	control  *engine.Control
	engine   *engine.Engine
	findings *findings.Findings
	gate     *gate
	cutModel *cut.Model // nil unless runs are cut by the FGo paper's law
}

// Run runs a campaign until its goal is met, its budget is spent or ctx ends.
func Run(ctx context.Context, config Config) (Outcome, error) { return run(ctx, config, habits{}) }

func run(ctx context.Context, config Config, h habits) (Outcome, error) {
	c, seeds, err := open(ctx, config, h)
	if err != nil {
		return Outcome{}, err
	}
	defer c.dir.Close() //nolint:errcheck // finish has flushed it
	m := newMonitor(c)
	switch {
	case c.subject.nothing:
		c.findings.Untested(&c.before.result)
		c.gate.endSeeds()
		c.control.Stop(status.GoalMet)
	case !c.control.Stopped():
		stop := m.start()
		c.control.Failed(c.work(seeds))
		stop()
	}
	return c.finish(m)
}

// open does all that can fail on the user's input, and then opens the folder and the screen.
func open(ctx context.Context, config Config, h habits) (*campaign, *outdir.Seeds, error) {
	c := &campaign{habits: h, began: time.Now(), seed: rand.Uint64N(1 << 53)}
	override(&c.seed, config.RandomSeed)
	p := preparation{ctx: ctx, config: &c.config, brief: h.oneOfMany}
	if err := c.habits.adopt(&config); err != nil {
		return nil, nil, err
	}
	if config.Seeds == resume {
		var err error
		if p.saved, err = readSavedAim(filepath.Join(config.Output, config.Instance)); err != nil {
			return nil, nil, err
		}
		config.MaxInput, config.Timeout = cmp.Or(config.MaxInput, p.saved.MaxInput), cmp.Or(config.Timeout, p.saved.Timeout)
		config.Match = cmp.Or(config.Match, p.saved.Match)
		p.saved.keepLaunch(&config)
	}
	if err := config.check(); err != nil {
		return nil, nil, err
	}
	c.config = config
	var err error
	if c.subject, err = p.prepare(); err == nil {
		err = c.openFolder()
	}
	if err != nil {
		p.trial.Undo()
		return nil, nil, err
	}
	if goal, funcs := c.subject.wayIn(); funcs != nil && !h.oneOfMany && config.Seeds != resume {
		_, _ = fmt.Fprintf(config.Progress, "No route leads to %s. A harness for it could start from this:\n\n%s\n", textfile.Printable(goal), exports.Skeleton(funcs))
	}
	c.habits.adjust(&p.seeds)
	c.screen = screen.Open(config.Progress)
	for _, notice := range append(p.seeds.Notices, c.before.notices...) {
		c.screen.Event(notice)
	}
	if c.wire(ctx, p.dictionary); p.outOfTime {
		c.control.TimeUp()
		c.findings.Complete(&c.before.result, nil, false)
		c.warnOfBudget("the time ran out while the seeds were being read; raise -V, or resume with -i -")
	}
	return c, &p.seeds, nil
}

// wire makes the engine and the findings.
func (c *campaign) wire(ctx context.Context, dictionary [][]byte) {
	config := &c.config
	clock := engine.WallClock(c.began.Add(-c.before.elapsed))
	if config.Repeatable {
		clock = engine.WorkClock(c.before.elapsed)
	}
	c.control = &engine.Control{Context: ctx, Clock: clock, Before: c.before.counts, MaxRuns: config.MaxRuns, Event: c.screen.Event}
	for _, warning := range append(c.habits.warnings, c.subject.warnings...) {
		c.control.Warn(warning)
	}
	if flags := config.ignoredFlags(); flags != nil {
		c.control.Warn(fmt.Sprintf("--strategy %s has no use for %s", config.Strategy, strings.Join(flags, ", ")))
	}
	if !c.subject.nothing {
		c.control.Failed(c.joinCluster())
	}
	c.findings = findings.New(findings.Config{Targets: c.subject.Targets, Slots: c.subject.Slots(), Until: config.until(c.subject.Directed()),
		FailOn: config.FailOn, Met: func() { c.control.Stop(status.GoalMet) }, Store: c.dir, Peers: c.peers.ofFindings(), Options: c.subject.Options})
	c.gate = &gate{failOn: config.FailOn, untested: c.subject.untested}
	c.gate.noteLimits(c.subject)
	options := config.strategyOptions()
	c.cutModel = options.Law
	c.engine = engine.New(engine.Config{Subject: c.subject.Subject, Strategy: strategy.New(config.Strategy, options), Control: c.control,
		Store: c.habits.saving(c.peers.sharing(c.dir), c.control), Open: c.findings.Open, Dictionary: dictionary, MaxInput: config.MaxInput, Seed: c.seed,
		ForcedMode: config.Executor != auto})
}

// work runs the workers until the campaign stops. The first one starts alone,
// with the seeds, and ends alone, minimising.
func (c *campaign) work(seeds *outdir.Seeds) error {
	// A worker keeps its processor while it waits for the program.
	runtime.GOMAXPROCS(max(runtime.GOMAXPROCS(0), c.config.Workers+1))
	defer context.AfterFunc(c.control.Context, func() { c.control.Stop(status.Interrupted) })()
	if c.config.MaxTime > 0 {
		deadline := time.AfterFunc(c.config.MaxTime-time.Since(c.began), c.control.TimeUp)
		defer deadline.Stop()
	}
	first := make(chan error)
	go func() {
		first <- c.withWorker(0, func(w *worker) error {
			if err := w.load(seeds); err != nil {
				return err
			}
			defer c.habits.startBudget(c.control, c.began)()
			c.control.Enter(engine.Fuzzing)
			var others sync.WaitGroup
			for id := 1; id < c.config.Workers && !c.control.Stopped(); id++ {
				others.Go(func() { c.control.Failed(c.withWorker(id, (*worker).fuzz)) })
			}
			w.Fuzz()
			others.Wait()
			c.control.Enter(engine.Judging)
			return w.conclude()
		})
	}()
	return <-first
}

// finish writes the last result and the summary.
func (c *campaign) finish(m *monitor) (Outcome, error) {
	c.control.Stop(status.Budget)
	c.control.Failed(c.dir.Flush())
	r, complete := m.snapshot()
	if complete {
		m.explainer.Blame(r.Targets, m.coverage(c.engine.Corpus.Summary()), c.config.VaryOptions)
		c.control.Failed(m.writeDetails(&r))
		if _, err := c.control.State(); err != nil {
			r.State, r.Error = status.Failed, new(err.Error())
		}
		c.control.Failed(m.publish(&r))
		c.screen.Update(r)
	}
	if err := c.leaveCluster(r); c.control.Failed(err) && complete && r.Error == nil {
		r.State, r.Error = status.Failed, new(err.Error())
		c.control.Failed(m.publish(&r))
	}
	c.screen.Close()
	if _, err := c.control.State(); complete && (err == nil || c.engine.Corpus.Queue.Len() > 0 || len(r.Crashes) > 0) {
		err := screen.Summary(c.config.Summary, &r, filepath.Join(c.config.Output, c.config.Instance))
		if !errors.Is(err, syscall.EPIPE) { // its reader has seen enough
			c.control.Failed(err)
		}
	}
	state, err := c.control.State()
	return Outcome{
		Interrupted: state == status.Interrupted || r.Gate != nil && r.Gate.Outcome == status.GateIncomplete && c.control.Interrupted(),
		Missed:      state == status.Budget && c.config.Until != "" || r.Gate != nil && r.Gate.Outcome != status.GatePassed && r.Gate.Outcome != status.GateFailed,
		Failed:      c.findings.FailsGate(),
	}, err
}
