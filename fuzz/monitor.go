package fuzz

import (
	"errors"
	"slices"
	"time"

	"fgo/analysis"
	"fgo/fuzz/internal/explain"
	"fgo/fuzz/internal/outdir"
	"fgo/fuzz/internal/status"
)

// The result is written every tick. The larger files are written less often,
// so that they cost under a hundredth of the time.
const (
	tick         = time.Second
	detailsEvery = 10 * time.Second
	detailsShare = 100
)

// monitor reports on a campaign. It only reads what the workers share, and keeps to the
// clock on the wall, so it has no effect on the search.
type monitor struct {
	campaign  *campaign
	explainer *explain.Explainer
	history   status.History
	lastRuns  uint64
	lastTick  time.Time
	speed     float64
}

func newMonitor(c *campaign) *monitor {
	var goals []explain.Goal
	for _, t := range c.subject.Targets {
		if t.IsGoal() {
			goals = append(goals, explain.Goal{Spec: t.Spec, Blocks: t.Blocks, Calls: slices.Collect(t.Calls())})
		}
	}
	return &monitor{campaign: c, explainer: explain.New(c.subject.Program, c.subject.Distances, goals), history: c.before.result.History}
}

// start reports on the campaign until the function that it returns is called.
func (m *monitor) start() (stop func()) {
	c, quit, done := m.campaign, make(chan struct{}), make(chan struct{})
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
			r, complete := m.snapshot()
			// A result names no file that is not there yet.
			if c.control.Failed(c.dir.Flush()) || !complete {
				continue
			}
			r.State = status.Running // until the last word is written
			c.screen.Update(r)
			c.control.Failed(m.publish(&r))
			if began := time.Now(); began.After(detailsDue) {
				c.control.Failed(m.writeDetails(&r))
				detailsDue = time.Now().Add(max(detailsEvery, detailsShare*time.Since(began)))
			}
			if c.peers.node != nil {
				c.peers.node.PublishStatus(r)
			}
		}
	}()
	return func() {
		close(quit)
		<-done
	}
}

// publish writes result.json and AFL's stats files.
func (m *monitor) publish(r *status.Result) error {
	c := m.campaign
	corpus := c.engine.Corpus.Summary()
	stats := outdir.Stats{
		Elapsed: c.control.Clock.Now(), Execs: r.Execs, ExecsPerSecond: r.ExecsPerS, Timeout: c.engine.Timeouts.Usual(),
		Cycles: corpus.Cycles, CyclesWithoutFinds: corpus.CyclesWithoutFinds, Current: corpus.Current,
		Queue: r.QueueSize, Favored: corpus.Favored, MaxDepth: corpus.MaxDepth, Pending: corpus.Pending, PendingFavored: corpus.PendingFavored,
		Edges: r.EdgesCovered, TotalEdges: r.EdgesTotal, UnstableEdges: corpus.Unstable, Counts: c.dir.Counts(),
	}
	if saved := c.before.saved; saved != nil {
		stats.Cycles += saved.Stats.Cycles
	}
	err := c.dir.WriteStats(stats)
	if err != nil && r.Error == nil {
		r.State, r.Error = status.Failed, new(err.Error())
	}
	return errors.Join(err, c.dir.WriteJSON(status.ResultFile, r))
}

// writeDetails writes queue.json and what fgo report and fgo hotspots read.
func (m *monitor) writeDetails(r *status.Result) error {
	const mostHotSpots = 200
	c := m.campaign
	if c.behindFolder() {
		return nil
	}
	scores, hottest := c.engine.Corpus.Scores(c.control.Clock.Now(), mostHotSpots)
	corpus := c.engine.Corpus.Summary()
	if err := c.dir.Flush(); err != nil {
		return err
	}
	queue := make(status.Queue, len(scores))
	for i, s := range scores {
		queue[i] = status.QueueEntry{File: corpus.Seeds[i].File, Distance: s.Distance, PE: s.Pe, PT: s.Pt, Favored: s.Favored, EnergyFactor: s.EnergyFactor}
	}
	if err := c.dir.WriteJSON(status.QueueFile, queue); err != nil {
		return err
	}
	blocks, coverage := len(c.subject.Program.Blocks), m.coverage(corpus)
	if err := c.dir.WriteBitmap(blocks, func(b int) bool { return coverage.Ran(analysis.BlockID(b)) }); err != nil {
		return err
	}
	heat := timedHeat(hottest)
	if heat == nil {
		heat = countedHeat(corpus.Seeds, blocks)
	}
	return c.dir.WriteJSON(explain.File, m.explainer.Insight(r.Targets, coverage, heat))
}
