package fuzz

import (
	"cmp"
	"errors"
	"fmt"
	"os/exec"

	"fgo/analysis"
	"fgo/fuzz/internal/launch"
	"fgo/fuzz/internal/objective"
	"fgo/fuzz/internal/triage"
)

// build is one build of the program. Its graph is nil if fgo-cc did not make it.
type build struct {
	program *analysis.Program
	launch  launch.Spec
}

func (c *Config) launchOf(path string, libraryPath []string) launch.Spec {
	return launch.Spec{Path: path, Args: c.Args, InputFile: c.InputFile, MemLimit: c.MemLimit, LibraryPath: libraryPath}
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
	plain, sanitized, baseline *triage.Runner // the last two may be nil
}

func (s *subject) newReplayers(c *Config, dir string) (*replayers, error) {
	var problems []error
	runner := func(b *build) *triage.Runner {
		if b == nil {
			return nil
		}
		config := triage.Config{Launch: b.launch, Program: b.program, Targets: s.Targets, Dir: dir}
		if c.Timeout > triage.DefaultTimeout/2 {
			config.Timeout = 2 * c.Timeout
		}
		r, err := triage.New(config)
		problems = append(problems, err)
		return r
	}
	r := &replayers{runner(s.plain), runner(s.sanitized), runner(s.baseline)}
	if err := errors.Join(problems...); err != nil {
		r.close()
		return nil, err
	}
	return r, nil
}

func (r *replayers) builds() objective.Builds {
	given := func(runner *triage.Runner) objective.Replayer {
		if runner == nil {
			return nil
		}
		return runner
	}
	return objective.Builds{Plain: r.plain, Sanitized: given(r.sanitized), Baseline: given(r.baseline)}
}

func (r *replayers) close() {
	for _, runner := range []*triage.Runner{r.plain, r.sanitized, r.baseline} {
		if runner != nil {
			_ = runner.Close()
		}
	}
}

// check refuses builds that cannot give the verdicts asked for. Without line
// tables a crash cannot be placed, which is an error only if one must be.
func (r *replayers) check(mustPlace bool) (warning string, err error) {
	best := cmp.Or(r.sanitized, r.plain) // it sees most
	if err := best.CheckSanitizers(); err != nil {
		return "", err
	}
	if r.baseline != nil {
		if err := best.CheckBaseline(r.baseline); err != nil {
			return "", fmt.Errorf("--baseline: %w", err)
		}
	}
	if err = best.CheckLines(); err != nil && !mustPlace {
		return err.Error(), nil
	}
	return "", err
}
