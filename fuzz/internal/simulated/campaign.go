package simulated

import (
	"context"
	"fmt"
	"sync"
	"sync/atomic"
	"time"

	"fgo/analysis"
	"fgo/analysis/target"
	"fgo/fuzz/internal/engine"
	"fgo/fuzz/internal/executor"
	"fgo/fuzz/internal/findings"
	"fgo/fuzz/internal/objective"
	"fgo/fuzz/internal/outdir"
	"fgo/fuzz/internal/status"
	"fgo/fuzz/internal/triage"
)

// HangTimeout is the time after which a simulated run is a hang.
const HangTimeout = time.Second

// Config describes a campaign.
type Config struct {
	Program  Program
	Goals    []analysis.BlockID // it ends when all are reached
	Strategy engine.Strategy
	Seed     uint64
	MaxRuns  uint64
}

// Campaign is an engine with its findings and a folder in memory.
type Campaign struct {
	*engine.Engine
	Findings *findings.Findings
	Folder   *Folder
	Replays  atomic.Int64 // runs in a fresh process

	program Program
	workers int
}

// New returns a campaign with an empty queue, in which runs are restored.
func New(config Config) *Campaign {
	subject, until := engine.Subject{Program: config.Program.graph()}, findings.Forever
	for _, b := range config.Goals {
		subject.Targets = append(subject.Targets, target.Target{Spec: fmt.Sprint(b), Role: target.Goal, Resolution: target.Exact, Blocks: []analysis.BlockID{b}})
	}
	if len(config.Goals) > 0 {
		subject.Distances, until = subject.Program.Aim(config.Goals), findings.AllReached
		for b, class := range subject.Distances.Classes {
			if class == analysis.Detour { // nothing calls the one function again
				subject.Distances.Classes[b] = analysis.Dead
			}
		}
	}
	c := &Campaign{Folder: new(Folder), program: config.Program}
	control := &engine.Control{Context: context.Background(), Clock: engine.WorkClock(0), MaxRuns: config.MaxRuns, Event: func(string) {}}
	c.Findings = findings.New(findings.Config{Targets: subject.Targets, Slots: subject.Slots(), Until: until, Store: c.Folder,
		Met: func() { control.Stop(status.GoalMet) }})
	c.Findings.Complete(&status.Result{}, nil, false)
	c.Engine = engine.New(engine.Config{Subject: subject, Strategy: config.Strategy, Control: control, Store: c.Folder,
		Open: c.Findings.Open, MaxInput: 64, Seed: config.Seed})
	c.Timeouts.Set(HangTimeout, 20*time.Millisecond)
	c.Mode.Set(executor.Restore, "")
	return c
}

// NewWorker returns one more worker, once it has run some seeds.
func (c *Campaign) NewWorker(seeds ...string) (*engine.Worker, *Runner) {
	runner := newRunner(c.program)
	judge := objective.New(objective.Config{Engine: c.Engine, Findings: c.Findings, Builds: objective.Builds{Plain: replayer{newRunner(c.program), c}}})
	w := c.Engine.NewWorker(c.workers, runner, judge, judge.Hangs)
	c.workers++
	for _, seed := range seeds {
		w.Judge(w.Exec.Run([]byte(seed), engine.Origin{Given: &outdir.Origin{Seed: "seed"}, Queued: true}, w.Exec.Patient()))
	}
	return w, runner
}

// Fuzz runs one worker from some seeds, and reports whether it reached the goals.
func (c *Campaign) Fuzz(seeds ...string) bool {
	w, _ := c.NewWorker(seeds...)
	w.Fuzz()
	state, _ := c.Control.State()
	return state == status.GoalMet
}

// replayer is an objective.Replayer. Each block that crashes is a bug of its own.
type replayer struct {
	runner   *Runner
	campaign *Campaign
}

func (r replayer) Run(_ context.Context, input []byte) (triage.Outcome, error) {
	r.campaign.Replays.Add(1)
	switch result, _ := r.runner.Run(input, executor.Options{Timeout: HangTimeout}); result.Status {
	case executor.Crashed:
		return triage.Outcome{Status: triage.Crashed, Crash: &triage.Crash{ID: fmt.Sprint(r.runner.last), Unplaced: true}}, nil
	case executor.TimedOut:
		return triage.Outcome{Status: triage.TimedOut, Hang: &triage.Crash{Unplaced: true}}, nil
	}
	return triage.Outcome{}, nil
}

func (r replayer) Confirm(ctx context.Context, input []byte) (triage.Outcome, error) {
	return r.Run(ctx, input)
}

func (replayer) Repeat(context.Context, []byte, *triage.Crash) error { return nil } // none is flaky

func (r replayer) Has(ctx context.Context, input []byte, crash *triage.Crash) (bool, error) {
	outcome, err := r.Run(ctx, input)
	return crash.Equal(outcome.Crash), err
}

func (r replayer) Shrink(ctx context.Context, input []byte, crash *triage.Crash, budget int, _ func([]byte) bool) ([]byte, bool, error) {
	small, complete := triage.Minimize(ctx, input, budget, func(candidate []byte) bool {
		has, _ := r.Has(ctx, candidate, crash)
		return has
	})
	return small, complete, nil
}

func (replayer) SetTimeout(time.Duration) time.Duration { return HangTimeout } // a simulated hang never ends

func (replayer) Reproduce(path string, _ ...string) string { return path }

// Folder is a store for the engine and the findings. Read its fields once the workers have ended.
type Folder struct {
	Queue, Crashes, Hangs, Reached []outdir.Entry

	mu sync.Mutex
}

func (f *Folder) add(shelf *[]outdir.Entry, data []byte, origin outdir.Origin) outdir.Entry {
	f.mu.Lock()
	defer f.mu.Unlock()
	entry := outdir.Entry{ID: len(*shelf), Path: fmt.Sprint(len(*shelf)), Origin: origin, Data: data}
	*shelf = append(*shelf, entry)
	return entry
}

// AddQueue notes a queue entry.
func (f *Folder) AddQueue(data []byte, origin outdir.Origin) outdir.Entry {
	return f.add(&f.Queue, data, origin)
}

// ReplaceQueue leaves the entry as it was found.
func (*Folder) ReplaceQueue(string, []byte) {}

// AddCrash notes a crash.
func (f *Folder) AddCrash(data []byte, _ int, origin outdir.Origin) outdir.Entry {
	return f.add(&f.Crashes, data, origin)
}

// AddHang notes a hang.
func (f *Folder) AddHang(data []byte, origin outdir.Origin) outdir.Entry {
	return f.add(&f.Hangs, data, origin)
}

// AddReached notes an input that reached a goal.
func (f *Folder) AddReached(_ string, data []byte, origin outdir.Origin) string {
	return f.add(&f.Reached, data, origin).Path
}

// SaveBug only names the file.
func (*Folder) SaveBug(id string, file outdir.BugFile, _ []byte) string {
	return id + "/" + string(file)
}

// SaveFile returns a path.
func (*Folder) SaveFile([]byte) string { return "file" }
