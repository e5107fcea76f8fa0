package cluster

import (
	"context"
	"encoding/json"
	"time"

	"fgo/fuzz/internal/status"
	"fgo/fuzz/internal/words"
)

const (
	statusPeriod = 2 * time.Second
	// silentAfter allows for an election and for clocks that differ a little.
	silentAfter = time.Minute
)

// Silent is the state of a node that was running when it was last heard of, long ago.
const Silent status.State = "silent"

// NodeStatus is a node's entry in the campaign's bucket.
type NodeStatus struct {
	Format       int            `json:"format"`
	Node         string         `json:"node"`
	Build        string         `json:"build"`
	State        status.State   `json:"state"`
	Verdict      status.Verdict `json:"verdict"`
	UpdatedAt    time.Time      `json:"updated_at"`
	ElapsedS     float64        `json:"elapsed_s"`
	Execs        uint64         `json:"execs"`
	ExecsPerS    float64        `json:"execs_per_s"`
	QueueSize    int            `json:"queue_size"`
	EdgesCovered int            `json:"edges_covered"`
	Goals        int            `json:"goals"`
	GoalsReached int            `json:"goals_reached"`
	Bugs         int            `json:"bugs"`
}

// Summarize returns the status of the node that has this result.
func Summarize(node string, r status.Result) NodeStatus {
	r = r.Clone()
	tally := status.Count(r.Targets)
	return NodeStatus{
		Format: Format, Node: node, Build: r.BuildID, State: r.State, Verdict: r.Verdict, UpdatedAt: r.UpdatedAt,
		ElapsedS: r.ElapsedS, Execs: r.Execs, ExecsPerS: r.ExecsPerS, QueueSize: r.QueueSize, EdgesCovered: r.EdgesCovered,
		Goals: tally.Goals, GoalsReached: tally.Reached, Bugs: len(words.Present(&r)),
	}
}

// PublishStatus replaces what fgo status shows of this node. Only the latest
// is sent, every few seconds and by Close.
func (n *Node) PublishStatus(r status.Result) {
	s := Summarize(n.name, r)
	s.Build = n.build
	n.status.Store(&s)
}

func (w *worker) sendStatus(ctx context.Context, s *session) error {
	// The first status goes out at once, so that a new node shows up.
	for pause := retryPause; ; {
		if latest := w.status.Load(); latest != nil {
			text, err := json.Marshal(latest)
			if err == nil {
				_, err = s.bucket.Put(ctx, digest([]byte(w.name))[:32], text)
			}
			if err == nil {
				w.judge("status", nil)
				w.status.CompareAndSwap(latest, nil)
				pause = statusPeriod
			} else if err := w.waitOut(ctx, "status", err); err != nil {
				return err
			}
		}
		select {
		case <-ctx.Done():
			return context.Cause(ctx)
		case <-w.statusWake:
		case <-time.After(pause):
		}
	}
}
