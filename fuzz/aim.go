package fuzz

import (
	"debug/elf"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"time"

	"fgo/analysis"
	"fgo/analysis/distfile"
	"fgo/analysis/target"
	"fgo/fuzz/internal/executor"
	"fgo/fuzz/internal/launch"
	"fgo/fuzz/internal/outdir"
	"fgo/fuzz/internal/status"
	"fgo/fuzz/internal/triage"
)

// aim is the program and what the campaign wants of it. It never changes.
type aim struct {
	program   *analysis.Program
	launch    launch.Spec
	targets   []target.Target
	entries   []target.Entry      // what the targets were made from
	distances *analysis.Distances // nil if undirected
	warnings  []string            // from reading distances
	nothing   bool                // the targets were sound, and named no code

	sanitized, baseline *build // nil unless given
}

// build is another build of the program. Its graph is nil if fgo-cc did not make it.
type build struct {
	program *analysis.Program
	launch  launch.Spec
}

func (a *aim) directed() bool { return a.distances != nil }

// mayCut reports whether the graph knows a way to every goal. If it does not,
// it is no judge of where a run can still go.
func (a *aim) mayCut() bool {
	return a.directed() && !slices.ContainsFunc(a.targets, func(t target.Target) bool { return t.IsGoal() && t.Unrouted })
}

func (c *campaign) launchOf(path string, libraryPath []string) launch.Spec {
	return launch.Spec{Path: path, Args: c.config.Args, InputFile: c.config.InputFile,
		MemLimit: c.config.MemLimit, LibraryPath: libraryPath}
}

// checkInputFile refuses a file for -f that may be the user's. What a killed
// campaign left there is its own.
func (c *campaign) checkInputFile(seeds []outdir.Seed, saved savedAim) error {
	config := &c.config
	file, err := os.Stat(config.InputFile)
	if err != nil {
		return nil
	}
	isIt := func(path string) bool {
		other, err := os.Stat(path)
		return err == nil && os.SameFile(file, other)
	}
	read := slices.Concat([]string{config.Program, config.Sanitized, config.Baseline, config.DistanceFile}, config.Libraries, config.Dictionaries)
	for _, seed := range seeds {
		read = append(read, seed.Path)
	}
	if slices.ContainsFunc(read, isIt) {
		return fmt.Errorf("-f would overwrite %s, which the campaign reads; name another file", config.InputFile)
	}
	if isIt(saved.InputFile) {
		if last, err := status.Load(filepath.Join(config.Output, config.Instance)); err != nil || last.State == status.Running {
			return nil
		}
	}
	return launch.CheckInputFile(config.InputFile)
}

func (c *campaign) takeAim(seeds []outdir.Seed) (_ *aim, err error) {
	saved := c.before.aim
	if err := c.checkInputFile(seeds, saved); err != nil {
		return nil, err
	}
	c.trial = outdir.NewTrial(outdir.Options{Path: c.config.Output, ID: c.config.Instance})
	entries := c.config.Targets
	if len(entries) == 0 && c.config.DistanceFile == "" {
		entries = saved.Entries
	}
	p, err := c.loadProgram(seeds, saved.Libraries, entries)
	if err != nil {
		return nil, err
	}
	a := &aim{program: p, launch: c.launchOf(p.Path, p.LibraryPath), entries: entries}
	if len(a.entries) > 0 {
		err = a.resolve(c.config.AllowNoTargets)
	} else {
		err = a.readDistances(c.config.DistanceFile)
	}
	if err != nil {
		return nil, err
	}
	c.warnings = slices.Concat(c.warnings, a.warnings, saved.missing(&c.config))
	if a.sanitized, err = c.loadBuild("--sanitized", c.config.Sanitized); err != nil {
		return nil, err
	}
	if a.baseline, err = c.loadBuild("--baseline", c.config.Baseline); err != nil {
		return nil, err
	}
	judge, err := c.newJudge(a, c.trial.Path)
	if err != nil {
		return nil, err
	}
	defer judge.close()
	notice, err := judge.check(c.config.Until == untilCrash && a.directed())
	if notice != "" {
		c.warnings = append(c.warnings, notice)
	}
	return a, err
}

func (a *aim) resolve(allowNone bool) error {
	a.targets = target.Resolve(a.program, a.entries)
	switch err := target.Check(a.targets); {
	case errors.Is(err, target.ErrNoTargets) && allowNone:
		a.targets, a.nothing = nil, true
	case errors.Is(err, target.ErrNoTargets):
		return fmt.Errorf("%w\nTo let that pass, add --allow-no-targets", err)
	case err != nil && opensLibraries(a.program):
		return fmt.Errorf("%w\nIf that code is in a library which the program opens itself, name it with --library", err)
	case err != nil:
		return err
	default:
		a.distances = a.program.Aim(target.GoalBlocks(a.targets))
	}
	return nil
}

// readDistances takes the goals from a distance file or, without one, from
// the distances that the program carries, if it does.
func (a *aim) readDistances(path string) (err error) {
	var file *distfile.File
	if path != "" {
		file, err = distfile.Load(path, a.program)
	} else {
		file, err = distfile.Carried(a.program)
	}
	if file == nil || err != nil {
		return err
	}
	a.program, a.targets, a.distances, a.warnings = file.Program, file.Targets, file.Distances, file.Warnings
	for _, t := range a.targets {
		if t.IsGoal() && path != "" {
			a.entries = append(a.entries, entryOf(t))
		}
	}
	return nil
}

// entryOf returns a request for a distance file's goal, to be resolved on a resume.
func entryOf(t target.Target) target.Entry {
	if t.Report != nil {
		return target.Entry{Spec: t.Spec, Report: t.Report}
	}
	if e, err := target.ParseSpec(t.Spec); err == nil && e.Line == 0 {
		return e // a whole function
	}
	return target.Entry{Spec: t.Spec, File: t.File, Line: t.Line, EndLine: t.EndLine}
}

// loadProgram reads the graph and tries the program out. Instrumented libraries
// that it opens on a seed become part of the graph. More seeds are tried if a
// target may lie in such a library.
func (c *campaign) loadProgram(seeds []outdir.Seed, earlier []string, entries []target.Entry) (*analysis.Program, error) {
	const shortTrial, longTrial = 250 * time.Millisecond, 5 * time.Second
	libraries := slices.Clone(c.config.Libraries)
	for _, path := range earlier {
		if _, err := os.Stat(path); err == nil {
			libraries = append(libraries, path)
		}
	}
	p, err := analysis.Load(c.config.Program, libraries...)
	if err != nil {
		return nil, err
	}
	if c.trial.Path == "" {
		return p, nil
	}
	e, err := executor.Start(executor.Config{Launch: c.launchOf(p.Path, p.LibraryPath), Program: p, Dir: c.trial.Path,
		MaxInput: c.config.MaxInput, Cancel: c.ctx.Done()})
	if err != nil {
		return nil, err
	}
	defer e.Close()
	trialTime := shortTrial
	unresolved := func(t target.Target) bool { return t.Resolution == target.Unresolved }
	if len(seeds) > 1 && opensLibraries(p) && slices.ContainsFunc(target.Resolve(p, entries), unresolved) {
		trialTime = longTrial
	}
	began := time.Now()
	for _, seed := range slices.Concat(seeds, c.config.ownSeeds()[:1]) {
		if _, err := e.Run(seed.Data, executor.Options{Timeout: longestTimeout}); err != nil {
			return nil, err
		}
		if time.Since(began) > trialTime {
			break
		}
	}
	if len(e.Strangers()) == 0 {
		return p, nil
	}
	return analysis.Load(c.config.Program, append(libraries, e.Strangers()...)...)
}

// opensLibraries reports whether a program may call dlopen. With a sanitizer
// it always may, since that defines the function.
func opensLibraries(p *analysis.Program) bool {
	return slices.ContainsFunc(p.Modules, func(m analysis.Module) bool {
		file, err := elf.Open(m.Path)
		if err != nil {
			return false
		}
		defer file.Close() //nolint:errcheck // only read
		symbols, _ := file.DynamicSymbols()
		return slices.ContainsFunc(symbols, func(s elf.Symbol) bool { return s.Name == "dlopen" })
	})
}

func (c *campaign) loadBuild(flag, path string) (*build, error) {
	if path == "" {
		return nil, nil
	}
	b := &build{}
	p, err := analysis.Load(path)
	switch {
	case errors.Is(err, analysis.ErrNotInstrumented):
		if path, err = exec.LookPath(path); err != nil {
			return nil, fmt.Errorf("%s: %w", flag, err)
		}
		b.launch = c.launchOf(path, nil)
	case err != nil:
		return nil, fmt.Errorf("%s: %w", flag, err)
	default:
		b.program, b.launch = p, c.launchOf(p.Path, p.LibraryPath)
	}
	if traits, err := launch.Inspect(b.launch.Path); err == nil && traits.ReservesMemory() {
		b.launch.MemLimit = 0
	} else if err == nil && flag == "--sanitized" && !traits.Sanitized() {
		return nil, fmt.Errorf("--sanitized: %s has no sanitizer; build it with -fsanitize=address, say", path)
	}
	return b, nil
}

// checks returns the sanitizer checks that the targets' reports call for.
func (a *aim) checks() launch.Mode { return triage.Checks(a.targets) }
