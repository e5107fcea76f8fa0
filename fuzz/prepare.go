package fuzz

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"time"

	"fgo/analysis"
	"fgo/analysis/target"
	"fgo/fuzz/internal/executor"
	"fgo/fuzz/internal/launch"
	"fgo/fuzz/internal/mutate"
	"fgo/fuzz/internal/options"
	"fgo/fuzz/internal/outdir"
	"fgo/fuzz/internal/status"
	"fgo/fuzz/internal/triage"
	"fgo/internal/samefile"
)

// preparation reads what the user has named, before the folder is opened.
type preparation struct {
	ctx    context.Context
	config *Config
	saved  savedAim // of the campaign that is resumed
	brief  bool     // one of many short campaigns, so only one seed is tried for the libraries that it opens

	trial      outdir.Trial
	dictionary [][]byte
	seeds      outdir.Seeds
	outOfTime  bool // -V ended while the seeds were being read, so there are none
}

func (p *preparation) prepare() (s *subject, err error) {
	config := p.config
	for _, path := range config.Dictionaries {
		tokens, err := mutate.LoadDictionary(path)
		if err != nil {
			return nil, err
		}
		p.dictionary = append(p.dictionary, tokens...)
	}
	if config.Seeds != resume {
		if err := p.readSeeds(); err != nil {
			return nil, err
		}
	}
	if err := p.checkInputFile(); err != nil {
		return nil, err
	}
	p.trial = outdir.NewTrial(outdir.Options{Path: config.Output, ID: config.Instance})
	if s, err = p.loadSubject(); err != nil {
		return nil, err
	}
	if s.Directed() {
		_, _ = fmt.Fprint(config.Progress, target.Render(s.Targets))
	} else if config.Until == untilReached && !s.nothing {
		return nil, errors.New("--until reached needs something to reach; give --target or --targets")
	} else if slices.Contains(config.FailOn, status.OnUnreached) && len(s.entries) == 0 {
		return nil, errors.New("--fail-on unreached needs something to reach; give --target or --targets")
	}
	return s, nil
}

// readSeeds heeds a signal and -V, however many the files are and however slow their disk is.
func (p *preparation) readSeeds() (err error) {
	ctx, paths, maxSize := p.ctx, p.config.seedPaths(), p.config.MaxInput
	if p.config.MaxTime > 0 {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(ctx, p.config.MaxTime)
		defer cancel()
	}
	p.seeds, err = unlessLate(ctx, func() (outdir.Seeds, error) { return outdir.ReadSeeds(paths, maxSize) })
	if p.outOfTime = errors.Is(err, context.DeadlineExceeded); p.outOfTime {
		return nil
	}
	return err
}

// checkInputFile refuses a file for -f that may be the user's. What a killed
// campaign left there is its own.
func (p *preparation) checkInputFile() error {
	config := p.config
	read := slices.Concat([]string{config.Program, config.Sanitized, config.Baseline, config.Fixed, config.DistanceFile}, config.Libraries, config.Dictionaries)
	for _, seed := range p.seeds.List {
		read = append(read, seed.Path)
	}
	if samefile.Among(config.InputFile, read...) != "" {
		return fmt.Errorf("-f would overwrite %s, which the campaign reads; name another file", config.InputFile)
	}
	if samefile.Among(config.InputFile, p.saved.InputFile) != "" {
		if last, err := status.Load(filepath.Join(config.Output, config.Instance)); err != nil || last.State == status.Running {
			return nil
		}
	}
	return launch.CheckInputFile(config.InputFile)
}

func (p *preparation) loadSubject() (_ *subject, err error) {
	config := p.config
	s := &subject{entries: config.Targets}
	if len(s.entries) == 0 && config.DistanceFile == "" {
		s.entries = p.saved.Entries
	}
	if s.Program, err = p.loadProgram(s.entries); err != nil {
		return nil, err
	}
	if len(s.entries) > 0 {
		err = s.resolve(config)
	} else {
		err = s.readDistances(config.DistanceFile)
	}
	if err != nil {
		return nil, err
	}
	s.plain = &build{s.Program, config.launchOf(s.Program.Path, s.Program.LibraryPath).Pin(s.Program)}
	config.Match.Apply(s.Targets)
	if config.VaryOptions {
		s.Options = new(options.Catalog)
	}
	s.FailOn, s.checks = config.FailOn, config.checks()|triage.Checks(s.Targets)
	s.warnings = slices.Concat(s.warnings, p.saved.missing(config), s.advice(config.Args), config.outputAdvice())
	if config.Fixed != "" && (!s.Directed() || slices.ContainsFunc(s.Targets, func(t target.Target) bool { return t.IsGoal() && !t.FromPatch() })) {
		return nil, errors.New("--fixed needs a patch that gives some goal, and no other targets; give the fix with --targets")
	}
	if s.sanitized, err = config.loadBuild("--sanitized", config.Sanitized); err != nil {
		return nil, err
	}
	if s.reference, err = config.loadBuild(config.reference()); err != nil {
		return nil, err
	}
	if config.Fixed != "" && s.reference.program != nil {
		s.Fix = fixOf(s.reference.program, s.entries)
	}
	if err := s.checkGate(); err != nil {
		return nil, err
	}
	replayers, err := s.newReplayers(config, p.trial.Path)
	if err != nil {
		return nil, err
	}
	defer replayers.close()
	if s.untested, err = replayers.checkShared(config); err != nil {
		return nil, err
	}
	warning, err := replayers.check(config, config.Until == untilCrash && s.Directed())
	if warning != "" {
		s.warnings = append(s.warnings, warning)
	}
	return s, err
}

// loadProgram reads the graph and tries the program out. Instrumented libraries
// that it opens on a seed become part of the graph. More seeds are tried if a
// target may lie in such a library.
func (p *preparation) loadProgram(entries []target.Entry) (*analysis.Program, error) {
	const shortTrial, longTrial = 250 * time.Millisecond, 5 * time.Second
	libraries := slices.Clone(p.config.Libraries)
	for _, path := range p.saved.Libraries {
		if _, err := os.Stat(path); err == nil {
			libraries = append(libraries, path)
		}
	}
	program, err := analysis.Load(p.config.Program, libraries...)
	if err != nil {
		return nil, err
	}
	if p.trial.Path == "" {
		return program, nil
	}
	e, err := executor.Start(executor.Config{Launch: p.config.launchOf(program.Path, program.LibraryPath), Program: program, Dir: p.trial.Path,
		MaxInput: p.config.MaxInput, Cancel: p.ctx.Done()})
	if err != nil {
		return nil, err
	}
	defer e.Close()
	trialTime := shortTrial
	unresolved := func(t target.Target) bool { return t.Resolution == target.Unresolved }
	if len(p.seeds.List) > 1 && opensLibraries(program) && slices.ContainsFunc(target.Resolve(program, entries), unresolved) {
		trialTime = longTrial
	}
	began := time.Now()
	for i, seed := range slices.Concat(p.seeds.List, p.config.ownSeeds()[:1]) {
		call, err := e.AwaitsClient(seed.Data, longestTimeout)
		if err == nil && call != "" && i == 0 && !p.config.Socket {
			err = p.refuseServer(e, call)
		}
		if err != nil {
			return nil, err
		}
		if p.brief || time.Since(began) > trialTime {
			break
		}
	}
	if len(e.UnknownLibraries()) == 0 {
		return program, nil
	}
	return analysis.Load(p.config.Program, append(libraries, e.UnknownLibraries()...)...)
}

// refuseServer returns an error if the program waits for a client, whatever its input.
func (p *preparation) refuseServer(e *executor.Executor, first string) error {
	call, err := e.AwaitsClient(p.config.ownSeeds()[0].Data, max(p.config.Timeout, longestTimeout))
	if err != nil {
		return err
	}
	if call == "" {
		_, _ = fmt.Fprintf(p.config.Progress, "the program's first run waited in %s; if it is a server, add --socket\n", first)
		return nil
	}
	return fmt.Errorf("%s waits in %s, as a server does, so it never gets through an input; add --socket to send it each input as a client would "+
		"(or raise -t, if the wait ends by itself)", p.config.Program, call)
}
