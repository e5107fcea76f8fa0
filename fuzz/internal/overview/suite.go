package overview

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"fgo/fuzz/internal/cluster"
	"fgo/fuzz/internal/outdir"
	"fgo/fuzz/internal/status"
)

// loadSuite reads the folder of fgo ci, whose nodes are its harnesses, and reports whether it is one.
// Its own result is written when the job ends. Until then only those that have had a turn are known.
func (o *Overview) loadSuite(path string) (bool, error) {
	r, err := status.Load(path)
	ended := err == nil && len(r.Harnesses) > 0
	folder := filepath.Join(path, status.HarnessesDir)
	instances, _ := outdir.Instances(folder)
	if _, missing := os.Stat(folder); !ended && (missing != nil || len(instances) == 0 || instances[0] == folder) {
		return false, nil
	} else if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return true, err
	}
	o.Campaign = path
	for _, instance := range instances {
		o.addReadable(instance)
	}
	if !ended {
		return true, nil
	}
	for _, h := range r.Harnesses {
		i := slices.IndexFunc(o.Nodes, func(n cluster.NodeStatus) bool { return n.Node == h.Name })
		if i < 0 {
			i, o.Nodes = len(o.Nodes), append(o.Nodes, cluster.NodeStatus{Format: cluster.Format, Node: h.Name})
		}
		o.Nodes[i].State = status.State(h.Outcome)
		if h.Outcome == status.HarnessError && h.Folder == "" {
			o.Warnings = append(o.Warnings, h.Name+": "+h.Reason)
		}
	}
	o.addGoals(r.Targets)
	if r.Gate != nil {
		o.Gate = r.Gate.Outcome
	}
	return true, nil
}
