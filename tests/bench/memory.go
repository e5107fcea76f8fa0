package main

import (
	"context"
	"encoding/binary"
	"flag"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"time"
)

const (
	manySeeds    = 10000
	manySeedSize = 1024 // bytes; about the size of readelf's seed
)

// writeManySeeds writes inputs that each take another path through many_paths.c.
func writeManySeeds(dir string) error {
	random := rand.NewChaCha8([32]byte{})
	data := make([]byte, manySeedSize)
	for i := range uint16(manySeeds) {
		_, _ = random.Read(data) // it cannot fail
		binary.LittleEndian.PutUint16(data, i)
		if err := os.WriteFile(filepath.Join(dir, strconv.Itoa(int(i))), data, 0o644); err != nil {
			return err
		}
	}
	return nil
}

func memoryPart(b *bench, _ *flag.FlagSet) func() error {
	return func() error {
		s, a := subjects["many_paths"], arm{name: "fgo", variant: "fgo"}
		var trials []trial
		for n := 1; n <= b.trials; n++ {
			if k := b.armKey(s, a, n); b.due(k) {
				c, err := b.prepare(s, a, n)
				if err != nil {
					return err
				}
				trials = append(trials, trial{k, c.watchMemory})
			}
		}
		if err := b.runTrials(trials, b.cores, 1); err != nil {
			return err
		}
		t := table{{"trial", "queue at the end", "first quarter", "second", "third", "last", "peak"}}
		for _, r := range b.recorded(b.armKey(s, a, 0)) {
			row := []string{strconv.Itoa(r.Trial), strconv.Itoa(r.Queue)}
			for quarter, n := 0, len(r.ResidentMB); quarter < 4; quarter++ {
				row = append(row, fmt.Sprintf("%.0f", median(r.ResidentMB[n*quarter/4:(n*(quarter+1)+3)/4])))
			}
			t.add(append(row, fmt.Sprintf("%.0f", r.PeakMB))...)
		}
		return b.print(fmt.Sprintf("The driver's resident MB over %d s from %d seeds (medians)", b.seconds, manySeeds), t)
	}
}

// watchMemory runs the campaign and samples the driver's resident size once a second.
func (c campaign) watchMemory(ctx context.Context, dir string) (record, error) {
	var r record
	c.started = func(pid int) {
		// The process is not reaped before this returns, and a finished one has no VmRSS.
		for {
			time.Sleep(time.Second)
			status, _ := os.ReadFile(fmt.Sprintf("/proc/%d/status", pid))
			resident, alive := numberAfter(string(status), "VmRSS")
			if !alive {
				return
			}
			peak, _ := numberAfter(string(status), "VmHWM")
			r.ResidentMB = append(r.ResidentMB, resident/1024)
			r.PeakMB = max(peak/1024, slices.Max(r.ResidentMB))
		}
	}
	o, err := c.run(ctx, dir)
	if r.Queue = o.Queue; err == nil && r.Queue < manySeeds {
		note("the queue has only %d entries; raise --seconds", r.Queue)
	}
	return r, err
}
