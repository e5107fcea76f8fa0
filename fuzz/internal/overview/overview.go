// Package overview sums up the drivers of one campaign for fgo status. A node
// is one driver: an instance in an output folder, or a member of a cluster.
package overview

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"
	"slices"

	"fgo/fuzz/internal/cluster"
	"fgo/fuzz/internal/outdir"
	"fgo/fuzz/internal/status"
)

// Format is the version of an Overview's JSON form.
const Format = 1

// The states of an instance that no result.json tells.
const (
	killed   status.State = "killed"  // its result says running, but no driver holds it
	stopped  status.State = "stopped" // AFL's, or fgo's before its first result
	unusable status.State = "unreadable"
)

// Overview is a campaign at one moment.
type Overview struct {
	Format    int                  `json:"format"`
	Campaign  string               `json:"campaign"` // a folder, or a URL without credentials
	Execs     uint64               `json:"execs"`
	ExecsPerS float64              `json:"execs_per_s"` // of the nodes that are running
	Nodes     []cluster.NodeStatus `json:"nodes"`
	Goals     []Goal               `json:"goals"` // of a cluster, only those that some node has reached
	Bugs      []Bug                `json:"bugs"`
	Warnings  []string             `json:"warnings"`
	Gate      status.GateOutcome   `json:"gate,omitempty"` // of a job of fgo ci that has ended
}

// Goal is the furthest that any node got with a goal.
type Goal struct {
	Spec   string          `json:"spec"`
	Status status.Progress `json:"status"`
}

// Bug is a distinct bug, as the first node that lists it has it.
type Bug struct {
	ID          string `json:"id"`
	Description string `json:"description"`
	Node        string `json:"node"`
	Input       string `json:"input,omitempty"` // for a folder
}

// Load reads an instance, a folder of instances, that of fgo ci, or the cluster at a URL.
func Load(ctx context.Context, place string) (*Overview, error) {
	o := &Overview{Format: Format, Nodes: []cluster.NodeStatus{}, Goals: []Goal{}, Bugs: []Bug{}, Warnings: []string{}}
	var err error
	suite := false
	if cluster.IsURL(place) {
		err = o.loadCluster(ctx, place)
	} else if suite, err = o.loadSuite(place); !suite {
		err = o.loadFolder(place)
	}
	if err != nil {
		return nil, err
	}
	builds := map[string]bool{}
	for i, n := range o.Nodes {
		if n.State != status.Running {
			o.Nodes[i].ExecsPerS = 0
		}
		o.Execs, o.ExecsPerS = o.Execs+n.Execs, o.ExecsPerS+o.Nodes[i].ExecsPerS
		if n.Build != "" {
			builds[n.Build] = true
		}
	}
	if len(builds) > 1 && !suite {
		o.Warnings = append(o.Warnings, fmt.Sprintf("the nodes have %d different builds of the program", len(builds)))
	}
	return o, nil
}

func (o *Overview) loadCluster(ctx context.Context, url string) error {
	c, err := cluster.Inspect(ctx, url)
	if err != nil {
		return err
	}
	o.Campaign, o.Nodes = c.Campaign, append(o.Nodes, c.Nodes...)
	for _, m := range c.Findings {
		if m.Kind == cluster.Bug {
			o.addBug(Bug{ID: m.Name, Description: m.Detail, Node: m.Node})
		} else {
			o.addGoal(Goal{m.Name, status.Progress(m.Detail)})
		}
	}
	if c.Unread > 0 {
		o.Warnings = append(o.Warnings, fmt.Sprintf("%d messages are damaged or come from a newer fgo, and are left out", c.Unread))
	}
	return nil
}

func (o *Overview) loadFolder(path string) error {
	instances, err := outdir.Instances(path)
	if err != nil {
		if shown := cluster.RedactArgs([]string{"--cluster", path})[1]; shown != path {
			return fmt.Errorf("%s is neither a campaign's folder nor a URL of the form nats://HOST:PORT/CAMPAIGN", shown)
		}
		return err
	}
	o.Campaign = path
	if len(instances) == 1 {
		return o.addInstance(instances[0])
	}
	for _, instance := range instances {
		o.addReadable(instance)
	}
	return nil
}

// addReadable adds one of several instances, or a warning that it cannot be read.
func (o *Overview) addReadable(path string) {
	if err := o.addInstance(path); err != nil {
		o.Nodes = append(o.Nodes, cluster.NodeStatus{Format: cluster.Format, Node: filepath.Base(path), State: unusable})
		o.Warnings = append(o.Warnings, err.Error())
	}
}

func (o *Overview) addInstance(path string) error {
	// The lock is read first: a driver writes its last result before it lets go.
	name, running := filepath.Base(path), outdir.InUse(path)
	r, err := status.Load(path)
	if errors.Is(err, fs.ErrNotExist) {
		o.Nodes = append(o.Nodes, fromStats(path, running))
		return nil
	} else if err != nil {
		return err
	}
	n := cluster.Summarize(name, *r)
	if n.State == status.Running && !running && !outdir.InUse(path) {
		n.State = killed
	}
	o.Nodes = append(o.Nodes, n)
	if r.Error != nil {
		o.Warnings = append(o.Warnings, name+" ended with an error: "+*r.Error)
	}
	o.addGoals(r.Targets)
	for _, c := range r.Crashes {
		if c.Gone {
			continue
		}
		description := c.Kind
		if len(c.Frames) > 0 {
			if description += " in " + c.Frames[0].Function; c.Frames[0].File != "" {
				description += fmt.Sprintf(" at %s:%d", filepath.Base(c.Frames[0].File), c.Frames[0].Line)
			}
		}
		o.addBug(Bug{ID: c.ID, Description: description, Node: name, Input: filepath.Join(path, c.Input)})
	}
	return nil
}

// fromStats describes an instance of AFL, which counts crashing inputs and not bugs.
func fromStats(path string, running bool) cluster.NodeStatus {
	s, _ := outdir.ReadStats(path) // none while the fuzzer starts
	n := cluster.NodeStatus{
		Format: cluster.Format, Node: filepath.Base(path), State: stopped,
		ElapsedS: s.Elapsed.Seconds(), Execs: s.Execs, ExecsPerS: float64(s.Execs) / max(s.Elapsed.Seconds(), 1),
		QueueSize: s.Queue, EdgesCovered: s.Edges, Bugs: s.Crashes,
	}
	if running {
		n.State = status.Running
	}
	return n
}

func (o *Overview) addGoals(targets []status.Target) {
	for _, t := range targets {
		if t.IsGoal() {
			o.addGoal(Goal{t.Spec, t.Status})
		}
	}
}

func (o *Overview) addGoal(g Goal) {
	order := []status.Progress{status.TargetNotReached, status.TargetReached, status.TargetCrashed}
	if i := slices.IndexFunc(o.Goals, func(old Goal) bool { return old.Spec == g.Spec }); i < 0 {
		o.Goals = append(o.Goals, g)
	} else if slices.Index(order, g.Status) > slices.Index(order, o.Goals[i].Status) {
		o.Goals[i] = g
	}
}

func (o *Overview) addBug(b Bug) {
	if !slices.ContainsFunc(o.Bugs, func(old Bug) bool { return old.ID == b.ID }) {
		o.Bugs = append(o.Bugs, b)
	}
}
