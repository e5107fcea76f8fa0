// Package replay judges and minimises saved inputs outside a campaign. Crashes
// come from package triage, and what an input reached from the executor.
package replay

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"slices"
	"time"

	"fgo/analysis"
	"fgo/analysis/target"
	"fgo/fuzz/internal/callers"
	"fgo/fuzz/internal/executor"
	"fgo/fuzz/internal/launch"
	"fgo/fuzz/internal/parts"
	"fgo/fuzz/internal/triage"
	"fgo/internal/sorted"
	"fgo/rt"
)

// Options say which inputs to run through which program.
type Options struct {
	Inputs    string         // a file or a folder
	Command   []string       // the program and its arguments
	InputFile string         // the fixed path at which the program expects its input, if any
	Timeout   time.Duration  // per run; triage.DefaultTimeout if 0
	MemLimit  uint64         // bytes; 0 is no limit
	Entries   []target.Entry // optional
	Match     target.Match   // what counts as the bug of a report among the entries
	Log       io.Writer      // for warnings
	Confine   bool           // the program may write only to its scratch folder and to Writable
	Writable  []string
	NoConfine bool   // Socket and VaryOptions do not imply Confine
	Socket    bool   // the input is what a client sends
	Port      string // to which of the server's sockets

	VaryOptions bool // an input holds options beside its file

	TargetFiles []string // what the entries were read from, so that no output replaces it
}

// session holds a program that is ready to run inputs.
type session struct {
	inputs  []input
	config  triage.Config
	runner  *triage.Runner
	counter *executor.Executor // nil without targets
	stacks  *callers.Reader
	scratch string

	log       io.Writer
	recovered bool   // from a fault, in some run
	waitsIn   string // on a socket, in some run that timed out
}

func open(o Options) (_ *session, err error) {
	s := &session{log: o.Log}
	defer func() {
		if err != nil {
			err = errors.Join(err, s.close())
		}
	}()
	if s.inputs, err = listInputs(o.Inputs); err != nil {
		return nil, err
	}
	if s.isInput(o.InputFile) {
		return nil, fmt.Errorf("-f %s would overwrite an input; copy the input elsewhere and give -i the copy", o.InputFile)
	}
	if err := launch.CheckInputFile(o.InputFile); err != nil {
		return nil, err
	}
	if s.config, err = configure(o); err != nil {
		return nil, err
	}
	if s.runner, err = triage.New(s.config); err != nil {
		return nil, err
	}
	if len(s.config.Targets) == 0 {
		if err := s.runner.CheckLines(); err != nil {
			_, _ = fmt.Fprintln(o.Log, "warning:", err)
		}
		return s, nil
	}
	if err := cmp.Or(s.runner.CheckSanitizers(), s.runner.CheckLines()); err != nil {
		return nil, err
	}
	if s.scratch, err = os.MkdirTemp("", "fgo-replay-"); err != nil {
		return nil, err
	}
	largest := slices.MaxFunc(s.inputs, func(a, b input) int { return cmp.Compare(a.info.Size(), b.info.Size()) })
	s.counter, err = executor.Start(executor.Config{
		Launch: s.config.Launch, Program: s.config.Program, Dir: s.scratch,
		MaxInput: int(largest.info.Size()) + 1, // a miss is traced with a byte more
		Checks:   triage.Checks(s.config.Targets),
	})
	if err != nil {
		return nil, err
	}
	for _, b := range target.GoalBlocks(s.config.Targets) {
		s.counter.ArmBlock(b, rt.ActGoal)
	}
	s.stacks = callers.NewReader(s.config.Program)
	return s, nil
}

// configure finds the program and the targets in it. Without targets, a
// program that was not built with fgo-cc will do.
func configure(o Options) (triage.Config, error) {
	c := triage.Config{Timeout: cmp.Or(o.Timeout, triage.DefaultTimeout)}
	path, err := exec.LookPath(o.Command[0])
	if err != nil {
		if _, localErr := exec.LookPath("./" + o.Command[0]); localErr != nil {
			return c, fmt.Errorf("cannot run %s: %w", o.Command[0], errors.Unwrap(err))
		}
		path = "./" + o.Command[0]
	}
	c.Launch = launch.Spec{Path: path, Args: o.Command[1:], InputFile: o.InputFile, MemLimit: o.MemLimit,
		Confined: o.Confine, Writable: o.Writable, Socket: o.Socket, Port: o.Port, VaryOptions: o.VaryOptions}
	if err := c.Launch.Settle(o.NoConfine); err != nil {
		return c, err
	}
	program, err := analysis.Load(path)
	if err == nil {
		c.Program, c.Launch.Path, c.Launch.LibraryPath = program, program.Path, program.LibraryPath
	}
	if c.Launch = c.Launch.Pin(c.Program); len(o.Entries) == 0 {
		return c, nil
	}
	if err != nil {
		return c, err
	}
	c.Targets = target.Resolve(program, o.Entries)
	o.Match.Apply(c.Targets)
	if err := target.Check(c.Targets); errors.Is(err, target.ErrNoGoals) {
		_, _ = fmt.Fprintln(o.Log, "warning: any crash counts, as", err)
		c.Targets = nil
	} else if err != nil {
		return c, err
	}
	_, _ = io.WriteString(o.Log, target.Render(c.Targets))
	return c, nil
}

func (s *session) close() (err error) {
	if s.recovered {
		_, _ = fmt.Fprintln(s.log, "warning:", launch.RecoveryWarning)
	}
	if s.waitsIn != "" && !s.config.Launch.Socket {
		_, _ = fmt.Fprintf(s.log, "warning: the program waited in %s; if it is a server, add --socket\n", s.waitsIn)
	}
	if s.counter != nil {
		s.counter.Close()
	}
	if s.runner != nil {
		err = s.runner.Close()
	}
	return errors.Join(err, os.RemoveAll(s.scratch))
}

// finding is all that one input did. Goals are indices of targets.
type finding struct {
	triage.Outcome
	reached, crashed []int
}

// examine runs an input. If persistent, it looks for a flaky crash too.
func (s *session) examine(ctx context.Context, data []byte, persistent bool) (f finding, err error) {
	run := s.runner.Run
	if persistent {
		run = s.runner.Confirm
	}
	f.Outcome, err = run(ctx, data)
	s.waitsIn = cmp.Or(s.waitsIn, f.WaitsIn)
	// A plain file may hold the head by chance, so its crash counts. Only the lack of one proves nothing.
	if _, options := parts.Command(data); len(options) > 0 && !s.config.Launch.VaryOptions && err == nil && f.Crash == nil {
		return f, errors.New("an input holds options for the program; add --vary-options to pass them on")
	}
	if s.recovered = s.recovered || f.Recovered && f.Crash == nil; err != nil || s.counter == nil {
		return f, err
	}
	if f.Crash != nil {
		f.crashed = f.Crash.Goals(s.config.Targets)
	}
	f.reached, _, err = s.reached(data, cmp.Or(f.Crash, f.Hang))
	f.reached = sorted.Set(slices.Concat(f.reached, f.crashed))
	return f, err
}

// reached returns the goals that an input gets to, and whether the program then
// exited. stop is where a fresh process crashed or hung, if it did.
func (s *session) reached(data []byte, stop *triage.Crash) (goals []int, exited bool, err error) {
	result, err := s.counter.Run(data, executor.Options{Timeout: s.config.Timeout,
		Stacks: slices.ContainsFunc(s.config.Targets, func(t target.Target) bool { return len(t.Path) > 0 })})
	if err != nil || result.Status == executor.Lost {
		return nil, false, err
	}
	if exited = result.Status == executor.Exited; exited {
		stop = nil
	} else if stop == nil {
		stop = &triage.Crash{Unplaced: true}
	}
	startup := s.counter.Startup()
	for i := range s.config.Targets {
		t := &s.config.Targets[i]
		early := slices.ContainsFunc(t.Blocks, func(b analysis.BlockID) bool { return startup[b] > 0 })
		if t.IsGoal() && (early || stop.Reached(s.config.Program, t, s.counter.Counters())) &&
			callers.MadeCalls(t, s.counter.Counters(), startup) && (early || !result.Stacks || s.stacks.Under(t, s.counter.Comparisons())) {
			goals = append(goals, i)
		}
	}
	return goals, exited, nil
}

// options returns those that the program gets from an input.
func (s *session) options(data []byte) []string {
	if !s.config.Launch.VaryOptions {
		return nil
	}
	return parts.Shown(data)
}

// specs names targets as the user did.
func (s *session) specs(targets []int) []string {
	specs := []string{}
	for _, i := range targets {
		specs = append(specs, s.config.Targets[i].Spec)
	}
	return specs
}
