package main

import (
	"bytes"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"syscall"
	"time"

	"fgo/internal/textfile"

	"golang.org/x/sync/errgroup"
	"golang.org/x/sys/unix"
)

// A trial measures one key. It gets an empty folder, which is removed unless its record names it.
type trial struct {
	key key
	run func(ctx context.Context, dir string) (record, error)
}

func (b *bench) key(subject, arm string, trial int) key {
	return key{Part: b.part, Subject: subject, Arm: arm, Seconds: b.seconds, Trial: trial}
}

// due reports whether k is still to be measured.
func (b *bench) due(k key) bool {
	_, done := b.results.get(k)
	return !b.reportOnly && (!done || slices.Contains(b.redo, k.Arm) || slices.Contains(b.redo, "all"))
}

// alternate reverses the arms in every second trial, so that none always runs first.
func alternate[T any](arms []T, trial int) []T {
	arms = slices.Clone(arms)
	if trial%2 == 0 {
		slices.Reverse(arms)
	}
	return arms
}

// runTrials runs the trials in order, atOnce at a time, each bound to width cores of its own.
func (b *bench) runTrials(trials []trial, atOnce, width int) error {
	if len(trials) == 0 {
		return nil
	}
	var allowed unix.CPUSet
	if err := unix.SchedGetaffinity(0, &allowed); err != nil {
		return err
	}
	if allowed.Count() < atOnce*width {
		return fmt.Errorf("this needs %d cores, and there are %d; lower --cores or leave out the workers row", atOnce*width, allowed.Count())
	}
	queue := make(chan int, len(trials))
	for i := range trials {
		queue <- i
	}
	close(queue)
	group, ctx := errgroup.WithContext(b.ctx)
	cpu := 0
	for range atOnce {
		var own unix.CPUSet
		for ; own.Count() < width; cpu++ {
			if allowed.IsSet(cpu) {
				own.Set(cpu)
			}
		}
		group.Go(func() error {
			// Children inherit this thread's cores, as under taskset. The thread ends with the goroutine.
			runtime.LockOSThread()
			if err := unix.SchedSetaffinity(0, &own); err != nil {
				return err
			}
			for i := range queue {
				k := trials[i].key
				note("%d/%d: %s %s %s, trial %d", i+1, len(trials), k.Subject, k.Arm, k.Target, k.Trial)
				if err := b.runTrial(ctx, trials[i]); err != nil {
					return err
				}
			}
			return nil
		})
	}
	return group.Wait()
}

func (b *bench) runTrial(ctx context.Context, t trial) error {
	sum := sha256.Sum256(fmt.Append(nil, t.key))
	dir := filepath.Join(b.work, "runs", b.name, fmt.Sprintf("%s-%d-%x", b.part, t.key.Trial, sum[:6]))
	if err := errors.Join(os.RemoveAll(dir), os.MkdirAll(dir, 0o755)); err != nil {
		return err
	}
	r, err := t.run(ctx, dir)
	if err = errors.Join(err, ctx.Err()); err != nil {
		return fmt.Errorf("%s, %s: %w", t.key.Subject, t.key.Arm, err)
	}
	r.key = t.key
	if err := b.results.add(r); err != nil || r.Folder != "" {
		return err
	}
	return os.RemoveAll(dir)
}

// command prepares a process that gets SIGTERM when ctx ends, and SIGKILL if it lingers.
func command(ctx context.Context, dir string, env []string, args ...string) *exec.Cmd {
	cmd := exec.CommandContext(ctx, args[0], args[1:]...)
	cmd.Dir = dir
	cmd.Env = append(cmd.Environ(), env...)
	cmd.Cancel = func() error { return cmd.Process.Signal(syscall.SIGTERM) }
	cmd.WaitDelay = 5 * time.Second
	return cmd
}

// execute runs cmd, and puts the end of its output in the error.
func execute(cmd *exec.Cmd) error {
	var output bytes.Buffer
	cmd.Stderr = &output
	if cmd.Stdout == nil {
		cmd.Stdout = &output
	}
	if err := cmd.Run(); err != nil {
		return fmt.Errorf("%s: %w%s", cmd, err, lastLines(output.Bytes()))
	}
	return nil
}

func lastLines(output []byte) (text string) {
	const shown = 20
	lines := bytes.Split(bytes.TrimSpace(output), []byte("\n"))
	for _, line := range lines[max(0, len(lines)-shown):] {
		text += "\n  " + textfile.Printable(string(line))
	}
	return text
}
