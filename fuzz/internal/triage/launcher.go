package triage

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"time"

	"fgo/fuzz/internal/channel"
	"fgo/fuzz/internal/launch"
)

// launcher starts a fresh process for each input, and says how it ended.
type launcher struct {
	spec     launch.Spec
	traits   launch.Traits
	timeout  time.Duration
	dir      string
	input    channel.Input
	mode     launch.Mode
	environs map[launch.Mode][]string
}

func newLauncher(config Config) (*launcher, error) {
	spec := config.Launch
	traits, err := launch.Inspect(spec.Pinned(spec.Path))
	if err != nil {
		return nil, err
	}
	if spec.MemLimit > 0 && traits.ReservesMemory() {
		return nil, fmt.Errorf("%s has a sanitizer that reserves terabytes of address space, so it cannot run under a memory limit; leave out -m", spec.Path)
	}
	l := &launcher{spec: spec, traits: traits, timeout: config.Timeout, mode: launch.Triage | config.Checks | Checks(config.Targets), environs: map[launch.Mode][]string{}}
	if err := l.makeDir(config.Dir); err != nil {
		return nil, fmt.Errorf("cannot make a scratch folder: %w", err)
	}
	if l.input, err = channel.Open(spec, traits, l.dir); err != nil {
		return nil, errors.Join(err, l.Close())
	}
	return l, nil
}

func (l *launcher) makeDir(parent string) error {
	parent, err := filepath.Abs(cmp.Or(parent, os.TempDir())) // the program may change its directory
	if err != nil {
		return err
	}
	if l.dir, err = os.MkdirTemp(parent, ".fgo-triage-"); err != nil {
		return err
	}
	if err := os.Mkdir(filepath.Dir(l.logPrefix()), 0o700); err != nil {
		return errors.Join(err, l.Close())
	}
	return nil
}

// environ returns the program's environment in the launcher's mode and an extra one.
func (l *launcher) environ(extra launch.Mode) []string {
	if l.environs[extra] == nil {
		l.environs[extra] = launch.ReportTo(l.spec.Environ(l.mode|extra, l.traits), l.logPrefix())
	}
	return l.environs[extra]
}

// Close removes the scratch folder and the input's file.
func (l *launcher) Close() error {
	l.input.Close()
	return os.RemoveAll(l.dir)
}

// Reproduce returns a shell command that runs the program on the file at path, with any options.
func (l *launcher) Reproduce(path string, options ...string) string {
	return l.input.With(options).Reproduce(path)
}
