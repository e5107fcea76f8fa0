package findings

import (
	"slices"

	"fgo/fuzz/internal/status"
	"fgo/fuzz/internal/triage"
)

// Hang is the inputs that outlast the time-out in one loop.
type Hang struct {
	status.Hang
	Replayed *triage.Crash // nil if it is from an earlier invocation
	Command  Command
}

// AddHang saves a confirmed hang if it took an edge that no saved one did, or is the first
// at its place. found says where it was stopped, and is nil if that was not looked into.
func (f *Findings) AddHang(counters []byte, found *Hang, e Evidence) {
	novel := f.Hung.Add(counters)
	f.mu.Lock()
	defer f.mu.Unlock()
	if found != nil {
		at := slices.IndexFunc(f.hangs, func(h *Hang) bool {
			return found.Replayed.Equal(h.Replayed) || e.Path != "" && e.Path == h.Input
		})
		if at >= 0 && f.hangs[at].Replayed != nil && (f.hangs[at].New || !found.New) {
			found = nil
		} else if at >= 0 {
			f.hangs = slices.Delete(f.hangs, at, at+1)
		}
	}
	if e.Path == "" && (novel || found != nil) {
		e.Path = f.config.Store.AddHang(slices.Clone(e.Input), e.Name).Path
	}
	if found != nil {
		found.FirstS, found.Input = e.At.Seconds(), e.Path
		found.Reproduce, found.Varied = f.reproduce(found.Command, e.Path, slices.Clone(e.Input))
		f.hangs = append(f.hangs, found)
		f.checkEnd()
	}
}

// Hangs returns the places at which inputs hang.
func (f *Findings) Hangs() (hangs []status.Hang) {
	f.mu.Lock()
	defer f.mu.Unlock()
	for _, h := range f.hangs {
		hangs = append(hangs, h.Hang)
	}
	return hangs
}
