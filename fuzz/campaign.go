// Package fuzz runs campaigns, and the commands that work on their results.
//
// A campaign is one program, one set of targets and one output folder. Its
// workers each own an executor and take turns from one schedule. What they
// share (the queue, the coverage seen, the findings) lies under one lock, which
// a run that finds nothing never takes.
package fuzz

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"fgo/analysis/target"
	"fgo/fuzz/internal/cluster"
	"fgo/fuzz/internal/corpus"
	"fgo/fuzz/internal/executor"
	"fgo/fuzz/internal/mutate"
	"fgo/fuzz/internal/outdir"
	"fgo/fuzz/internal/rng"
	"fgo/fuzz/internal/schedule"
	"fgo/fuzz/internal/screen"
	"fgo/fuzz/internal/status"
	"fgo/fuzz/internal/steer"
)

// Outcome is how a campaign ended.
type Outcome struct {
	Interrupted bool // its context ended it
	Missed      bool // the budget ran out before Config.Until was met
	Failed      bool // Config.FailOnCrash was set, and there is a new crash
}

// autoTokens is how many operands of comparisons havoc may draw from.
const autoTokens = 512

type campaign struct {
	config  Config
	options schedule.Options
	ctx     context.Context
	aim     *aim
	trial   outdir.Trial
	dir     *outdir.Dir
	node    *cluster.Node // nil outside a cluster
	screen  screen.Screen
	seed    uint64
	began   time.Time
	before  earlier // what a resumed campaign starts from

	dictionary [][]byte
	tokens     *mutate.Tokens
	queue      corpus.Queue
	seen       *corpus.Seen  // by uncut runs that ended by themselves
	timeout    time.Duration // of an ordinary run; set once the seeds have run

	stopped, timeUp     atomic.Bool
	seeding             atomic.Bool   // the runs are of inputs that a resume would run again
	runs, cut, restored atomic.Uint64 // in this invocation
	mode                atomic.Uint32 // an executor.Mode
	reloading           atomic.Bool   // the queue lacks some of the folder's inputs
	longStageTold       sync.Once

	mu         sync.Mutex
	strategy   schedule.Strategy // nil with auto
	steering   *steer.Steering   // nil with any other
	findings   findings
	cutModel   cutModel
	hotSpots   *schedule.HotSpots
	firstSeeds []int32 // by block: the first seed that ran it, plus one
	tally      tally
	loaded     bool // result.json may be written: nothing of an earlier one would be lost
	state      status.State
	err        error
	modeReason string
	warnings   []string
}

// Run runs a campaign until its goal is met, its budget is spent or ctx ends.
func Run(ctx context.Context, config Config) (Outcome, error) {
	c := &campaign{ctx: ctx, began: time.Now(), state: status.Running, seed: rand.Uint64N(1 << 53)}
	if config.Seeds == resume {
		saved, err := readSavedAim(filepath.Join(config.Output, config.Instance))
		if err != nil {
			return Outcome{}, err
		}
		c.before.aim = saved
		config.MaxInput, config.Timeout = cmp.Or(config.MaxInput, saved.MaxInput), cmp.Or(config.Timeout, saved.Timeout)
	}
	if err := config.check(); err != nil {
		return Outcome{}, err
	}
	c.config = config
	c.options, _ = config.scheduleOptions()
	override(&c.seed, config.RandomSeed)
	// A worker keeps its processor while it waits for the program.
	runtime.GOMAXPROCS(max(runtime.GOMAXPROCS(0), config.Workers+1))

	seeds, err := c.prepare()
	if err == nil {
		err = c.openFolder()
	}
	if err != nil {
		c.trial.Undo()
		return Outcome{}, err
	}
	defer c.dir.Close() //nolint:errcheck // it only unlocks, and removes scratch files

	c.screen = screen.Open(config.Progress)
	for _, notice := range c.before.notices {
		c.screen.Event(notice)
	}
	if flags := config.ignoredFlags(); flags != nil {
		c.warn(fmt.Sprintf("--strategy %s has no use for %s", config.Strategy, strings.Join(flags, ", ")))
	}
	if c.aim.nothing {
		for _, crash := range c.before.result.Crashes { // nothing runs, so they stand
			c.findings.bugs = append(c.findings.bugs, &bug{Crash: crash})
		}
		c.loaded = true
		c.stop(status.GoalMet)
	} else {
		c.fail(c.work(seeds))
	}
	return c.finish()
}

// prepare does all that can fail on the user's input, before the folder is opened.
func (c *campaign) prepare() (seeds []outdir.Seed, err error) {
	for _, path := range c.config.Dictionaries {
		tokens, err := mutate.LoadDictionary(path)
		if err != nil {
			return nil, err
		}
		c.dictionary = append(c.dictionary, tokens...)
	}
	if c.config.Seeds != "" && c.config.Seeds != resume {
		if seeds, c.before.notices, err = outdir.ReadSeeds(c.config.Seeds, c.config.MaxInput); err != nil {
			return nil, err
		}
	}
	if c.aim, err = c.takeAim(seeds); err != nil {
		return nil, err
	}
	if c.aim.directed() {
		_, _ = fmt.Fprint(c.config.Progress, target.Render(c.aim.targets))
	} else if c.config.Until == untilReached && !c.aim.nothing {
		return nil, errors.New("--until reached needs something to reach; give --target or --targets")
	}

	slots, r := executor.Slots(c.aim.program), rng.New(c.seed)
	c.seen, c.firstSeeds = corpus.NewSeen(slots), make([]int32, len(c.aim.program.Blocks))
	c.tokens = mutate.NewTokens(autoTokens)
	c.findings.init(c.aim.targets, slots)
	if c.config.Strategy != auto {
		c.strategy, err = schedule.New(c.config.Strategy, c.options, r)
		c.hotSpots = schedule.HotSpotsOf(c.strategy)
		return seeds, err
	}
	options := steer.Options{IgnoreRelevance: !c.config.uses(partRelevance)}
	if c.config.Cooling != "" || c.config.Exploitation != nil {
		options.Annealing = &c.options.Annealing
	}
	c.steering = steer.New(c.aim.program, options)
	c.findings.changed = true
	return seeds, nil
}

// work runs the workers until the campaign stops. The first one starts alone,
// with the seeds.
func (c *campaign) work(seeds []outdir.Seed) error {
	if err := c.joinCluster(); err != nil {
		return err
	}
	defer context.AfterFunc(c.ctx, func() { c.stop(status.Interrupted) })()
	if c.config.MaxTime > 0 {
		deadline := time.AfterFunc(c.config.MaxTime-time.Since(c.began), func() {
			c.stop(status.Budget)
			c.timeUp.Store(true)
		})
		defer deadline.Stop()
	}
	defer c.startMonitor()()

	var others sync.WaitGroup
	first := make(chan error)
	go func() {
		first <- c.withWorker(0, func(w *worker) error {
			if err := w.load(seeds); err != nil {
				return err
			}
			for id := 1; id < c.config.Workers && !c.stopped.Load(); id++ {
				others.Go(func() { c.fail(c.withWorker(id, (*worker).fuzz)) })
			}
			c.fail(w.fuzz())
			others.Wait()
			return w.polish()
		})
	}()
	return <-first
}

// elapsed is the campaign's clock, which goes on across a resume.
func (c *campaign) elapsed() time.Duration { return c.before.elapsed + time.Since(c.began) }

func (c *campaign) execs() uint64 { return c.before.execs + c.runs.Load() }

func (c *campaign) stateNow() status.State {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.state
}

// stop ends the campaign. The first reason stands.
func (c *campaign) stop(state status.State) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.stopLocked(state)
}

func (c *campaign) stopLocked(state status.State) {
	// The run that spends the budget may still meet the goal.
	if c.state == status.Running || c.state == status.Budget && state == status.GoalMet {
		c.state = state
	}
	c.stopped.Store(true)
}

// fail ends the campaign with an error, if err is one.
func (c *campaign) fail(err error) {
	if err == nil {
		return
	}
	if c.ctx.Err() != nil && errors.Is(err, context.Canceled) {
		c.stop(status.Interrupted)
		return
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.err == nil {
		c.err, c.state = err, status.Failed
	}
	c.stopped.Store(true)
}

// warn adds a line to the result's warnings, once.
func (c *campaign) warn(line string) {
	const most = 50
	c.mu.Lock()
	defer c.mu.Unlock()
	if len(c.warnings) < most && !slices.Contains(c.warnings, line) {
		c.warnings = append(c.warnings, line)
	}
}
