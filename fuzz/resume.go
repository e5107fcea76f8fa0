package fuzz

import (
	"cmp"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"time"

	"fgo/analysis/target"
	"fgo/fuzz/internal/cluster"
	"fgo/fuzz/internal/engine"
	"fgo/fuzz/internal/outdir"
	"fgo/fuzz/internal/status"
)

// earlier is what the output folder held when the campaign started.
type earlier struct {
	saved    *outdir.Saved // nil for a new campaign
	result   status.Result
	elapsed  time.Duration
	counts   engine.Counts
	notices  []string
	unloaded atomic.Bool // the queue lacks some of the folder's inputs
}

// sameBuild reports whether the folder's last result is of this very program.
func (c *campaign) sameBuild() bool { return c.before.result.BuildID == c.subject.Program.BuildID }

// behindFolder reports whether the folder knows more of the program's coverage than
// a resumed campaign has loaded so far.
func (c *campaign) behindFolder() bool { return c.before.unloaded.Load() && c.sameBuild() }

// aimFile keeps the targets, for a resume that names none, the libraries that
// the program opens, and the flags that findings depend on.
const (
	aimFile   = "aim.json"
	aimFormat = 1
)

type savedAim struct {
	Format      int            `json:"format"`
	Entries     []target.Entry `json:"entries"`
	Libraries   []string       `json:"libraries"`
	InputFile   string         `json:"input_file,omitempty"`
	Sanitized   string         `json:"sanitized,omitempty"`
	Baseline    string         `json:"baseline,omitempty"`
	Fixed       string         `json:"fixed,omitempty"`
	Confine     bool           `json:"confine,omitempty"`
	Writable    []string       `json:"writable,omitempty"`
	FailOn      []string       `json:"fail_on,omitempty"`
	Socket      bool           `json:"socket,omitempty"`
	Port        string         `json:"port,omitempty"`
	VaryOptions bool           `json:"vary_options,omitempty"`
	Match       target.Match   `json:"match,omitempty"`
	MaxInput    int            `json:"max_input,omitempty"`
	Timeout     time.Duration  `json:"timeout_ns,omitempty"` // if -t gave one
}

// missing returns a warning for each of those flags that a resume leaves out.
func (s savedAim) missing(config *Config) (warnings []string) {
	for _, f := range []struct{ flag, then, now, effect string }{
		{"-f", s.InputFile, config.InputFile, "the program may get no input"},
		{"--sanitized", s.Sanitized, config.Sanitized, "bugs that only that build shows count as gone"},
		{"--baseline", s.Baseline, config.Baseline, "every bug counts as new"},
		{"--fail-on", strings.Join(s.FailOn, ","), strings.Join(config.FailOn, ","), "no finding changes the exit status"},
		{"--fixed", s.Fixed, config.Fixed, "only a crash in the patched code meets a goal"},
	} {
		if f.then != "" && f.now == "" {
			warnings = append(warnings, fmt.Sprintf("this campaign ran with %s %s; without it, %s", f.flag, f.then, f.effect))
		}
	}
	return warnings
}

// keepLaunch has a resumed campaign confined as it was, and its inputs sent as they were.
func (s savedAim) keepLaunch(config *Config) {
	config.VaryOptions = config.VaryOptions || s.VaryOptions
	config.Socket, config.Port = config.Socket || s.Socket, cmp.Or(config.Port, s.Port)
	if config.Confine = config.Confine || s.Confine; len(config.Writable) == 0 && !config.NoConfine {
		config.Writable = s.Writable
	}
}

func readSavedAim(dir string) (saved savedAim, err error) {
	path := filepath.Join(dir, aimFile)
	text, err := os.ReadFile(path)
	if err != nil {
		return saved, nil // resuming says what is wrong with a folder that is not there
	}
	if err := json.Unmarshal(text, &saved); err != nil || saved.Format != aimFormat {
		return saved, fmt.Errorf("%s is damaged or from a newer fgo; remove it and give the targets again", path)
	}
	return saved, nil
}

func (c *campaign) saveAim(unknownLibraries ...string) error {
	saved := savedAim{Format: aimFormat, Entries: c.subject.entries, Libraries: unknownLibraries,
		Sanitized: c.config.Sanitized, Baseline: c.config.Baseline, Fixed: c.config.Fixed, Match: c.config.Match, VaryOptions: c.config.VaryOptions,
		Socket: c.config.Socket, Port: c.config.Port, Confine: c.config.Confine, FailOn: c.config.FailOn, MaxInput: c.config.MaxInput, Timeout: c.config.Timeout}
	if c.config.InputFile != "" {
		saved.InputFile, _ = filepath.Abs(c.config.InputFile) // without it, a resume asks for the file's removal
	}
	for _, path := range c.config.Writable {
		path, _ = filepath.Abs(path) // a resume refuses an empty one
		saved.Writable = append(saved.Writable, path)
	}
	for _, module := range c.subject.Program.Modules {
		if module.Opened {
			saved.Libraries = append(saved.Libraries, module.Path)
		}
	}
	return c.dir.WriteJSON(aimFile, saved)
}

func (c *campaign) openFolder() (err error) {
	o := outdir.Options{
		Path: c.config.Output, ID: c.config.Instance, Main: c.config.MainInstance,
		Program:     append([]string{c.subject.Program.Path}, c.config.Args...),
		CommandLine: cluster.RedactArgs(c.config.CommandLine),
	}
	if c.config.Seeds != resume {
		o.Seeds = c.config.seedPaths()
		c.dir, err = outdir.Create(o)
		return err
	}
	b := &c.before
	if c.dir, b.saved, err = outdir.Resume(o); err != nil {
		return err
	}
	if b.saved.Result != nil {
		b.result = *b.saved.Result
	}
	b.elapsed, b.notices = b.saved.Stats.Elapsed, b.saved.Notices
	b.counts = engine.Counts{Runs: b.saved.Stats.Execs, Cut: b.result.CutExecs, Restored: b.result.RestoredExecs}
	b.unloaded.Store(true)
	return nil
}
