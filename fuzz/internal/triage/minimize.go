package triage

import (
	"bytes"
	"context"
	"crypto/sha256"
	"math/bits"
	"slices"
	"time"

	"fgo/fuzz/internal/parts"
)

// filler replaces the bytes that do not matter. It is printable, and as a
// digit it is at home in most text formats.
const filler = '0'

// Minimize returns the smallest and plainest input that it finds for which
// keep still holds. keep must hold for input, and must not retain its argument.
// It is called at most budget times, and not after ctx ends. complete is false
// if either of these cut the search short.
func Minimize(ctx context.Context, input []byte, budget int, keep func([]byte) bool) (result []byte, complete bool) {
	if file, options := parts.Split(input); len(options) > 0 {
		if list := parts.Options(options); bytes.Equal(parts.Text(nil, list), options) || keep(parts.Join(nil, file, parts.Text(nil, list))) {
			return minimizeWithOptions(ctx, file, list, budget-1, keep)
		}
	}
	return minimizeBytes(ctx, input, budget, keep)
}

func minimizeBytes(ctx context.Context, input []byte, budget int, keep func([]byte) bool) (result []byte, complete bool) {
	m := minimizer{ctx: ctx, best: slices.Clone(input), budget: budget, keep: keep, refused: map[[sha256.Size]byte]bool{}}
	if len(input) > 0 {
		m.try([]byte{})
	}
	for {
		before := m.best
		m.deleteBlocks()
		m.fillBlocks()
		if m.stopped || bytes.Equal(before, m.best) {
			return m.best, !m.stopped
		}
	}
}

type minimizer struct {
	ctx     context.Context
	best    []byte
	budget  int
	keep    func([]byte) bool
	refused map[[sha256.Size]byte]bool
	stopped bool
}

// try makes candidate the best input if it keeps the property.
func (m *minimizer) try(candidate []byte) bool {
	sum := sha256.Sum256(candidate)
	if m.refused[sum] {
		return false
	}
	if m.budget <= 0 || m.ctx.Err() != nil {
		m.stopped = true
		return false
	}
	m.budget--
	if !m.keep(candidate) {
		m.refused[sum] = true
		return false
	}
	m.best = candidate
	return true
}

// largestBlock is the largest power of two that is at most the input's length.
func (m *minimizer) largestBlock() int { return 1 << bits.Len(uint(len(m.best))) >> 1 }

// deleteBlocks works from the end, where a deletion moves nothing that an
// offset in the input points to.
func (m *minimizer) deleteBlocks() {
	for size := m.largestBlock(); size > 0; size /= 2 {
		for end := len(m.best); end > 0 && !m.stopped; end -= size {
			m.try(slices.Concat(m.best[:max(0, end-size)], m.best[end:]))
		}
	}
}

func (m *minimizer) fillBlocks() {
	for size := m.largestBlock(); size > 0; size /= 2 {
		fill := bytes.Repeat([]byte{filler}, size)
		for start := 0; start < len(m.best) && !m.stopped; start += size {
			if block := m.best[start:min(start+size, len(m.best))]; !bytes.HasPrefix(fill, block) {
				candidate := slices.Clone(m.best)
				copy(candidate[start:], fill)
				m.try(candidate)
			}
		}
	}
}

// Shrink minimises an input that causes a crash, keeping the same bug and the
// goals that it hits. Each of at most budget candidates takes a fresh process,
// unless likely, which may be nil, turns it down first.
func (r *Runner) Shrink(ctx context.Context, input []byte, crash *Crash, budget int, likely func([]byte) bool) (result []byte, complete bool, err error) {
	goals := crash.Goals(r.config.Targets)
	search, stop := context.WithCancel(ctx)
	defer stop()
	same := func(candidate []byte) bool {
		var outcome Outcome
		if outcome, err = r.Run(ctx, candidate); err != nil {
			stop()
		}
		return crash.Equal(outcome.Crash) && slices.Equal(goals, outcome.Crash.Goals(r.config.Targets))
	}
	// As a rule the quick test alone ends at the same bug, which one run then proves.
	if likely != nil {
		half, cancel := halfOf(search)
		result, complete = Minimize(half, input, budget, likely)
		cancel()
		if same(result) {
			if complete {
				return result, true, nil
			}
			input = result
		}
	}
	result, complete = Minimize(search, input, budget, func(candidate []byte) bool {
		return (likely == nil || likely(candidate)) && same(candidate)
	})
	if ctx.Err() != nil {
		return result, false, nil // what was found until then is good
	}
	return result, complete && err == nil, err
}

// halfOf returns a context that ends halfway to the deadline of ctx, if that has one.
func halfOf(ctx context.Context) (context.Context, context.CancelFunc) {
	if deadline, ok := ctx.Deadline(); ok {
		return context.WithTimeout(ctx, time.Until(deadline)/2)
	}
	return context.WithCancel(ctx)
}
