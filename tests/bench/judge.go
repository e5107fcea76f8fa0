package main

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"fgo/internal/crashlog"
)

// A judge replays inputs through a gcc --coverage build or, for crashes, a sanitizer build.
type judge struct {
	program string
	args    []string
	crashes bool
	flush   string        // flush.c as a library
	timeout time.Duration // of one run
	scratch string
	client  func(ctx context.Context, input []byte) error // if set, gives a server its input
}

// A place is a line, or with line 0 the function called name.
type place struct {
	name string
	line int
}

func (p place) String() string { return p.name + ":" + strconv.Itoa(p.line) }

// parsePlace reads file:line or a function's name.
func parsePlace(spec string) place {
	if i := strings.LastIndexByte(spec, ':'); i > 0 {
		if line, err := strconv.Atoi(spec[i+1:]); err == nil && line > 0 {
			return place{filepath.Clean(spec[:i]), line}
		}
	}
	return place{name: spec}
}

// names reports whether the target p, whose path may lack leading folders, means q.
func (p place) names(q place) bool {
	return p.line == q.line && (p.name == q.name || p.line > 0 && strings.HasSuffix(q.name, "/"+p.name))
}

// coverage has every place with code, and whether it ran.
type coverage map[place]bool

func (c coverage) find(target string) (known, ran bool) {
	want := parsePlace(target)
	for p, hit := range c {
		if want.names(p) {
			known, ran = true, ran || hit
		}
	}
	return known, ran
}

// replay runs one input, and returns the exit status: -1 after a signal or a time-out.
func (j *judge) replay(ctx context.Context, path string, env []string, stderr io.Writer) (int, error) {
	file, err := os.Open(path)
	if err != nil {
		return 0, err
	}
	defer func() { _ = file.Close() }()
	// The names of AFL's files have commas, at which tiffcp ends a name.
	plain, err := os.CreateTemp("", "input")
	if err != nil {
		return 0, err
	}
	defer func() { _ = os.Remove(plain.Name()) }()
	data, err := os.ReadFile(path)
	if err == nil {
		_, err = plain.Write(data)
	}
	if err = errors.Join(err, plain.Close()); err != nil {
		return 0, err
	}
	args := []string{j.program}
	for _, arg := range j.args {
		args = append(args, strings.ReplaceAll(arg, "@@", plain.Name()))
	}
	limited, cancel := context.WithTimeout(ctx, j.timeout)
	defer cancel()
	cmd := command(limited, j.scratch, env, args...)
	cmd.Stderr = stderr
	if slices.Equal(args[1:], j.args) {
		cmd.Stdin = file
	}
	if err := cmd.Start(); err != nil {
		return 0, err
	}
	if j.client != nil {
		err := j.client(limited, data)
		cancel()
		_ = cmd.Wait()
		return -1, err
	}
	_ = cmd.Wait()
	if limited.Err() != nil {
		return -1, ctx.Err() // a program may catch the signal that ends it
	}
	return cmd.ProcessState.ExitCode(), nil
}

// cover runs a batch of inputs and returns what they cover together.
func (j *judge) cover(ctx context.Context, inputs []input) (coverage, error) {
	if len(inputs) == 0 {
		return coverage{}, nil
	}
	prefix, err := os.MkdirTemp(j.scratch, "counts")
	if err != nil {
		return nil, err
	}
	defer func() { _ = os.RemoveAll(prefix) }()
	env := []string{"GCOV_PREFIX=" + prefix, "GCOV_PREFIX_STRIP=0", "LD_PRELOAD=" + j.flush}
	for _, in := range inputs {
		if _, err := j.replay(ctx, in.path, env, nil); err != nil {
			return nil, err
		}
	}
	var counts []string
	err = filepath.WalkDir(prefix, func(path string, _ fs.DirEntry, err error) error {
		stem, ok := strings.CutSuffix(path, ".gcda")
		if err != nil || !ok {
			return err
		}
		// gcov wants the compiler's notes beside the counts.
		counts = append(counts, path)
		return os.Symlink(strings.TrimPrefix(stem, prefix)+".gcno", stem+".gcno")
	})
	if err != nil || len(counts) == 0 {
		return coverage{}, err
	}
	var output bytes.Buffer
	cmd := command(ctx, prefix, nil, append([]string{"gcov", "--json-format", "--stdout"}, counts...)...)
	cmd.Stdout = &output
	if err := execute(cmd); err != nil {
		return nil, err
	}
	return parseGcov(&output)
}

// parseGcov reads gcov's JSON documents, one for each object file.
func parseGcov(r io.Reader) (coverage, error) {
	c := coverage{}
	for decoder := json.NewDecoder(r); ; {
		var object struct {
			Dir   string `json:"current_working_directory"`
			Files []struct {
				File  string `json:"file"`
				Lines []struct {
					Number int     `json:"line_number"`
					Count  float64 `json:"count"`
				} `json:"lines"`
				Functions []struct {
					Name  string  `json:"demangled_name"`
					Count float64 `json:"execution_count"`
				} `json:"functions"`
			} `json:"files"`
		}
		if err := decoder.Decode(&object); errors.Is(err, io.EOF) {
			return c, nil
		} else if err != nil {
			return nil, fmt.Errorf("reading gcov's output: %w", err)
		}
		for _, file := range object.Files {
			path := filepath.Clean(file.File)
			if !filepath.IsAbs(path) {
				path = filepath.Join(object.Dir, path)
			}
			for _, line := range file.Lines {
				p := place{path, line.Number}
				c[p] = c[p] || line.Count > 0
			}
			for _, function := range file.Functions {
				p := functionPlace(function.Name)
				c[p] = c[p] || function.Count > 0
			}
		}
	}
}

func functionPlace(signature string) place { return place{name: crashlog.BareName(signature)} }

// first returns, for each target that some input meets, the time of the earliest such input.
func (j *judge) first(ctx context.Context, inputs []input, targets []string) (map[string]float64, error) {
	times := map[string]float64{}
	if j.crashes {
		return times, j.firstCrashes(ctx, inputs, targets, times)
	}
	hit, _, err := j.split(ctx, inputs, targets)
	if err != nil {
		return nil, err
	}
	return times, j.bisect(ctx, inputs, hit, times)
}

func (j *judge) split(ctx context.Context, inputs []input, targets []string) (hit, missed []string, err error) {
	c, err := j.cover(ctx, inputs)
	for _, target := range targets {
		if _, ran := c.find(target); ran {
			hit = append(hit, target)
		} else {
			missed = append(missed, target)
		}
	}
	return hit, missed, err
}

// bisect finds the first input of each target, given that the inputs together run them all.
func (j *judge) bisect(ctx context.Context, inputs []input, targets []string, times map[string]float64) error {
	if len(inputs) == 1 || len(targets) == 0 {
		for _, target := range targets {
			times[target] = inputs[0].time
		}
		return nil
	}
	half := len(inputs) / 2
	early, late, err := j.split(ctx, inputs[:half], targets)
	if err != nil {
		return err
	}
	return errors.Join(j.bisect(ctx, inputs[:half], early, times), j.bisect(ctx, inputs[half:], late, times))
}

// tail keeps the end of a program's output, where a sanitizer's report is.
type tail []byte

func (t *tail) Write(p []byte) (int, error) {
	const kept = 1 << 20
	if *t = append(*t, p...); len(*t) > 2*kept {
		*t = slices.Clone((*t)[len(*t)-kept:])
	}
	return len(p), nil
}

// firstCrashes times the first input whose faulting stack passes through each target.
func (j *judge) firstCrashes(ctx context.Context, inputs []input, targets []string, times map[string]float64) error {
	env := []string{
		"ASAN_OPTIONS=symbolize=1:detect_leaks=0:handle_abort=1:handle_sigill=1:allocator_may_return_null=1",
		"UBSAN_OPTIONS=symbolize=1:print_stacktrace=1",
	}
	for i := 0; i < len(inputs) && len(times) < len(targets); i++ {
		var output tail
		if _, err := j.replay(ctx, inputs[i].path, env, &output); err != nil {
			return err
		}
		for _, report := range crashlog.Parse(string(output)) {
			for _, target := range targets {
				want := parsePlace(target)
				through := func(f crashlog.Frame) bool {
					return want.names(place{filepath.Clean(f.File), f.Line}) || want == functionPlace(f.Function)
				}
				if _, done := times[target]; !done && len(report.Stacks) > 0 && slices.ContainsFunc(report.Stacks[0].Frames, through) {
					times[target] = inputs[i].time
				}
			}
		}
	}
	return nil
}

// newJudge builds what judging s needs. The caller sets scratch.
func (b *bench) newJudge(s subject, crashes bool) (j judge, err error) {
	// Both limits are far above a fuzzer's own; a sanitizer also has to symbolize.
	j = judge{args: s.args, crashes: crashes, timeout: time.Second}
	if crashes {
		j.program, j.timeout = s.builds["sanitizer"], 20*time.Second
		if j.program == "" {
			return j, errors.New("--until crash needs your own program and its --sanitizer build")
		}
		return j, b.need("llvm-symbolizer")
	}
	if j.program, err = b.program(s, "coverage"); err != nil {
		return j, err
	}
	j.flush = filepath.Join(b.work, "build", "flush.so")
	return j, errors.Join(b.need("gcov"), b.compile(variant{cc: "gcc", flags: "-O2 -shared -fPIC"}, "flush", j.flush))
}
