package fuzz

import (
	"os"
	"path/filepath"
	"time"

	"fgo/fuzz/internal/corpus"
	"fgo/fuzz/internal/executor"
)

// Shares of a worker's time in which the sanitized build sees inputs that are
// not kept. An overflow may depend on a value alone, so even a known path gets some.
const (
	newPathAtGoalShare = 0.3
	atGoalShare        = 0.2
	newPathShare       = 0.12
	anyRunShare        = 0.04
)

// checker runs chosen inputs in the sanitized build.
type checker struct {
	exec  *executor.Executor // nil if fgo-cc did not make that build
	paths []uint64           // hashes of the paths that it has seen; a collision evicts
	seen  *corpus.Seen       // edges of the runs that crashed in it
	time  share
}

func newChecker(b *build, config executor.Config) (k *checker, err error) {
	if b == nil {
		return nil, nil
	}
	k = &checker{paths: make([]uint64, 1<<16)}
	if b.program == nil {
		return k, nil
	}
	config.Launch, config.Program, config.Dir = b.launch, b.program, filepath.Join(config.Dir, "sanitized")
	if err := os.Mkdir(config.Dir, 0o700); err != nil {
		return nil, err
	}
	if k.exec, err = executor.Start(config); err != nil {
		return nil, err
	}
	k.seen = corpus.NewSeen(len(k.exec.Counters()))
	return k, nil
}

func (k *checker) close() {
	if k != nil && k.exec != nil {
		k.exec.Close()
	}
}

// wants reports whether the run that has just ended is worth the sanitizer's time.
func (k *checker) wants(w *worker, r executor.Result) bool {
	anyPath, newPath := anyRunShare, newPathShare
	if r.AtGoal {
		anyPath, newPath = atGoalShare, newPathAtGoalShare
	} else if w.campaign.aim.directed() && !w.campaign.config.FailOnCrash {
		return false
	}
	if !w.within(&k.time, newPath) {
		return false
	}
	path := corpus.Hash(w.exec.Counters())
	slot := &k.paths[path%uint64(len(k.paths))]
	known := *slot == path
	*slot = path
	return !known || w.within(&k.time, anyPath)
}

// checkSanitized runs an input in the sanitized build, and records a crash.
// w.counters holds its coverage in the plain one.
func (w *worker) checkSanitized(input []byte, atGoal bool) {
	const slowdown = 5 // of a sanitizer, at most
	k := w.checker
	defer k.time.since(time.Now())
	if k.exec == nil {
		w.replay(input, false, 0)
		return
	}
	r, err := k.exec.Run(input, executor.Options{Timeout: slowdown * w.hangAfter})
	if w.failed(err) || r.Status != executor.Crashed {
		return
	}
	novel := k.seen.Add(k.exec.Counters()) == corpus.NewEdge
	if novel || w.mayReplay(atGoal) {
		defer w.crashes.since(time.Now())
		w.replay(input, novel, r.Signal)
	}
}
