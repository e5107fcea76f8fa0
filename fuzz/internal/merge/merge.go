// Package merge prunes a corpus: of many inputs it picks a few, small ones first, that
// between them run every edge as often, by AFL's buckets, as any of the inputs does.
package merge

import (
	"cmp"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"os"
	"runtime"
	"slices"
	"time"

	"fgo/analysis"
	"fgo/fuzz/internal/corpus"
	"fgo/fuzz/internal/executor"
	"fgo/fuzz/internal/launch"
	"fgo/fuzz/internal/outdir"
	"fgo/fuzz/internal/parts"
)

// Config says how to run the inputs.
type Config struct {
	Launch   launch.Spec
	Timeout  time.Duration
	Fork     bool // never restore
	MaxInput int  // if not 0, only so many bytes of an input are run
}

// Reason says why an input is left out, whatever it covers.
type Reason string

// The reasons.
const (
	Crashes    Reason = "crashes"
	Hangs      Reason = "times out"
	Rejected   Reason = "is rejected by the harness"
	Wrecks     Reason = "wrecks the fork server or its counters"
	Unreadable Reason = "cannot be read"
)

// LeftOut is such an input.
type LeftOut struct {
	outdir.Seed
	Reason Reason
	Detail string // the signal, or the error
}

// Result is what a selection has found.
type Result struct {
	Picked   []outdir.Seed // of the candidates, smallest first, with their Data
	LeftOut  []LeftOut
	Distinct int  // inputs that ran to their end
	Edges    int  // that those ran
	OnePath  bool // they all ran the same edges equally often
	HasParts bool // some input holds options or messages, and ran as a plain file
}

// Select picks the candidates that cover what the base, which stays in any case, does not.
func Select(ctx context.Context, config Config, base, candidates []outdir.Seed) (*Result, error) {
	scratch, err := os.MkdirTemp("", "fgo-merge-")
	if err != nil {
		return nil, err
	}
	defer os.RemoveAll(scratch) //nolint:errcheck // what is left is in the temporary folder
	candidates = slices.SortedStableFunc(slices.Values(candidates), func(a, b outdir.Seed) int { return cmp.Compare(a.Size, b.Size) })
	var libraries []string
	for {
		s := &selection{ctx: ctx, config: config, contents: map[[sha256.Size]byte]bool{}}
		var opened []string
		done := make(chan struct{})
		go func() {
			defer close(done)
			runtime.LockOSThread() // never unlocked, so the bound thread ends with the goroutine
			opened, err = s.run(scratch, libraries, base, candidates)
		}()
		if <-done; err != nil || len(opened) == 0 {
			return &s.Result, err
		}
		if slices.Contains(libraries, opened[0]) {
			return nil, fmt.Errorf("cannot count the coverage of %s, which the program opens; was it rebuilt meanwhile?", opened[0])
		}
		libraries = append(libraries, opened...)
	}
}

type selection struct {
	Result
	ctx      context.Context
	config   Config
	executor *executor.Executor
	options  executor.Options
	seen     *corpus.Seen
	contents map[[sha256.Size]byte]bool
	traces   []corpus.Trace // of Picked
	users    map[feature]int
	path     uint64 // of the first input
}

// A feature is an edge that runs a number of times in a bucket.
type feature struct {
	block  analysis.BlockID
	bucket byte
}

// run makes the selection, or returns the instrumented libraries that it must be made again with.
func (s *selection) run(scratch string, libraries []string, base, candidates []outdir.Seed) (opened []string, err error) {
	program, err := analysis.Load(s.config.Launch.Path, libraries...)
	if err != nil {
		return nil, err
	}
	spec, all, largest := s.config.Launch, slices.Concat(base, candidates), int64(1)
	spec.Path, spec.LibraryPath = program.Path, program.LibraryPath
	for _, seed := range all {
		largest = max(largest, min(seed.Size, launch.MaxInput))
	}
	s.config.MaxInput = cmp.Or(s.config.MaxInput, int(largest))
	cpu := executor.ClaimCPU()
	defer cpu.Release()
	cpu.Bind()
	s.executor, err = executor.Start(executor.Config{Launch: spec.Pin(program), Program: program, Dir: scratch, MaxInput: s.config.MaxInput,
		CPU: cpu, Cancel: s.ctx.Done()})
	if err != nil {
		return nil, err
	}
	defer s.executor.Close()
	s.seen, s.users, s.OnePath = corpus.NewSeen(executor.Slots(program)), map[feature]int{}, true
	if err := s.chooseMode(all); err != nil {
		return nil, err
	}
	for i, seed := range all {
		if err := s.offer(seed, i >= len(base)); err != nil {
			return nil, err
		}
		if opened := s.executor.UnknownLibraries(); len(opened) > 0 {
			return opened, nil
		}
	}
	s.dropRedundant()
	s.Edges = s.seen.Edges()
	return nil, nil
}

// chooseMode restores, unless that is slower or gives a sample another path than a fork does.
// A persistent loop would credit an input with what depends on the inputs before it.
func (s *selection) chooseMode(seeds []outdir.Seed) error {
	const samples, enough = 16, 200 // with fewer inputs, the trial takes longer than it saves
	s.options = executor.Options{Timeout: s.config.Timeout}
	if s.config.Fork || len(seeds) < enough {
		return nil
	}
	var paths [2][]uint64
	var times [2]time.Duration
	for m, mode := range []executor.Mode{executor.Fork, executor.Restore} {
		for i := range samples {
			data, _ := seeds[i*len(seeds)/samples].Whole(launch.MaxInput) // offer reports the error
			r, err := s.executor.Run(s.fitted(data), executor.Options{Timeout: min(s.config.Timeout, time.Second/4), Mode: mode})
			if err != nil {
				return err
			}
			if r.Status == executor.Exited {
				paths[m] = append(paths[m], corpus.Hash(s.executor.Counters()))
			}
			if r.Status == executor.Exited && i > 0 { // the first takes the snapshot
				times[m] += r.Time
			}
		}
	}
	if slices.Equal(paths[0], paths[1]) && times[1] < 2*times[0] {
		s.options.Mode = executor.Restore
	}
	return nil
}

func (s *selection) fitted(data []byte) []byte { return data[:min(len(data), s.config.MaxInput)] }

func (s *selection) offer(seed outdir.Seed, isCandidate bool) (err error) {
	leaveOut := func(reason Reason, detail string) error {
		s.LeftOut = append(s.LeftOut, LeftOut{seed, reason, detail})
		return nil
	}
	if seed.Data, err = seed.Whole(launch.MaxInput); err != nil {
		return leaveOut(Unreadable, err.Error())
	}
	seed.Data = s.fitted(seed.Data)
	s.HasParts = s.HasParts || parts.Several(seed.Data)
	hash := sha256.Sum256(seed.Data)
	if s.contents[hash] {
		return nil
	}
	s.contents[hash] = true
	r, err := s.executor.Run(seed.Data, s.options)
	if err == nil && s.options.Mode != executor.Fork && (r.Status == executor.Crashed || r.Status == executor.Lost) {
		r, err = s.executor.Run(seed.Data, executor.Options{Timeout: s.config.Timeout})
	}
	switch err = errors.Join(err, s.ctx.Err()); {
	case err != nil:
		return err
	case r.Status == executor.Crashed:
		return leaveOut(Crashes, r.Signal.String())
	case r.Status == executor.TimedOut:
		return leaveOut(Hangs, fmt.Sprint("after ", s.config.Timeout))
	case r.Status != executor.Exited:
		return leaveOut(Wrecks, "")
	case r.Rejected:
		return leaveOut(Rejected, "")
	}
	counters := s.executor.Counters()
	if s.Distinct++; s.Distinct == 1 {
		s.path = corpus.Hash(counters)
	}
	s.OnePath = s.OnePath && corpus.Hash(counters) == s.path
	if s.seen.Add(counters) == corpus.NoNews {
		return nil
	}
	trace := corpus.TraceOf(counters)
	if s.use(trace, 1); isCandidate {
		s.Picked, s.traces = append(s.Picked, seed), append(s.traces, trace)
	}
	return nil
}

// use changes the count of the inputs that have each of a trace's features, and returns the least.
func (s *selection) use(trace corpus.Trace, change int) (least int) {
	least = len(s.contents)
	for block, hits := range trace.All() {
		f := feature{block, corpus.Bucket(byte(hits))}
		s.users[f] += change
		least = min(least, s.users[f])
	}
	return least
}

// dropRedundant drops, from the largest down, the inputs that those picked after them have made needless.
func (s *selection) dropRedundant() {
	for i, trace := range slices.Backward(s.traces) {
		if s.use(trace, -1) > 0 {
			s.Picked = slices.Delete(s.Picked, i, i+1)
		} else {
			s.use(trace, 1)
		}
	}
}
