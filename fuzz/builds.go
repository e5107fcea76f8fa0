package fuzz

import (
	"cmp"
	"errors"
	"fmt"
	"os/exec"

	"fgo/analysis"
	"fgo/fuzz/internal/launch"
	"fgo/fuzz/internal/objective"
	"fgo/fuzz/internal/status"
	"fgo/fuzz/internal/triage"
)

// build is one build of the program. Its graph is nil if fgo-cc did not make it.
type build struct {
	program *analysis.Program
	launch  launch.Spec
}

func (c *Config) launchOf(path string, libraryPath []string) launch.Spec {
	return launch.Spec{Path: path, Args: c.Args, InputFile: c.InputFile, MemLimit: c.MemLimit, LibraryPath: libraryPath, Env: c.Env,
		Confined: c.Confine, Writable: c.Writable, Socket: c.Socket, Port: c.Port, VaryOptions: c.VaryOptions}
}

// reference returns the flag that names a build to compare with, and its path, if any.
func (c *Config) reference() (flag, path string) {
	if c.Fixed != "" {
		return "--fixed", c.Fixed
	}
	return "--baseline", c.Baseline
}

// bestBuild returns the build that sees most.
func (s *subject) bestBuild() *build { return cmp.Or(s.sanitized, s.plain) }

// checkGate refuses a gate for what no build can show.
func (s *subject) checkGate() error {
	path := s.bestBuild().launch.Path
	traits, err := launch.Inspect(path)
	switch {
	case err != nil:
		return err
	case s.FailOn.Has(status.OnLeak) && !traits.LSan:
		return fmt.Errorf("--fail-on leak: %s has no sanitizer that sees leaks; build it with -fsanitize=address", path)
	case s.FailOn.Has(status.OnOOM) && !traits.ReservesMemory():
		return fmt.Errorf("--fail-on oom: %s has no sanitizer that sees huge allocations; build it with -fsanitize=address", path)
	}
	return nil
}

// loadBuild returns the build that a flag names, or nil if it names none.
func (c *Config) loadBuild(flag, path string) (*build, error) {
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
	b.launch = b.launch.Pin(b.program)
	if traits, err := launch.Inspect(b.launch.Path); err == nil && traits.ReservesMemory() {
		b.launch.MemLimit = 0
	} else if err == nil && flag == "--sanitized" && !traits.Sanitized() {
		return nil, fmt.Errorf("--sanitized: %s has no sanitizer; build it with -fsanitize=address, say", path)
	}
	return b, nil
}

// replayers run inputs in fresh processes of each build.
type replayers struct {
	plain, sanitized, reference *triage.Runner // the last two may be nil
}

func (s *subject) newReplayers(c *Config, dir string) (*replayers, error) {
	var problems []error
	runner := func(b *build) *triage.Runner {
		if b == nil {
			return nil
		}
		config := triage.Config{Launch: b.launch, Program: b.program, Targets: s.Targets, Checks: s.checks, Dir: dir}
		if c.Timeout > triage.DefaultTimeout/2 {
			config.Timeout = 2 * c.Timeout
		}
		r, err := triage.New(config)
		problems = append(problems, err)
		return r
	}
	r := &replayers{runner(s.plain), runner(s.sanitized), runner(s.reference)}
	if err := errors.Join(problems...); err != nil {
		r.close()
		return nil, err
	}
	return r, nil
}

func (r *replayers) builds(c *Config) objective.Builds {
	given := func(runner *triage.Runner) objective.Replayer {
		if runner == nil {
			return nil
		}
		return runner
	}
	return objective.Builds{Plain: r.plain, Sanitized: given(r.sanitized), Reference: given(r.reference), Fixed: c.Fixed != ""}
}

func (r *replayers) close() {
	for _, runner := range []*triage.Runner{r.plain, r.sanitized, r.reference} {
		if runner != nil {
			_ = runner.Close()
		}
	}
}

// checkShared refuses a reference build that runs the very code which a patch changes, and
// returns sentences on other code that it shares.
func (r *replayers) checkShared(c *Config) (notes []string, err error) {
	for _, build := range []*triage.Runner{r.plain, r.sanitized} {
		if build == nil || r.reference == nil {
			continue
		}
		more, err := build.CheckShared(r.reference)
		if flag, _ := c.reference(); err != nil {
			return nil, fmt.Errorf("%s: %w", flag, err)
		}
		notes = append(notes, more...)
	}
	return notes, nil
}

// check refuses builds that cannot give the verdicts asked for. Without line
// tables a crash cannot be placed, which is an error only if one must be.
func (r *replayers) check(c *Config, mustPlace bool) (warning string, err error) {
	best := cmp.Or(r.sanitized, r.plain) // it sees most
	if err := best.CheckSanitizers(); err != nil {
		return "", err
	}
	if flag, _ := c.reference(); r.reference != nil {
		if err := best.CheckBaseline(r.reference); err != nil {
			return "", fmt.Errorf("%s: %w", flag, err)
		}
	}
	if err = best.CheckLines(); err != nil && !mustPlace {
		return err.Error(), nil
	}
	return "", err
}
