// Package report turns a campaign's folder into something to read: an HTML
// page, Markdown or SARIF for a pull request, or a list of hot-spots.
//
// It needs only result.json and insight.json, so a folder can be reported on another
// machine; SARIF also reads the source, if that is there. Several -M and -S instances read as one campaign.
package report

import (
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"

	"fgo/fuzz/internal/explain"
	"fgo/fuzz/internal/outdir"
	"fgo/fuzz/internal/status"
)

// Campaign is the content of a campaign's folder.
type Campaign struct {
	dir     string        // as the user typed it
	result  status.Result // of all instances; its paths are relative to dir
	insight explain.Insight
	tracks  []track
}

// track is the history of one instance.
type track struct {
	name    string
	history status.History
}

type instance struct {
	name    string // its folder, relative to the campaign's
	result  *status.Result
	insight *explain.Insight // empty if it has none
}

// Load reads the campaign in dir, which is an instance, the parent of some, or the output of fgo ci.
func Load(dir string) (*Campaign, error) {
	if r, err := status.Load(dir); err == nil && len(r.Harnesses) > 0 {
		return loadHarnesses(dir, r), nil
	}
	paths, err := outdir.Instances(dir)
	if err != nil {
		return nil, err
	}
	var instances []instance
	var skipped []string
	for _, path := range paths {
		in, err := loadInstance(dir, path)
		switch {
		case errors.Is(err, fs.ErrNotExist):
			skipped = append(skipped, fmt.Sprintf("%s is left out: it has no %s, as is usual for AFL's instances", in.name, status.ResultFile))
		case err != nil:
			return nil, err
		default:
			instances = append(instances, in)
		}
	}
	if len(instances) == 0 {
		return nil, fmt.Errorf("%s has no %s: another fuzzer wrote it, or fgo fuzz has not got past its start", dir, status.ResultFile)
	}
	c := merge(dir, instances)
	c.result.Warnings = append(c.result.Warnings, skipped...)
	return c, nil
}

func loadInstance(dir, path string) (instance, error) {
	name, err := filepath.Rel(dir, path)
	if err != nil {
		return instance{}, err
	}
	in := instance{name: name}
	// Ask first: a campaign that ends between the two steps has then written its last state.
	alive := outdir.InUse(path)
	if in.result, err = status.Load(path); err != nil {
		return in, err
	}
	warn := func(text string) { in.result.Warnings = append(in.result.Warnings, text) }
	if in.result.State == status.Running && !alive {
		in.result.State = status.Interrupted
		warn("no fuzzer holds this folder, but it has no final result; these are the last figures that were saved")
	}
	in.insight, err = explain.Load(path)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		warn("routes, source and hot-spots are missing: there is no " + explain.File)
	case err != nil:
		warn("routes, source and hot-spots are missing: " + err.Error())
	case in.insight.BuildID != in.result.BuildID:
		warn("routes, source and hot-spots are missing: " + explain.File + " is from another build")
	default:
		return in, nil
	}
	in.insight = &explain.Insight{}
	return in, nil
}

// path returns a file of the campaign as the user would type it, or "" for nil.
func (c *Campaign) path(file *string) string {
	if file == nil || *file == "" {
		return ""
	}
	return filepath.Join(c.dir, *file)
}

// route returns the hops to a goal, if there are any.
func (c *Campaign) route(spec string) []explain.Hop {
	for _, r := range c.insight.Routes {
		if r.Spec == spec {
			return r.Hops
		}
	}
	return nil
}
