package engine_test

import (
	"reflect"
	"slices"
	"sync"
	"testing"
	"time"

	"fgo/analysis"
	"fgo/fuzz/internal/cut"
	"fgo/fuzz/internal/engine"
	"fgo/fuzz/internal/executor"
	"fgo/fuzz/internal/feedback"
	"fgo/fuzz/internal/schedule"
	"fgo/fuzz/internal/simulated"
	"fgo/fuzz/internal/stage"
	"fgo/fuzz/internal/status"
	"fgo/fuzz/internal/strategy"
)

type ids = []analysis.BlockID

var field = simulated.Field

const zeros = "\x00\x00\x00\x00\x00\x00\x00\x00\x00\x00\x00\x00\x00\x00\x00\x00"

// magic has three comparisons of 32 bits before block 4. Block 5 is dead to it, and block 6 a loop.
var magic = simulated.Program{
	1: {Value: field(0, 4), Equals: 0x11223344, Then: 2, Else: 5},
	2: {Value: field(4, 4), Equals: 0x55667788, Then: 3, Else: 5},
	3: {Value: field(8, 4), Equals: 0x99aabbcc, Then: 4, Else: 5},
	4: {},
	5: {Then: 6},
	6: {Rounds: field(12, 1)},
}

func named(name string, without ...string) engine.Strategy {
	o := strategy.Options{Options: schedule.Defaults(), Without: without}
	if name == "fgo" {
		o.Law = &cut.Model{Policy: o.Cut}
	}
	return strategy.New(name, o)
}

func auto(without ...string) engine.Strategy { return named(strategy.Auto, without...) }

func TestOneSeedGivesOneCampaign(t *testing.T) {
	for _, name := range strategy.Names() {
		queue := func(seed uint64) any {
			c := simulated.New(simulated.Config{Program: magic, Strategy: named(name), Seed: seed, MaxRuns: 20_000})
			c.Fuzz(zeros)
			return c.Folder.Queue
		}
		if first := queue(1); !reflect.DeepEqual(first, queue(1)) {
			t.Errorf("%s: two campaigns with one seed differ", name)
		} else if name == strategy.Auto && reflect.DeepEqual(first, queue(2)) {
			t.Error("the seed makes no difference")
		}
	}
}

func TestSolvingPassesMagicValues(t *testing.T) {
	for _, without := range [][]string{nil, {"solve"}} {
		c := simulated.New(simulated.Config{Program: magic, Goals: ids{4}, Strategy: auto(without...), MaxRuns: 3000})
		if reached := c.Fuzz(zeros); reached != (without == nil) {
			t.Errorf("without %v: reached %v", without, reached)
		}
	}
}

func TestWhichStrategiesCut(t *testing.T) {
	cuts := func(s engine.Strategy) bool {
		c := simulated.New(simulated.Config{Program: magic, Goals: ids{4}, Strategy: s, MaxRuns: 2000})
		c.Fuzz(zeros)
		return c.Control.Counts().Cut > 0
	}
	for _, name := range strategy.Names() {
		if got := cuts(named(name)); got != (name == "fgo" || name == strategy.Auto) {
			t.Errorf("%s cuts: %v", name, got)
		}
	}
	warmingUp := strategy.Options{Options: schedule.Defaults()}
	warmingUp.Cut.WarmUp = time.Minute
	if cuts(auto("cut")) || cuts(strategy.New(strategy.Auto, warmingUp)) {
		t.Error("auto cuts without that part, or during the warm-up")
	}
	if warmingUp.Law = (&cut.Model{Policy: warmingUp.Cut}); cuts(strategy.New("fgo", warmingUp)) {
		t.Error("fgo cuts during the warm-up")
	}
}

func TestWhatStrategiesMeasure(t *testing.T) {
	for _, name := range strategy.Names()[1:] {
		c := named(name).Calibration
		if (c.Hits == engine.Exact) != (name != "afl") || c.EdgeTimes != (name == "spotfuzz" || name == "spotfuzz-t") {
			t.Errorf("%s measures %+v", name, c)
		}
	}
	loop := simulated.Program{1: {Rounds: func([]byte) uint64 { return 999 }}}
	for name, want := range map[string]uint32{"afl": 255, "aflgo": 1000} {
		c := simulated.New(simulated.Config{Program: loop, Strategy: named(name)})
		c.NewWorker(zeros)
		for _, hits := range c.Corpus.Queue.Seeds()[0].Trace.All() {
			if hits != want {
				t.Errorf("%s counts %d hits, want %d", name, hits, want)
			}
		}
	}
}

var firstByte = field(0, 1)

// odd is 1 for the inputs whose first byte is odd, which most mutants of zeros are not.
func odd(input []byte) uint64 { return firstByte(input) & 1 }

// stuck has a comparison before block 2 that no input passes.
var stuck = simulated.Program{1: {Value: odd, Equals: 2, Then: 2, Else: 3}, 2: {}, 3: {}}

func TestShallowCrashKeepsToItsShare(t *testing.T) {
	c := simulated.New(simulated.Config{Program: simulated.Program{1: {Value: odd, Equals: 1, Then: 2, Else: 3}, 2: {Crashes: true}, 3: {}},
		Strategy: auto(), MaxRuns: 300_000})
	c.Fuzz(zeros)
	// A replay counts as 20 ms.
	share := float64(c.Replays.Load()) * 0.020 / c.Control.Clock.Now().Seconds()
	if share < 0.015 || share > 0.025 || len(c.Folder.Crashes) != 1 || !c.Findings.Bugs()[0].New {
		t.Errorf("replays took %.3f of the time, and %d crashes are saved", share, len(c.Folder.Crashes))
	}
}

func TestHangsAreFoundAndDoNotEatTheCampaign(t *testing.T) {
	const runs = 200_000
	forever := func([]byte) uint64 { return 1 << 40 }
	c := simulated.New(simulated.Config{Program: simulated.Program{1: {Value: odd, Equals: 1, Then: 2, Else: 3}, 2: {Rounds: forever}, 3: {}},
		Strategy: auto(), MaxRuns: runs})
	c.Fuzz(zeros)
	// A run that ends takes 20 us, and one that hangs would take a second.
	if mean := c.Control.Clock.Now() / runs; mean > 40*time.Microsecond || len(c.Folder.Hangs) != 1 {
		t.Errorf("a run took %v on average, and %d hangs are saved", mean, len(c.Folder.Hangs))
	}
}

// The way to the goal runs a loop that ends only if the next byte is low. One input passes
// the comparison before it, with a high byte. Havoc alone never does.
func TestRescueGetsPastAHang(t *testing.T) {
	program := simulated.Program{
		1: {Value: field(0, 4), Equals: 0x44434241, Then: 2, Else: 4},
		2: {Rounds: func(input []byte) uint64 { return field(4, 1)(input) >> 4 << 40 }, Then: 3},
		3: {}, 4: {},
	}
	for _, rescues := range []bool{true, false} {
		s, once := auto("solve"), new(sync.Once)
		s.Stages = []func(*engine.Env) engine.Stage{stage.Havoc(stage.Styles{}), func(*engine.Env) engine.Stage {
			return stageFunc(func(turn *engine.Turn, e *engine.Evaluator) {
				once.Do(func() { e.Try([]byte("ABCDzzzzzzzzzzzz"), turn.Origin("test")) })
			})
		}}
		if !rescues {
			s.Jobs = nil
		}
		c := simulated.New(simulated.Config{Program: program, Goals: ids{3}, Strategy: s, MaxRuns: 20_000})
		if reached := c.Fuzz("zzzzzzzzzzzzzzzz"); reached != rescues {
			t.Errorf("with the rescue %v: reached %v", rescues, reached)
		}
	}
}

func TestFastMutantReplacesASlowSeed(t *testing.T) {
	// Every count is in one bucket, so coverage cannot tell a fast mutant from its seed.
	program := simulated.Program{
		1: {Value: field(0, 1), Equals: 'S', Then: 2, Else: 3},
		2: {Rounds: func(input []byte) uint64 { return 300 + 1000*field(1, 1)(input) }}, 3: {},
	}
	c := simulated.New(simulated.Config{Program: program, Strategy: auto(), MaxRuns: 20_000})
	c.Fuzz(zeros, "S\xff")
	seeds := c.Corpus.Queue.Seeds()
	if last := seeds[len(seeds)-1]; last.Data[0] != 'S' || last.RunTime > seeds[1].RunTime/10 {
		t.Errorf("the last seed is %q, which takes %v against %v", last.Data, last.RunTime, seeds[1].RunTime)
	}
}

func TestRestoringIsGivenUpWhenItStopsWorking(t *testing.T) {
	c := simulated.New(simulated.Config{Program: magic, Strategy: auto(), MaxRuns: 10_000})
	w, runner := c.NewWorker(zeros)
	if w.ChooseMode([][]byte{[]byte(zeros)}); c.Mode.Get() != executor.Restore {
		t.Fatal("it does not begin by restoring")
	}
	runner.Unrestorable = true
	w.Fuzz()
	if mode, reason := c.Mode.Explain(); mode != executor.Fork || reason != runner.Obstacle() {
		t.Errorf("the mode is %v, because %s", mode, reason)
	}
}

func TestRestoringIsTriedAgain(t *testing.T) {
	for mended, want := range map[bool]executor.Mode{true: executor.Restore, false: executor.Fork} {
		c := simulated.New(simulated.Config{Program: magic, Strategy: auto(), MaxRuns: 5000})
		w, runner := c.NewWorker(zeros)
		runner.Unrestorable = true
		if w.ChooseMode([][]byte{[]byte(zeros)}); c.Mode.Get() != executor.Fork {
			t.Fatal("it does not begin with forks")
		}
		runner.Unrestorable = !mended
		c.Control.Clock.Spend(time.Minute)
		if w.Fuzz(); c.Mode.Get() != want {
			t.Errorf("mended: %v, and the mode is %v", mended, c.Mode.Get())
		}
	}
}

// logged counts, by seed, the runs of an unchanged seed in which the solver logged comparisons.
type logged struct {
	mu    sync.Mutex
	seeds map[int]int
}

func (*logged) Begin(*engine.Turn, *engine.Evaluator)      {}
func (*logged) Commit(engine.Observation) schedule.Reasons { return 0 }

func (f *logged) Novel(o engine.Observation) bool {
	f.mu.Lock()
	defer f.mu.Unlock()
	if o.Watch != nil && o.From.Stage == "solve" && slices.Equal(o.Input, o.From.Parent.Bytes()) {
		f.seeds[o.From.Parent.ID]++
	}
	return false
}

func TestWorkersShareTheQueueAndTheSolversWork(t *testing.T) {
	program := slices.Concat(stuck, simulated.Program{{Rounds: field(1, 1)}})
	program[3].Then = 4
	solves := func(workers int) int {
		s, f := auto(), &logged{seeds: map[int]int{}}
		s.Feedbacks = []func(*engine.Env) engine.Feedback{func(*engine.Env) engine.Feedback { return f }, feedback.Edges}
		c := simulated.New(simulated.Config{Program: program, Strategy: s, MaxRuns: 30_000})
		first, _ := c.NewWorker("\x00") // too short to be trimmed
		all := []*engine.Worker{first}
		for len(all) < workers {
			w, _ := c.NewWorker()
			all = append(all, w)
		}
		var group sync.WaitGroup
		for _, w := range all {
			group.Go(w.Fuzz)
		}
		group.Wait()
		for id, seed := range c.Corpus.Queue.Seeds() {
			if entry := c.Folder.Queue[id]; seed.File != entry.Path || seed.Parent >= 0 && entry.Origin.Sources[0] != seed.Parent {
				t.Errorf("seed %d, a child of %d, is saved as %+v", id, seed.Parent, entry)
			}
		}
		return f.seeds[0]
	}
	if alone, together := solves(1), solves(4); alone == 0 || together != alone {
		t.Errorf("the first seed was logged %d times by one worker, and %d times by four", alone, together)
	}
}

// Under the race detector, this covers every part of every strategy beside a reader of the reports.
func TestWorkersAndAMonitor(t *testing.T) {
	program := slices.Concat(magic, simulated.Program{{Value: odd, Equals: 2, Then: 8, Else: 9}, {}, {Value: field(13, 1), Equals: 7, Then: 10}, {Crashes: true}})
	program[6].Then = 7
	for _, name := range strategy.Names() {
		c := simulated.New(simulated.Config{Program: program, Goals: ids{4, 8}, Strategy: named(name), MaxRuns: 30_000})
		var group sync.WaitGroup
		for range 3 {
			w, _ := c.NewWorker(zeros)
			group.Go(w.Fuzz)
		}
		for !c.Control.Stopped() {
			c.Corpus.Summary()
			c.Corpus.Scores(0, 1)
			c.Findings.Snapshot()
			time.Sleep(time.Millisecond)
		}
		group.Wait()
		if targets, bugs, _ := c.Findings.Snapshot(); len(bugs) != 1 || targets[1].Status != status.TargetNotReached {
			t.Errorf("%s found %d bugs, and the goal that cannot run is %s", name, len(bugs), targets[1].Status)
		}
	}
}

// A turn may allocate as it begins. Its hundreds of runs, each seen by every feedback, must not.
func TestRunLoopAllocatesNothing(t *testing.T) {
	s, allocations := auto(), -1.0
	s.Stages = []func(*engine.Env) engine.Stage{func(env *engine.Env) engine.Stage {
		havoc := stage.Havoc(stage.Styles{})(env)
		return stageFunc(func(turn *engine.Turn, e *engine.Evaluator) {
			if before := e.Control.Counts().Runs; turn.Frontier != nil && turn.Frontier.Attempts == 10 {
				allocations = testing.AllocsPerRun(1, func() { havoc.Run(turn, e) })
				if made := e.Control.Counts().Runs - before; made < 600 {
					t.Errorf("only %d runs", made)
				}
			}
			havoc.Run(turn, e)
		})
	}}
	simulated.New(simulated.Config{Program: stuck, Goals: ids{2}, Strategy: s, MaxRuns: 20_000}).Fuzz(zeros)
	if allocations != 0 {
		t.Errorf("%v allocations", allocations)
	}
}

type stageFunc func(*engine.Turn, *engine.Evaluator)

func (f stageFunc) Run(t *engine.Turn, e *engine.Evaluator) { f(t, e) }

func TestBudgetKeepsAccountsApart(t *testing.T) {
	c := simulated.New(simulated.Config{Program: magic, Strategy: auto()})
	w, _ := c.NewWorker()
	c.Control.Clock.Spend(90 * time.Second)
	began := w.Now()
	c.Control.Clock.Spend(10 * time.Second)
	w.Budget.Charge(engine.ReplayCrash, began)
	if b := w.Budget; b.Allows(engine.ReplayCrash) || b.Spare(engine.ReplayGoalCrash) != 15*time.Second || b.Spare(engine.SolveAll) != 30*time.Second {
		t.Errorf("after 10 s of 100 on crashes, %v are left for those at a goal and %v for solving", b.Spare(engine.ReplayGoalCrash), b.Spare(engine.SolveAll))
	}
}
