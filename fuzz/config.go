package fuzz

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"
	"time"

	"fgo/analysis/target"
	"fgo/fuzz/internal/cluster"
	"fgo/fuzz/internal/cut"
	"fgo/fuzz/internal/executor"
	"fgo/fuzz/internal/findings"
	"fgo/fuzz/internal/launch"
	"fgo/fuzz/internal/schedule"
	"fgo/fuzz/internal/status"
	"fgo/fuzz/internal/strategy"
	"fgo/internal/sorted"
)

// Config describes a campaign. Its fields are the flags of fgo fuzz. An empty
// string, a zero or a nil pointer asks for the default.
type Config struct {
	Program   string
	Args      []string // @@ stands for the input's path
	Env       []string // NAME=value pairs that the program gets beside this process's
	Libraries []string // instrumented libraries that the program opens itself
	InputFile string
	MemLimit  uint64 // bytes
	Timeout   time.Duration
	Sanitized string // a build with sanitizers, which sees chosen inputs
	Baseline  string // an older build, whose own crashes are not new
	Fixed     string // a build with the patch that Targets holds the old side of

	Confine   bool // the program may write only to its scratch folders and to Writable
	Writable  []string
	NoConfine bool   // neither Socket, VaryOptions nor a resume implies Confine
	Socket    bool   // the input is what a client sends
	Port      string // to which of the server's sockets

	VaryOptions bool // an input holds options beside its file

	Targets        []target.Entry
	DistanceFile   string
	AllowNoTargets bool
	Match          target.Match

	Seeds        string // a folder or a file; "-" goes on with Output
	MoreSeeds    []string
	Output       string
	Instance     string // the name among instances that share Output
	MainInstance bool
	Cluster      string
	Dictionaries []string
	MaxInput     int // bytes

	Until       string   // reached or crash
	FailOn      []string // of crash, hang, leak, oom and unreached
	FailOnCrash bool     // adds crash to FailOn
	MaxTime     time.Duration
	MaxRuns     uint64

	Strategy          string
	Executor          string
	Workers           int
	RandomSeed        *uint64
	SkipDeterministic bool
	Cooling           string
	Exploitation      *time.Duration
	CutPercent        *float64
	CutWarmUp         *time.Duration
	CutRule           string
	CutDraw           string
	HitWeight         *float64
	UpdateThreshold   *float64
	Without           []string // parts of the auto strategy to leave out
	Repeatable        bool     // time is counted in work, so that one RandomSeed gives one campaign

	CommandLine []string  // as the user typed it, for the stats files
	Resume      []string  // the command that would go on with the campaign
	Progress    *os.File  // gets the live screen or log lines
	Summary     io.Writer // gets the closing summary
}

// resume, as Config.Seeds, goes on with the campaign in the output folder.
const resume = "-"

const (
	untilReached = "reached"
	untilCrash   = "crash"
	auto         = "auto" // for --strategy and --executor

	maxWorkers = 1024
)

// check fills in the defaults, and refuses what cannot work.
func (c *Config) check() error {
	c.Strategy, c.Executor = cmp.Or(c.Strategy, auto), cmp.Or(c.Executor, auto)
	c.Workers, c.MaxInput = cmp.Or(c.Workers, 1), cmp.Or(c.MaxInput, executor.DefaultMaxInput)
	spec := c.launchOf(c.Program, nil)
	problems := []error{
		spec.Settle(c.NoConfine),
		oneOf("--strategy", c.Strategy, strategy.Names()),
		oneOf("--executor", c.Executor, []string{auto, "fork", "restore"}),
	}
	c.Confine = spec.Confined
	for _, part := range c.Without {
		problems = append(problems, oneOf("--without", part, strategy.Parts))
	}
	if c.FailOnCrash {
		c.FailOn = append([]string{status.OnCrash}, c.FailOn...)
	}
	c.FailOn = sorted.Set(slices.Clone(c.FailOn))
	for _, what := range c.FailOn {
		problems = append(problems, oneOf("--fail-on", what, []string{status.OnCrash, status.OnHang, status.OnLeak, status.OnOOM, status.OnUnreached}))
	}
	if c.Until != "" {
		problems = append(problems, oneOf("--until", c.Until, []string{untilReached, untilCrash}))
	}
	if c.Cluster != "" {
		problems = append(problems, cluster.CheckURL(c.Cluster))
	}
	_, err := c.scheduleOptions()
	if err := errors.Join(append(problems, err)...); err != nil {
		return err
	}
	switch {
	case c.Program == "":
		return errors.New("name the program to fuzz after the flags, as in: fgo fuzz -o out -- ./prog @@")
	case c.Output == "":
		return errors.New("name a folder for the results with -o")
	case c.Workers < 1 || c.Workers > maxWorkers:
		return fmt.Errorf("-j takes 1 to %d workers, not %d", maxWorkers, c.Workers)
	case c.Workers > 1 && c.InputFile != "":
		return errors.New("workers cannot share the one file that -f names; use @@, or leave out -j")
	case c.Repeatable && (c.Workers > 1 || c.Instance != "" || c.Cluster != ""):
		return errors.New("--repeatable needs a worker on its own, since the timing of others would change the campaign; leave out -j, -M, -S and --cluster")
	case c.MaxInput < 1 || c.MaxInput > launch.MaxInput:
		return fmt.Errorf("-G takes 1 to %d bytes, not %d", launch.MaxInput, c.MaxInput)
	case c.Socket && slices.Contains(c.FailOn, status.OnLeak):
		return errors.New("a server does not exit, so --socket cannot see its leaks; leave leak out of --fail-on")
	case c.VaryOptions && c.MaxInput < leastWithOptions:
		return fmt.Errorf("the options count towards -G, so --vary-options needs at least -G %d", leastWithOptions)
	case c.DistanceFile != "" && len(c.Targets) > 0:
		return errors.New("--distance takes the place of targets; give one or the other")
	case c.Fixed != "" && c.Baseline != "":
		return errors.New("--fixed names a newer build and --baseline an older one; give one or the other")
	case len(c.MoreSeeds) > 0 && slices.Contains(c.seedPaths(), resume):
		return errors.New("-i - resumes a campaign, and takes no other -i; to add seeds, start a new one with -i for both the old folder and them")
	}
	return nil
}

// seedPaths returns what -i names.
func (c *Config) seedPaths() []string {
	return slices.DeleteFunc(append([]string{c.Seeds}, c.MoreSeeds...), func(path string) bool { return path == "" })
}

// checks returns the sanitizers' optional checks that the gate needs.
func (c *Config) checks() (checks launch.Mode) {
	if slices.Contains(c.FailOn, status.OnLeak) {
		checks |= launch.Leaks
	}
	if slices.Contains(c.FailOn, status.OnOOM) {
		checks |= launch.HugeAllocations
	}
	return checks
}

// fitted cuts an input to the longest that the campaign runs.
func (c *Config) fitted(input []byte) []byte { return input[:min(len(input), c.MaxInput)] }

func oneOf(flag, value string, choices []string) error {
	if slices.Contains(choices, value) {
		return nil
	}
	return fmt.Errorf("%s takes one of %s, not %q", flag, strings.Join(choices, ", "), value)
}

// until returns what ends the campaign, other than its budget.
func (c *Config) until(directed bool) findings.Until {
	switch {
	case c.Until == untilReached:
		return findings.AllReached
	case c.Until == untilCrash && directed:
		return findings.GoalCrashed
	case c.Until == untilCrash:
		return findings.AnyBug
	case len(c.FailOn) > 0:
		return findings.GateFails
	}
	return findings.Forever
}

// strategyOptions returns the options of a Config that has been checked.
func (c *Config) strategyOptions() strategy.Options {
	o := strategy.Options{Without: c.Without, Messages: c.Socket, VaryOptions: c.VaryOptions, Anneal: c.Cooling != "" || c.Exploitation != nil}
	o.Options, _ = c.scheduleOptions()
	if c.Strategy == "fgo" || c.Strategy == auto && (c.CutPercent != nil || c.CutRule != "" || c.CutDraw != "") {
		o.Law = &cut.Model{Policy: o.Cut}
	}
	return o
}

func (c *Config) scheduleOptions() (o schedule.Options, err error) {
	o = schedule.Defaults()
	o.SkipDeterministic = c.SkipDeterministic
	if c.Cooling != "" {
		if o.Annealing.Cooling, err = schedule.ParseCooling(c.Cooling); err != nil {
			return o, err
		}
	}
	if c.Strategy == auto {
		o.Cut.Rule = schedule.CutDead
	}
	if c.CutRule != "" {
		if o.Cut.Rule, err = schedule.ParseCutRule(c.CutRule); err != nil {
			return o, err
		}
	}
	// A run meets thousands of blocks without a distance, so a draw at each would end them all.
	if o.Cut.PerRun = c.CutDraw == "run" || c.CutDraw == "" && o.Cut.Rule == schedule.CutNoDistance; c.CutDraw != "" {
		if err = oneOf("--cut-draw", c.CutDraw, []string{"block", "run"}); err != nil {
			return o, err
		}
	}
	if c.CutPercent != nil {
		o.Cut.Probability = *c.CutPercent / 100
	}
	override(&o.Annealing.Exploitation, c.Exploitation)
	override(&o.Cut.WarmUp, c.CutWarmUp)
	override(&o.HitWeight, c.HitWeight)
	override(&o.UpdateThreshold, c.UpdateThreshold)
	return o, o.Check()
}

func override[T any](value, given *T) {
	if given != nil {
		*value = *given
	}
}

// ignoredFlags lists the given flags that the strategy has no use for.
func (c *Config) ignoredFlags() (flags []string) {
	spotfuzz := strings.HasPrefix(c.Strategy, "spotfuzz")
	anneals, cuts := !spotfuzz && c.Strategy != "afl", c.Strategy == auto || c.Strategy == "fgo"
	for _, f := range []struct {
		name        string
		given, used bool
	}{
		{"-z", c.Cooling != "", anneals}, {"-c", c.Exploitation != nil, anneals},
		{"-P", c.CutPercent != nil, cuts}, {"-e", c.CutWarmUp != nil, cuts}, {"--cut-rule", c.CutRule != "", cuts},
		{"--cut-draw", c.CutDraw != "", cuts},
		{"--hit-weight", c.HitWeight != nil, c.Strategy == "spotfuzz"},
		{"--update-threshold", c.UpdateThreshold != nil, spotfuzz},
		{"--without", len(c.Without) > 0, c.Strategy == auto},
	} {
		if f.given && !f.used {
			flags = append(flags, f.name)
		}
	}
	return flags
}
