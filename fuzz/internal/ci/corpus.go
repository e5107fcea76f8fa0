package ci

import (
	"context"
	"os"
	"path/filepath"
	"slices"

	"fgo/fuzz/internal/launch"
	"fgo/fuzz/internal/libfuzzer"
	"fgo/fuzz/internal/merge"
	"fgo/fuzz/internal/outdir"
)

// Prune leaves in a corpus folder a few small inputs that cover what it and a campaign's queue
// do, and returns their number. It removes only files that are named by their SHA-1, and
// never one that crashes or hangs, which the next gate must see too.
func Prune(ctx context.Context, config merge.Config, folder, campaign string) (int, error) {
	old, err := outdir.ListSeeds([]string{folder})
	if err != nil {
		return 0, err
	}
	candidates, err := outdir.ListSeeds([]string{campaign})
	if err != nil {
		return 0, err
	}
	var base, own []outdir.Seed
	for _, seed := range old {
		if data, err := seed.Whole(launch.MaxInput); err == nil && seed.Path == filepath.Join(folder, libfuzzer.Name(data)) {
			own = append(own, seed)
		} else {
			base = append(base, seed)
		}
	}
	// Of two inputs of one size the earlier is picked, so the folder changes only for a gain.
	result, err := merge.Select(ctx, config, base, slices.Concat(own, candidates))
	if err != nil || result.Distinct == 0 {
		return len(old), err
	}
	keep := map[string]bool{}
	for _, seed := range result.Picked {
		path := filepath.Join(folder, libfuzzer.Name(seed.Data))
		if keep[path] = true; path == seed.Path {
			continue
		}
		if err := libfuzzer.Save(folder, seed.Data); err != nil {
			return 0, err
		}
	}
	for _, l := range result.LeftOut {
		if filepath.Dir(l.Path) == filepath.Clean(folder) && l.Reason != merge.Rejected {
			keep[l.Path] = true
		}
	}
	for _, seed := range own {
		if keep[seed.Path] {
			continue
		}
		if err := os.Remove(seed.Path); err != nil {
			return 0, err
		}
	}
	now, err := outdir.ListSeeds([]string{folder})
	return len(now), err
}
