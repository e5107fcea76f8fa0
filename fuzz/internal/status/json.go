package status

import (
	"encoding/json"
	"fmt"
	"math"
	"os"
	"path/filepath"
	"time"
)

// maxFileSize is far above the size of a result with 100,000 targets.
const maxFileSize = 256 << 20

// Clone returns a copy of r that shares no list with it, and in which every
// value can be encoded: lists are not nil and numbers are finite. What pointers
// point to is shared, so it must be replaced rather than changed.
func (r Result) Clone() Result {
	r.Format = Format
	r.UpdatedAt = r.UpdatedAt.UTC().Truncate(time.Millisecond)
	r.ElapsedS, r.ExecsPerS = finiteOrZero(r.ElapsedS), finiteOrZero(r.ExecsPerS)
	dropNonFinite(&r.Stability, &r.ClosestDistance, &r.LastFindS)
	r.Args, r.Warnings, r.Untested, r.HangSites = list(r.Args), list(r.Warnings), list(r.Untested), list(r.HangSites)
	r.Targets, r.Crashes, r.History = list(r.Targets), list(r.Crashes), list(r.History)
	for i := range r.Targets {
		t := &r.Targets[i]
		if t.Status == "" {
			t.Status = TargetNotReached
		}
		dropNonFinite(&t.ClosestDistance, &t.ReachedS, &t.CrashedS)
	}
	for i := range r.Crashes {
		c := &r.Crashes[i]
		c.Frames, c.GoalsReached, c.GoalsCrashed = list(c.Frames), list(c.GoalsReached), list(c.GoalsCrashed)
	}
	for i := range r.History {
		s := &r.History[i]
		s.ExecsPerS = finiteOrZero(s.ExecsPerS)
		dropNonFinite(&s.ClosestDistance)
	}
	if r.Cut != nil {
		c := *r.Cut
		c.Share = finiteOrZero(c.Share)
		dropNonFinite(&c.R, &c.U, &c.T1S, &c.T2S, &c.PredictedSpeedup, &c.MeasuredSpeedup)
		r.Cut = &c
	}
	return r
}

// MarshalJSON encodes r.Clone(), so empty lists are [] and never null.
func (r Result) MarshalJSON() ([]byte, error) {
	type plain Result
	return json.Marshal(plain(r.Clone()))
}

// MarshalJSON encodes an empty queue as [], and numbers that are not finite as null.
func (q Queue) MarshalJSON() ([]byte, error) {
	entries := list([]QueueEntry(q))
	for i := range entries {
		e := &entries[i]
		dropNonFinite(&e.Distance, &e.PE, &e.PT, &e.EnergyFactor)
	}
	return json.Marshal(entries)
}

// Load reads the result.json in dir. If there is none, the error is fs.ErrNotExist.
func Load(dir string) (*Result, error) {
	var r Result
	path := filepath.Join(dir, ResultFile)
	if err := ReadVersioned(path, Format, &r); err != nil {
		return nil, err
	}
	if r.State == "" {
		return nil, fmt.Errorf("%s has no state, so fgo did not write it", path)
	}
	r = r.Clone()
	return &r, nil
}

// ReadVersioned decodes the JSON object in a file into value, after checking
// that its "format" is the given one.
func ReadVersioned(path string, format int, value any) error {
	data, err := readBounded(path)
	if err != nil {
		return err
	}
	var head struct{ Format *int }
	if err := json.Unmarshal(data, &head); err != nil {
		return fmt.Errorf("%s is damaged: %w", path, err)
	}
	if head.Format == nil {
		return fmt.Errorf("%s has no format number, so fgo did not write it", path)
	}
	if *head.Format != format {
		return fmt.Errorf("%s has format %d, but this fgo reads format %d; use the fgo that wrote it", path, *head.Format, format)
	}
	if err := json.Unmarshal(data, value); err != nil {
		return fmt.Errorf("%s is damaged: %w", path, err)
	}
	return nil
}

func readBounded(path string) ([]byte, error) {
	info, err := os.Stat(path)
	switch {
	case err != nil:
		return nil, err
	case !info.Mode().IsRegular():
		return nil, fmt.Errorf("%s is not a regular file", path)
	case info.Size() > maxFileSize:
		return nil, fmt.Errorf("%s is larger than the limit of %d MiB", path, maxFileSize>>20)
	}
	return os.ReadFile(path)
}

// list copies s, and turns nil into an empty list.
func list[S ~[]E, E any](s S) S { return append(S{}, s...) }

func finite(x float64) bool { return !math.IsNaN(x) && !math.IsInf(x, 0) }

func finiteOrZero(x float64) float64 {
	if finite(x) {
		return x
	}
	return 0
}

func dropNonFinite(numbers ...**float64) {
	for _, p := range numbers {
		if *p != nil && !finite(**p) {
			*p = nil
		}
	}
}
