package fuzz

import (
	"errors"
	"path/filepath"
	"slices"
	"syscall"
	"time"

	"fgo/analysis"
	"fgo/fuzz/internal/explain"
	"fgo/fuzz/internal/outdir"
	"fgo/fuzz/internal/schedule"
	"fgo/fuzz/internal/screen"
	"fgo/fuzz/internal/status"
)

// The result is written every tick. The larger files are written less often,
// so that they cost under a hundredth of the time.
const (
	tick         = time.Second
	detailsEvery = 10 * time.Second
	detailsShare = 100
)

// tally holds the counts that only the reports need.
type tally struct {
	crashes, hangs, found, imported int
	lastFind, lastCrash, lastHang   time.Time
	unstable                        map[analysis.BlockID]bool
	hangAfter                       time.Duration
	stoppedByPeer                   bool
	startup                         []byte // the counters of what ran before the first run

	// Only the monitor uses these.
	history   status.History
	explainer *explain.Explainer
	lastRuns  uint64
	lastTick  time.Time
	speed     float64
}

func (t *tally) noteUnstable(b analysis.BlockID) {
	if t.unstable == nil {
		t.unstable = map[analysis.BlockID]bool{}
	}
	t.unstable[b] = true
}

// startMonitor reports on the campaign until the function that it returns is called.
func (c *campaign) startMonitor() (stop func()) {
	quit, done := make(chan struct{}), make(chan struct{})
	go func() {
		defer close(done)
		ticker := time.NewTicker(tick)
		defer ticker.Stop()
		for detailsDue := time.Now().Add(tick); ; {
			select {
			case <-quit:
				return
			case <-ticker.C:
			}
			r, loaded := c.snapshot()
			if !loaded {
				continue
			}
			r.State = status.Running // until the last word is written
			c.screen.Update(r)
			c.fail(c.publish(&r))
			if began := time.Now(); began.After(detailsDue) {
				c.fail(c.writeDetails(&r))
				detailsDue = time.Now().Add(max(detailsEvery, detailsShare*time.Since(began)))
			}
			if c.node != nil {
				c.node.PublishStatus(r)
			}
		}
	}()
	return func() {
		close(quit)
		<-done
	}
}

// finish writes the last result and the summary.
func (c *campaign) finish() (Outcome, error) {
	c.stop(status.Budget)
	r, loaded := c.snapshot()
	if loaded {
		c.fail(c.writeDetails(&r))
		if c.err != nil {
			r.State, r.Error = status.Failed, new(c.err.Error())
		}
		c.fail(c.publish(&r))
		c.screen.Update(r)
	}
	c.leaveCluster(r)
	c.screen.Close()
	if loaded && (c.err == nil || c.queue.Len() > 0 || len(r.Crashes) > 0) {
		err := screen.Summary(c.config.Summary, &r, filepath.Join(c.config.Output, c.config.Instance))
		if !errors.Is(err, syscall.EPIPE) { // its reader has seen enough
			c.fail(err)
		}
	}
	return Outcome{
		Interrupted: c.state == status.Interrupted,
		Missed:      c.state == status.Budget && c.config.Until != "",
		Failed:      c.config.FailOnCrash && slices.ContainsFunc(c.findings.bugs, (*bug).counts),
	}, c.err
}

// publish writes result.json and AFL's stats files.
func (c *campaign) publish(r *status.Result) error {
	c.mu.Lock()
	var progress schedule.Progress
	if c.steering != nil {
		progress = c.steering.Progress()
	} else {
		progress = c.strategy.Progress()
	}
	t := &c.tally
	stats := outdir.Stats{
		Elapsed: c.elapsed(), Execs: r.Execs, ExecsPerSecond: r.ExecsPerS, Timeout: c.timeout,
		Cycles: progress.Cycles, CyclesWithoutFinds: progress.CyclesWithoutFinds, Current: progress.Current,
		Queue: r.QueueSize, Favored: progress.Favored, Found: t.found, Imported: t.imported, MaxDepth: progress.MaxDepth,
		Pending: progress.Pending, PendingFavored: progress.PendingFavored,
		Edges: r.EdgesCovered, TotalEdges: r.EdgesTotal, UnstableEdges: len(t.unstable),
		Crashes: t.crashes, Hangs: t.hangs, LastFind: t.lastFind, LastCrash: t.lastCrash, LastHang: t.lastHang,
	}
	c.mu.Unlock()
	if saved := c.before.saved; saved != nil {
		stats.Cycles, stats.Found, stats.Imported = stats.Cycles+saved.Stats.Cycles, stats.Found+saved.Stats.Found, stats.Imported+saved.Stats.Imported
	}
	err := c.dir.WriteStats(stats)
	if err != nil && r.Error == nil {
		r.State, r.Error = status.Failed, new(err.Error())
	}
	return errors.Join(err, c.dir.WriteJSON(status.ResultFile, r))
}

// writeDetails writes queue.json and what fgo report and fgo hotspots read.
func (c *campaign) writeDetails(r *status.Result) error {
	if c.behindFolder() {
		return nil
	}
	c.mu.Lock()
	var scores []schedule.Score
	if c.steering != nil {
		scores = c.steering.Scores()
	} else {
		scores = c.strategy.Scores(c.elapsed())
	}
	seeds, coverage, heat := c.queue.Seeds(), c.coverage(), c.timedHeat()
	c.mu.Unlock()

	queue := make(status.Queue, len(scores))
	for i, s := range scores {
		queue[i] = status.QueueEntry{File: seeds[i].File, Distance: s.Distance, PE: s.Pe, PT: s.Pt, Favored: s.Favored, EnergyFactor: s.EnergyFactor}
	}
	if heat == nil {
		heat = countedHeat(seeds, len(c.aim.program.Blocks))
	}
	if err := c.dir.WriteJSON(status.QueueFile, queue); err != nil {
		return err
	}
	if err := c.dir.WriteBitmap(len(c.aim.program.Blocks), func(b int) bool { return coverage.Ran(analysis.BlockID(b)) }); err != nil {
		return err
	}
	return c.dir.WriteJSON(explain.File, c.explainer().Insight(r.Targets, coverage, heat))
}
