package fuzz

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"regexp"
	"runtime"
	"slices"
	"strings"
	"sync/atomic"

	"golang.org/x/sync/errgroup"

	"fgo/fuzz/internal/executor"
	"fgo/fuzz/internal/launch"
	"fgo/fuzz/internal/libfuzzer"
	"fgo/fuzz/internal/outdir"
	"fgo/fuzz/internal/status"
	"fgo/fuzz/internal/words"
	"fgo/internal/crashlog"
	"fgo/internal/textfile"
	"fgo/rt"
)

const libFuzzerHelp = `This harness was built with fgo-cc, and fgo stands in for libFuzzer.

  HARNESS FILE|FOLDER...                 run each input once
  HARNESS -FLAG=VALUE... [FOLDER...]     fuzz, and write new inputs to the first folder
  HARNESS -merge=1 FOLDER FOLDER...      add to the first folder what it lacks the coverage of
  HARNESS -minimize_crash=1 FILE         shrink an input while it keeps its bug

These flags act as in libFuzzer, and any other gets a warning:
  -max_total_time -runs -seed -dict -max_len -seed_inputs -jobs -workers -fork
  -timeout -rss_limit_mb -malloc_limit_mb -detect_leaks -ignore_timeouts -ignore_crashes
  -artifact_prefix -exact_artifact_path -create_missing_dirs -error_exitcode -timeout_exitcode
  -print_final_stats -set_cover_merge -close_fd_mask -ignore_remaining_args

To aim at a line, a crash report or a patch, see fgo fuzz --help.`

// standIn does what libFuzzer would do with a harness's command line.
type standIn struct {
	ctx       context.Context
	log       *os.File
	flags     *libfuzzer.Flags
	paths     []string
	launch    launch.Spec
	traits    launch.Traits
	artifacts libfuzzer.Artifacts
	habits    habits
}

// AsLibFuzzer fuzzes, merges or minimises as libFuzzer would with args, and returns its exit
// status. command starts the harness.
func AsLibFuzzer(ctx context.Context, command, args []string, log *os.File) int {
	s := &standIn{ctx: ctx, log: log, flags: libfuzzer.Parse(args), launch: launch.Spec{Path: command[0], Args: command[1:]}}
	for _, i := range s.flags.Paths {
		s.paths = append(s.paths, args[i])
	}
	return s.conclude(s.run())
}

func (s *standIn) conclude(exitStatus int, err error) int {
	if err != nil && !errors.Is(err, context.Canceled) {
		_, _ = fmt.Fprintln(s.log, "fgo:", err)
		return max(exitStatus, libfuzzer.StatusError)
	}
	if exitStatus == 0 && s.ctx.Err() != nil {
		return libfuzzer.StatusInterrupted
	}
	return exitStatus
}

func (s *standIn) say(format string, args ...any) {
	_, _ = fmt.Fprintln(s.log, textfile.Printable(fmt.Sprintf(format, args...))) // a lost log must not lose a finding
}

func (s *standIn) run() (exitStatus int, err error) {
	f := s.flags
	if f.Int("help", 0) != 0 {
		_, err := fmt.Fprintln(s.log, libFuzzerHelp)
		return 0, err
	}
	if s.traits, err = launch.Inspect(s.launch.Path); err != nil {
		return 0, err
	} else if !slices.Contains(s.traits.Words, rt.TraitFlags) {
		return 0, fmt.Errorf("%s is no harness, or an older fgo-cc linked it; link it with fgo-cc -fsanitize=fuzzer", s.launch.Path)
	}
	if s.artifacts, err = f.ReadArtifacts(); err != nil {
		return 0, err
	}
	// A sanitizer's own default makes a refused allocation a crash.
	s.launch.Env = []string{rt.EnvStandIn + "=1", "ASAN_OPTIONS=allocator_may_return_null=0:" + os.Getenv("ASAN_OPTIONS")}
	switch {
	case f.Int("cleanse_crash", 0) != 0:
		return 0, errors.New("fgo has no -cleanse_crash; -minimize_crash=1 also replaces the bytes that do not matter")
	case f.Int("minimize_crash", 0) != 0:
		return 0, s.minimize()
	}
	for _, path := range s.paths {
		if err := f.NeedFolder(path); err != nil {
			return 0, err
		}
	}
	if f.Int("merge", 0)|f.Int("set_cover_merge", 0) != 0 {
		return 0, s.merge()
	}
	return s.fuzz()
}

// endFlags is called once every flag that acts has been read.
func (s *standIn) endFlags() error {
	readHarnessFlags(s.flags, s.traits)
	if unread := s.flags.Unread(); unread != nil {
		s.say("WARNING: these flags have no effect under fgo: %s", strings.Join(unread, " "))
	}
	for _, flag := range s.flags.Others {
		if !libfuzzer.Misspelt(flag) && !strings.HasPrefix(flag, "--") {
			s.say("WARNING: unrecognized flag '%s'; use -help=1 to list all flags", flag)
		}
	}
	return s.flags.Err()
}

var leaksOff = regexp.MustCompile(`\bdetect_leaks=(0|false|no)\b`)

func (s *standIn) seeksLeaks() bool {
	return s.flags.Int("detect_leaks", 1) != 0 && s.traits.LSan && !leaksOff.MatchString(os.Getenv("ASAN_OPTIONS")+" "+os.Getenv("LSAN_OPTIONS"))
}

func (s *standIn) config() (c Config, err error) {
	const shortest = 4096 // libFuzzer's default for -max_len, unless a seed is longer
	f := s.flags
	c = Config{Program: s.launch.Path, Args: s.launch.Args, MoreSeeds: slices.Clone(s.paths), Summary: io.Discard,
		Timeout: timeoutOf(f), FailOn: []string{status.OnCrash, status.OnHang}, Env: s.launch.Env}
	s.habits.standIn = true
	s.habits.adoptFlags(&c, f, s.traits)
	if s.seeksLeaks() {
		c.FailOn = append(c.FailOn, status.OnLeak)
	}
	if c.Workers > 0 && f.Int("ignore_timeouts", 1) != 0 {
		c.FailOn = slices.DeleteFunc(c.FailOn, func(what string) bool { return what == status.OnHang })
	}
	if c.Workers > 0 && f.Int("ignore_crashes", 0) != 0 {
		c.FailOn = nil
	}
	if len(s.paths) > 0 {
		s.habits.corpus = s.paths[0]
	}
	list := f.Text("seed_inputs")
	if file, ok := strings.CutPrefix(list, "@"); ok {
		text, err := os.ReadFile(file)
		if err != nil {
			return c, fmt.Errorf("-seed_inputs: %w", err)
		}
		list = strings.TrimSpace(string(text))
	}
	c.MoreSeeds = append(c.MoreSeeds, strings.Split(list, ",")...)
	seeds, err := outdir.ListSeeds(c.seedPaths())
	if !s.habits.cuts {
		c.MaxInput = shortest
		for _, seed := range seeds {
			c.MaxInput = max(c.MaxInput, int(min(seed.Size, executor.DefaultMaxInput)))
		}
	}
	return c, err
}

// fuzz runs one campaign, or those of -jobs, which share their inputs and log to fuzz-N.log.
func (s *standIn) fuzz() (exitStatus int, err error) {
	config, err := s.config()
	stats, jobs, workers := s.flags.Int("print_final_stats", 0) != 0, s.flags.Int("jobs", 0), 0
	if jobs > 0 {
		workers = s.flags.Int("workers", 0)
	}
	if err := errors.Join(err, s.endFlags()); err != nil {
		return 0, err
	}
	if config.Output, err = os.MkdirTemp("", "fgo-libfuzzer-"); err != nil {
		return 0, err
	}
	defer os.RemoveAll(config.Output) //nolint:errcheck // what is left is in the temporary folder
	if jobs <= 0 {
		return s.campaign(config, stats)
	}
	if workers <= 0 {
		workers = max(runtime.NumCPU()/2, 1)
	}
	var group errgroup.Group
	var failed atomic.Bool
	group.SetLimit(workers)
	for n := 0; n < jobs && s.ctx.Err() == nil; n++ {
		group.Go(func() (err error) {
			job, config := *s, config
			if config.Instance = fmt.Sprint("job", n); config.RandomSeed != nil {
				config.RandomSeed = new(*config.RandomSeed + uint64(n))
			}
			if job.log, err = os.Create(fmt.Sprintf("fuzz-%d.log", n)); err != nil {
				return err
			}
			exitStatus := job.conclude(job.campaign(config, stats))
			failed.CompareAndSwap(false, exitStatus != 0 && exitStatus != libfuzzer.StatusInterrupted)
			text, err := os.ReadFile(job.log.Name())
			_, _ = fmt.Fprintf(s.log, "================== Job %d exited with exit code %d ============\n%s", n, exitStatus, text)
			return errors.Join(err, job.log.Close())
		})
	}
	if err = group.Wait(); failed.Load() {
		exitStatus = libfuzzer.StatusError
	}
	return exitStatus, err
}

// campaign runs a campaign, and turns what it finds into artifacts and an exit status.
func (s *standIn) campaign(config Config, stats bool) (exitStatus int, err error) {
	config.Progress = s.log
	_, err = run(s.ctx, config, s.habits)
	dir := filepath.Join(config.Output, config.Instance)
	r, loadErr := status.Load(dir)
	if loadErr != nil {
		return 0, cmp.Or(err, loadErr)
	}
	save := func(kind, input string, counts bool) {
		data, readErr := os.ReadFile(filepath.Join(dir, input))
		class, status := s.artifacts.Classify(kind)
		if readErr == nil {
			readErr = s.artifacts.Write(s.log, class, data, data)
		}
		if err = errors.Join(err, readErr); counts && exitStatus == 0 {
			exitStatus = status
		}
	}
	for _, crash := range r.Crashes {
		if crash.Report != nil {
			report, _ := os.ReadFile(filepath.Join(dir, *crash.Report)) // the artifact shows it again
			_, _ = s.log.Write(report)
		}
		save(crash.Kind, crash.Input, true)
	}
	for _, hang := range r.HangSites {
		s.say("ERROR: libFuzzer: timeout after %.0f seconds", config.Timeout.Seconds())
		for i, frame := range hang.Frames {
			s.say("    #%d in %s %s:%d", i, frame.Function, frame.File, frame.Line)
		}
		save(crashlog.Timeout, hang.Input, slices.Contains(config.FailOn, status.OnHang))
	}
	if exitStatus == 0 && err == nil && s.ctx.Err() == nil {
		if r.Gate != nil && r.Gate.Outcome == status.GateIncomplete {
			return 0, errors.New(strings.Join(r.Untested, " "))
		}
		s.say("%s, %s in the corpus", words.Count(r.EdgesCovered, "edge"), words.Count(r.QueueSize, "input"))
		s.say("Done %d runs in %d second(s)", r.Execs, int(r.ElapsedS))
	}
	if stats {
		s.say("stat::number_of_executed_units: %d", r.Execs)
		s.say("stat::average_exec_per_sec:     %.0f", float64(r.Execs)/max(r.ElapsedS, 1))
	}
	return exitStatus, err
}
