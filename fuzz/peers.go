package fuzz

import (
	"errors"
	"fmt"
	"time"

	"fgo/fuzz/internal/cluster"
	"fgo/fuzz/internal/engine"
	"fgo/fuzz/internal/findings"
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

// peers is a campaign's place in a cluster.
type peers struct {
	node      *cluster.Node // nil outside a cluster
	stoppedUs bool          // another node has met the goal
}

func (c *campaign) joinCluster() (err error) {
	if c.config.Cluster != "" {
		c.peers.node, err = cluster.Join(c.config.Cluster, c.subject.Program.BuildID, cluster.NodeName(c.dir.Path()),
			cluster.Options{MaxInput: c.config.MaxInput, Notify: c.screen.Event, Fail: func(err error) { c.control.Failed(err) }})
	}
	return err
}

// leaveCluster fails if the server is refusing the node. One that is away is no fault.
func (c *campaign) leaveCluster(r status.Result) error {
	node := c.peers.node
	if node == nil {
		return nil
	}
	if r.State == status.GoalMet && !c.peers.stoppedUs {
		node.PublishStop(string(r.Verdict))
	}
	node.PublishStatus(r)
	err := node.Close()
	if err != nil && !errors.Is(err, cluster.ErrRefused) {
		c.screen.Event(err.Error())
		return nil
	}
	return err
}

// ofFindings returns those who hear of findings, or nil.
func (p *peers) ofFindings() findings.Peers {
	if p.node == nil {
		return nil
	}
	return p.node
}

// sharing returns a store that also sends each new queue entry to the cluster, if there is one.
func (p *peers) sharing(store engine.Store) engine.Store {
	if p.node == nil {
		return store
	}
	return sharingStore{store, p.node}
}

type sharingStore struct {
	engine.Store
	node *cluster.Node
}

func (s sharingStore) AddQueue(data []byte, origin outdir.Origin) outdir.Entry {
	s.node.PublishInput(data) // which sends nothing that came from the cluster
	return s.Store.AddQueue(data, origin)
}

// importer is a job that runs what others have found. An import counts only for what it does here.
type importer struct {
	*worker
	due time.Duration // when to look at the other instances again
}

var errStopped = errors.New("the campaign has stopped")

func (j *importer) Run(e *engine.Evaluator) {
	c := j.campaign
	if c.config.Instance != "" && e.Now() >= j.due {
		err := c.dir.Sync(c.config.MaxInput, func(data []byte, origin outdir.Origin) error {
			if e.Stopped() {
				return errStopped
			}
			if j.offer(data, engine.Origin{Given: &origin}); e.Exec.Broken() {
				return errStopped // it was not run, so a resume must be offered it again
			}
			return nil
		})
		if j.due = e.Now() + syncEvery; !errors.Is(err, errStopped) {
			e.Control.Failed(err)
		}
	}
	for began := e.Now(); c.peers.node != nil && !e.Stopped() && e.Now()-began < importTime; {
		message, ok := c.peers.node.Next()
		if !ok {
			return
		}
		j.take(message)
	}
}

func (j *importer) take(m cluster.Message) {
	c := j.campaign
	if m.Kind == cluster.Stop {
		c.screen.Event(fmt.Sprintf("node %s has met its goal, and stops the campaign", textfile.Printable(m.Node)))
		if c.config.Until != "" {
			c.control.Warn(fmt.Sprintf("node %s stopped the campaign before --until was met here; it may have another build or other targets", textfile.Printable(m.Node)))
		}
		c.peers.stoppedUs = true
		c.control.Stop(status.GoalMet)
		return
	}
	o := j.offer(m.Data, engine.Origin{Given: &outdir.Origin{Peer: m.Node, Sources: []int{0}}})
	if c.subject.sanitized != nil && m.Kind != cluster.Input {
		j.objective.Replay(o, false, j.Evaluator)
	}
}
