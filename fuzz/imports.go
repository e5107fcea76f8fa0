package fuzz

import (
	"errors"
	"fmt"
	"time"

	"fgo/fuzz/internal/cluster"
	"fgo/fuzz/internal/outdir"
	"fgo/fuzz/internal/status"
	"fgo/internal/textfile"
)

// Other instances and nodes get this much of a worker's time at a stretch, and
// the instances that share the output folder are looked at this often.
const (
	importTime = 250 * time.Millisecond
	syncEvery  = 2 * time.Second
)

func (c *campaign) joinCluster() (err error) {
	if c.config.Cluster != "" {
		c.node, err = cluster.Join(c.config.Cluster, c.aim.program.BuildID, cluster.NodeName(c.dir.Path()),
			cluster.Options{MaxInput: c.config.MaxInput, Notify: c.screen.Event})
	}
	return err
}

func (c *campaign) leaveCluster(r status.Result) {
	if c.node == nil {
		return
	}
	if r.State == status.GoalMet && !c.tally.stoppedByPeer {
		c.node.PublishStop(string(r.Verdict))
	}
	c.node.PublishStatus(r)
	if err := c.node.Close(); err != nil {
		c.screen.Event(err.Error())
	}
}

var errStopped = errors.New("the campaign has stopped")

// takeImports runs what others have found. An import counts only for what it does here.
func (w *worker) takeImports() {
	c := w.campaign
	if w.id != 0 {
		return
	}
	if c.config.Instance != "" && time.Since(w.synced) > syncEvery {
		err := c.dir.Sync(c.config.MaxInput, func(data []byte, origin outdir.Origin) error {
			if c.stopped.Load() {
				return errStopped
			}
			w.offer(data, step{origin: origin, imported: true})
			return w.err
		})
		w.synced = time.Now()
		if !errors.Is(err, errStopped) {
			w.failed(err)
		}
	}
	for began := time.Now(); c.node != nil && !c.stopped.Load() && time.Since(began) < importTime; {
		message, ok := c.node.Next()
		if !ok {
			return
		}
		w.takeMessage(message)
	}
}

func (w *worker) takeMessage(m cluster.Message) {
	c := w.campaign
	if m.Kind == cluster.Stop {
		c.screen.Event(fmt.Sprintf("node %s has met its goal, and stops the campaign", textfile.Printable(m.Node)))
		if c.config.Until != "" {
			c.warn(fmt.Sprintf("node %s stopped the campaign before --until was met here; it may have another build or other targets", textfile.Printable(m.Node)))
		}
		c.mu.Lock()
		defer c.mu.Unlock()
		c.tally.stoppedByPeer = true
		c.stopLocked(status.GoalMet)
		return
	}
	w.offer(m.Data, step{origin: outdir.Origin{Peer: m.Node, Sources: []int{0}}, imported: true})
	if w.checker != nil && m.Kind != cluster.Input {
		w.counters = append(w.counters[:0], w.exec.Counters()...)
		w.replay(m.Data, false, 0)
	}
}
