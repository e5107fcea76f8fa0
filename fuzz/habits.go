package fuzz

import (
	"cmp"
	"os"
	"os/exec"
	"slices"
	"strings"
	"time"

	"fgo/analysis"
	"fgo/fuzz/internal/engine"
	"fgo/fuzz/internal/launch"
	"fgo/fuzz/internal/libfuzzer"
	"fgo/fuzz/internal/outdir"
	"fgo/fuzz/internal/status"
	"fgo/rt"
)

// habits is what libFuzzer's flags ask of a campaign, and no flag of fgo fuzz can.
type habits struct {
	standIn bool   // the flags have been read, and fgo stands in for libFuzzer
	corpus  string // the folder that gets each new input, if any
	// libFuzzer runs all seeds before it looks at its budget.
	runs *uint64
	time time.Duration
	cuts bool // nobody asks what a seed does beyond MaxInput

	oneOfMany bool          // a turn under fgo ci: its time starts after the seeds, and other harnesses may have the routes that it lacks
	replays   time.Duration // that turn's share of the time for fresh processes

	warnings []string
}

// adopt acts on libFuzzer's flags and corpus folders among a harness's arguments.
// A flag of fgo's own wins.
func (h *habits) adopt(c *Config) error {
	if idle := idleAFLVariables(); idle != nil {
		h.warnings = append(h.warnings, "these variables of AFL's have no effect on fgo: "+strings.Join(idle, ", "))
	}
	if h.standIn || len(c.Args) == 0 || slices.Equal(c.Args, []string{"@@"}) {
		return nil
	}
	traits := traitsOf(c.Program)
	if !traits.Harness {
		return nil
	}
	flags := libfuzzer.Parse(c.Args)
	h.adoptFlags(c, flags, traits)
	if flags.Int("detect_leaks", 0) != 0 && traits.LSan {
		c.Env = append(slices.Clip(c.Env), "ASAN_OPTIONS=detect_leaks=1:"+launch.Spec{Env: c.Env}.Getenv("ASAN_OPTIONS"))
	}
	c.Args = slices.Clone(c.Args)
	for _, i := range slices.Backward(flags.Paths) {
		// A folder after a flag of the harness's own may be that flag's value.
		if info, err := os.Stat(c.Args[i]); err != nil || !info.IsDir() || i > 0 && slices.Contains(flags.Others, c.Args[i-1]) {
			continue
		}
		if c.Seeds != resume {
			c.MoreSeeds = append([]string{c.Args[i]}, c.MoreSeeds...)
		}
		c.Args = slices.Delete(c.Args, i, i+1)
	}
	if unread := flags.Unread(); unread != nil {
		h.warnings = append(h.warnings, "these flags of libFuzzer's have no effect here: "+strings.Join(unread, " "))
	}
	return flags.Err()
}

// traitsOf returns no traits for a program that cannot be read. Loading it says why.
func traitsOf(program string) launch.Traits {
	if path, err := exec.LookPath(program); err == nil {
		program = path
	}
	traits, err := launch.Inspect(program)
	if err != nil {
		if p, err := analysis.Load(program); err == nil { // libtool's script, say
			traits, _ = launch.Inspect(p.Path)
		}
	}
	return traits
}

func (h *habits) adoptFlags(c *Config, f *libfuzzer.Flags, traits launch.Traits) {
	if f.Text("dict") != "" {
		c.Dictionaries = append(slices.Clip(c.Dictionaries), f.Text("dict"))
	}
	if c.MaxInput == 0 {
		c.MaxInput = maxLenOf(f)
		h.cuts = c.MaxInput > 0
	}
	if c.Timeout == 0 && f.Has("timeout") {
		c.Timeout = timeoutOf(f)
	}
	if c.MaxTime == 0 {
		h.time = time.Duration(f.Int("max_total_time", 0)) * time.Second
	}
	if c.MaxRuns == 0 && f.Int("runs", -1) >= 0 {
		h.runs = new(uint64(f.Int("runs", 0)))
	}
	if c.RandomSeed == nil && f.Int("seed", 0) != 0 {
		c.RandomSeed = new(uint64(uint32(f.Int("seed", 0))))
	}
	if c.Workers == 0 {
		c.Workers = max(f.Int("fork", 0), 0)
	}
	readHarnessFlags(f, traits)
}

// readHarnessFlags marks as read the flags that the harness acts on itself.
func readHarnessFlags(f *libfuzzer.Flags, traits launch.Traits) {
	if slices.Contains(traits.Words, rt.TraitFlags) {
		f.Int("rss_limit_mb", 0)
		if traits.ReservesMemory() {
			f.Int("malloc_limit_mb", 0)
		}
	}
	f.Int("close_fd_mask", 0) // the program's output is never shown
}

// maxLenOf returns -max_len, or 0 if that sets no limit.
func maxLenOf(f *libfuzzer.Flags) int { return min(max(f.Int("max_len", 0), 0), launch.MaxInput) }

// timeoutOf returns -timeout, which sets no limit unless it is above zero.
func timeoutOf(f *libfuzzer.Flags) time.Duration {
	const usual, never = 1200, 30 * 24 * 3600
	return time.Duration(cmp.Or(min(max(f.Int("timeout", usual), 0), never), never)) * time.Second
}

// adjust changes which seeds a gate must also run whole. libFuzzer always tries the empty input.
func (h *habits) adjust(seeds *outdir.Seeds) {
	if h.cuts {
		seeds.Partial = slices.DeleteFunc(seeds.Partial, func(seed outdir.Seed) bool { return seed.Size > 0 })
	}
	if h.standIn {
		seeds.Partial = append(seeds.Partial, outdir.Seed{Path: "the empty input", Name: "empty"})
	}
}

// startBudget applies libFuzzer's budget once the seeds have run, while one worker is alone.
func (h *habits) startBudget(control *engine.Control, began time.Time) (stop func() bool) {
	if h.runs != nil {
		if control.MaxRuns = *h.runs; control.Counts().Runs-control.Before.Runs >= *h.runs {
			control.Stop(status.Budget)
		}
	}
	if h.time <= 0 {
		return func() bool { return false }
	}
	if h.oneOfMany {
		began = time.Now()
	}
	return time.AfterFunc(h.time-time.Since(began), control.TimeUp).Stop
}

// saving returns a store that also writes each new queue entry to the corpus folder, if there is one.
func (h *habits) saving(store engine.Store, control *engine.Control) engine.Store {
	if h.corpus == "" {
		return store
	}
	return corpusStore{store, h.corpus, control}
}

type corpusStore struct {
	engine.Store
	folder  string
	control *engine.Control
}

func (s corpusStore) AddQueue(data []byte, origin outdir.Origin) outdir.Entry {
	if origin.Peer == "" && (origin.Seed == "" || strings.HasPrefix(origin.Seed, ownSeedPrefix)) {
		s.control.Failed(libfuzzer.Save(s.folder, data))
	}
	return s.Store.AddQueue(data, origin)
}
