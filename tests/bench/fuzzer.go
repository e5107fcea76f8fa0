package main

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"math"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"time"
)

// An arm is a fuzzer with its flags.
type arm struct {
	name    string
	variant string // the build that is fuzzed; afl-fuzz runs those of afl-clang-fast
	flags   []string
	helper  string // a second build: AFL++'s cmplog one, or fgo's sanitized one
}

func (a arm) isAFL() bool { return strings.HasPrefix(a.variant, "afl") }

// tool names the fuzzer that runs the arm.
func (a arm) tool() string {
	switch {
	case a.isAFL():
		return "afl++"
	case strings.HasPrefix(a.variant, "libfuzzer"):
		return "libfuzzer"
	}
	return "fgo"
}

func (a arm) with(flags ...string) arm {
	a.flags = slices.Concat(a.flags, flags)
	return a
}

func (b *bench) armKey(s subject, a arm, trial int) key {
	k := b.key(s.name, a.name, trial)
	k.Flags = strings.Join(a.flags, " ")
	return k
}

// armFlag declares --arm, which defines an arm of fgo by its flags.
func armFlag(arms *[]arm) func(string) error {
	return func(text string) error {
		name, flags, ok := strings.Cut(text, "=")
		if !ok || name == "" || strings.HasPrefix(name, "-") {
			return errors.New("write NAME=FLAGS, such as 'p40=--strategy fgo -P 40'")
		}
		*arms = append(*arms, arm{name: name, variant: "fgo", flags: strings.Fields(flags)})
		return nil
	}
}

// chooseArms returns the arms that --tools names, or the defaults, and then the user's own.
func (b *bench) chooseArms(known, own []arm, defaults ...string) ([]arm, error) {
	var names []string
	all := slices.Concat(known, own)
	for _, a := range all {
		if slices.Contains(names, a.name) {
			return nil, fmt.Errorf("--arm: the name %q is taken; choose another", a.name)
		}
		names = append(names, a.name)
	}
	chosen, err := b.tools.choose("tool", names, defaults)
	var arms []arm
	for _, name := range chosen {
		arms = append(arms, all[slices.Index(names, name)])
	}
	for _, a := range own {
		if !slices.Contains(chosen, a.name) {
			arms = append(arms, a)
		}
	}
	return arms, err
}

// A campaign is a command line whose builds and seeds exist.
type campaign struct {
	afl       bool
	libFuzzer bool
	args      []string
	seconds   int
	started   func(pid int) // may be nil
}

// prepare builds what one trial of a on s needs. The trial's number seeds the fuzzer.
func (b *bench) prepare(s subject, a arm, trial int) (campaign, error) {
	args, helperFlag, tool := []string{b.tool("fgo"), "fuzz"}, "--sanitized", "fgo"
	if a.isAFL() {
		args, helperFlag, tool = []string{"afl-fuzz"}, "-c", "afl-fuzz"
	}
	seeds, err := b.seedFolder(s)
	if err = errors.Join(err, b.need(tool)); err != nil {
		return campaign{}, err
	}
	program, err := b.program(s, a.variant)
	if err != nil {
		return campaign{}, err
	}
	if a.helper != "" {
		helper, err := b.program(s, a.helper)
		if err != nil {
			return campaign{}, err
		}
		if helper != "" {
			args = append(args, helperFlag, helper)
		}
	}
	args = append(args, "-i", seeds, "-o", "out", "-V", strconv.Itoa(b.seconds), "-s", strconv.Itoa(trial))
	return campaign{afl: a.isAFL(), args: slices.Concat(args, a.flags, []string{"--", program}, s.args), seconds: b.seconds}, nil
}

// outcome is what a finished campaign says of itself. The JSON names are those of fgo's result.json.
type outcome struct {
	folder  string  // holds queue, crashes and hangs
	rate    float64 // runs per second, by the fuzzer's own clock
	startup float64 // seconds from fgo's launch to the start of that clock

	UpdatedAt time.Time  `json:"updated_at"`
	Elapsed   float64    `json:"elapsed_s"`
	Execs     float64    `json:"execs"`
	CutExecs  float64    `json:"cut_execs"`
	Executor  string     `json:"executor"`
	Queue     int        `json:"queue_size"`
	Edges     int        `json:"edges_covered"`
	Crashes   []struct{} `json:"crashes"`
	Targets   []struct {
		Reached      float64 `json:"reached_s"`
		ReachedInput string  `json:"reached_input"`
		Crashed      float64 `json:"crashed_s"`
		CrashInput   string  `json:"crash_input"`
	} `json:"targets"`
}

var aflEnv = []string{
	"AFL_NO_AFFINITY=1", "AFL_NO_UI=1", "AFL_SKIP_CPUFREQ=1", "AFL_I_DONT_CARE_ABOUT_MISSING_CRASHES=1",
}

// overrun is how long past its budget a fuzzer may run before the trial fails.
const overrun = 5 * time.Minute

// folder is where a campaign that runs in dir keeps its queue and crashes.
func (c campaign) folder(dir string) string {
	if c.afl {
		return filepath.Join(dir, "out", "default")
	}
	return filepath.Join(dir, "out")
}

func (c campaign) run(ctx context.Context, dir string) (outcome, error) {
	ctx, cancel := context.WithTimeout(ctx, time.Duration(c.seconds)*time.Second+overrun)
	defer cancel()
	launched, err := c.launch(ctx, dir)
	if err != nil {
		return outcome{}, err
	}
	if c.afl {
		return readAFL(c.folder(dir))
	}
	return readFgo(c.folder(dir), launched)
}

// launch runs the fuzzer to its end, and returns when it was started.
func (c campaign) launch(ctx context.Context, dir string) (launched time.Time, err error) {
	cmd := command(ctx, dir, nil, c.args...) // fgo binds each worker to one of the trial's cores
	if c.afl || c.libFuzzer {
		// AFL++ is at its best with its input file in memory, and libFuzzer with its jobs' files.
		if memory, err := os.MkdirTemp("/dev/shm", "fgo-bench"); err == nil {
			defer func() { _ = os.RemoveAll(memory) }()
			cmd.Env = append(cmd.Env, "AFL_TMPDIR="+memory)
			if c.libFuzzer {
				cmd.Env = append(cmd.Env, "TMPDIR="+memory)
			}
		}
	}
	if c.afl {
		cmd.Env = append(cmd.Env, aflEnv...)
	}
	if c.libFuzzer {
		// The other two set these options themselves.
		cmd.Env = append(cmd.Env, "ASAN_OPTIONS=detect_leaks=0:symbolize=0:allocator_may_return_null=1:malloc_context_size=0")
		// Its jobs would outlive it.
		cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
		cmd.Cancel = func() error { return syscall.Kill(-cmd.Process.Pid, syscall.SIGKILL) }
		if err := errors.Join(os.MkdirAll(c.folder(dir)+"/queue", 0o755), os.MkdirAll(c.folder(dir)+"/crashes", 0o755)); err != nil {
			return launched, err
		}
	}
	log, err := os.Create(filepath.Join(dir, "log"))
	if err != nil {
		return launched, err
	}
	defer func() { _ = log.Close() }()
	cmd.Stdout, cmd.Stderr = log, log
	launched = time.Now()
	if err := cmd.Start(); err != nil {
		return launched, err
	}
	if c.started != nil {
		c.started(cmd.Process.Pid)
	}
	err = cmd.Wait()
	// fgo's status 1 says that the budget ran out before --until was met.
	if exit, ok := errors.AsType[*exec.ExitError](err); ok && !c.afl && !c.libFuzzer && exit.ExitCode() == 1 {
		err = nil
	}
	if err != nil {
		output, _ := os.ReadFile(log.Name())
		err = fmt.Errorf("%s: %w%s", cmd, err, lastLines(output))
	}
	return launched, err
}

func readFgo(folder string, launched time.Time) (outcome, error) {
	o := outcome{folder: folder}
	data, err := os.ReadFile(filepath.Join(folder, "result.json"))
	if err == nil {
		err = json.Unmarshal(data, &o)
	}
	if o.Elapsed > 0 {
		o.rate = o.Execs / o.Elapsed
	}
	o.startup = max(0, o.UpdatedAt.Sub(launched).Seconds()-o.Elapsed)
	return o, err
}

func readAFL(folder string) (outcome, error) {
	data, err := os.ReadFile(filepath.Join(folder, "fuzzer_stats"))
	if err != nil {
		return outcome{}, err
	}
	rate, ok := numberAfter(string(data), "execs_per_sec")
	if !ok {
		return outcome{}, fmt.Errorf("%s/fuzzer_stats has no execs_per_sec", folder)
	}
	return outcome{folder: folder, rate: rate}, nil
}

// numberAfter reads the line "name : number", as fuzzer_stats and /proc/PID/status have them.
func numberAfter(text, name string) (float64, bool) {
	for line := range strings.Lines(text) {
		before, after, _ := strings.Cut(line, ":")
		if fields := strings.Fields(after); strings.TrimSpace(before) == name && len(fields) > 0 {
			value, err := strconv.ParseFloat(fields[0], 64)
			return value, err == nil && value >= 0 && !math.IsInf(value, 0)
		}
	}
	return 0, false
}

// An input is a saved file and the second at which it was found.
type input struct {
	path string
	time float64
}

// foundAt reads the time from the name of a saved input. A seed's name may have none.
func foundAt(name string) (seconds float64, ok bool) {
	if !strings.HasPrefix(name, "id:") {
		return 0, false
	}
	for field := range strings.SplitSeq(name, ",") {
		if strings.HasPrefix(field, "orig:") {
			return 0, true
		}
		if digits, ok := strings.CutPrefix(field, "time:"); ok {
			ms, err := strconv.ParseUint(digits, 10, 64)
			return float64(ms) / 1000, err == nil
		}
	}
	return 0, false
}

// savedInputs lists the inputs in a campaign's subfolders in the order of their finding.
func savedInputs(folder string, startup float64, subfolders ...string) ([]input, error) {
	if _, err := os.Stat(folder); err != nil {
		return nil, err
	}
	var inputs []input
	for _, sub := range subfolders {
		entries, err := os.ReadDir(filepath.Join(folder, sub))
		if err != nil && !errors.Is(err, fs.ErrNotExist) {
			return nil, err
		}
		for _, entry := range entries {
			path := filepath.Join(folder, sub, entry.Name())
			if seconds, ok := foundAt(entry.Name()); ok {
				inputs = append(inputs, input{path, startup + seconds})
			} else if strings.HasPrefix(entry.Name(), "id:") {
				return nil, fmt.Errorf("%s has no time in its name", path)
			}
		}
	}
	slices.SortStableFunc(inputs, func(a, b input) int { return cmp.Compare(a.time, b.time) })
	return inputs, nil
}

// upTo returns the sorted inputs that were found within the given seconds.
func upTo(inputs []input, seconds float64) []input {
	if i := slices.IndexFunc(inputs, func(in input) bool { return in.time > seconds }); i >= 0 {
		return inputs[:i]
	}
	return inputs
}
