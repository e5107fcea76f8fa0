package distfile

import (
	"bufio"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"fgo/analysis"
	"fgo/analysis/target"
	"fgo/internal/crashlog"
	"fgo/internal/textfile"
)

// JSONFormat is the version of the json format.
const JSONFormat = 1

// jsonHead is all of the json format but its two long lists.
type jsonHead struct {
	Format    int          `json:"format"`
	Program   string       `json:"program"`
	BuildID   string       `json:"build_id"`
	Libraries []string     `json:"libraries"`
	Calls     jsonCalls    `json:"indirect_calls"`
	Targets   []jsonTarget `json:"targets"`
}

type jsonCalls struct {
	Indirect        int     `json:"count"`
	ByType          int     `json:"by_type"`
	Unresolved      int     `json:"unresolved"`
	MeanCallees     float64 `json:"mean_callees"`
	MeanBySignature float64 `json:"mean_callees_by_signature"`
}

type jsonTarget struct {
	Spec       string             `json:"spec"`
	Resolution target.Resolution  `json:"resolution"`
	Role       target.Role        `json:"role"`
	File       string             `json:"file"`
	Line       int                `json:"line"`
	EndLine    int                `json:"end_line,omitempty"`
	Function   string             `json:"function,omitempty"`
	Blocks     []analysis.BlockID `json:"blocks,omitempty"`
	Unrouted   bool               `json:"unrouted,omitempty"`
	Cause      target.Cause       `json:"cause,omitempty"`
	Reason     string             `json:"reason,omitempty"`
	Candidates []string           `json:"candidates,omitempty"`
	Rule       string             `json:"rule,omitempty"`
	Goal       string             `json:"goal,omitempty"`
	Stack      crashlog.Role      `json:"stack,omitempty"`
	Report     *crashlog.Report   `json:"report,omitempty"`
	Path       []target.Caller    `json:"path,omitempty"`
	Message    string             `json:"message,omitempty"`
	Kind       string             `json:"kind,omitempty"`
	Sanitizer  string             `json:"sanitizer,omitempty"`
}

func (f *File) head() jsonHead {
	p := f.Program
	h := jsonHead{Format: JSONFormat, Program: textfile.Escape(filepath.Base(p.Path)), BuildID: p.BuildID,
		Libraries: mapped(openedLibraries(p), textfile.Escape), Calls: jsonCalls(p.Calls)}
	for _, t := range f.Targets {
		if t.Role != target.Goal {
			t.Report = nil // it is the goal's
		}
		t.File, t.Reason, t.Candidates = textfile.Escape(t.File), textfile.Escape(t.Reason), mapped(t.Candidates, textfile.Escape)
		t.Path = slices.Clone(t.Path)
		for i := range t.Path {
			t.Path[i].File = textfile.Escape(t.Path[i].File)
		}
		h.Targets = append(h.Targets, jsonTarget{t.Spec, t.Resolution, t.Role, t.File, t.Line, t.EndLine, t.Function,
			t.Blocks, t.Unrouted, t.Cause, t.Reason, t.Candidates, t.Rule, t.Goal, t.Stack, t.Report, t.Path, t.Message, t.Kind, t.Sanitizer})
	}
	return h
}

func mapped(list []string, f func(string) string) []string {
	out := make([]string, len(list))
	for i, s := range list {
		out[i] = f(s)
	}
	return out
}

func openedLibraries(p *analysis.Program) (paths []string) {
	for _, m := range p.Modules {
		if m.Opened {
			paths = append(paths, m.Path)
		}
	}
	return paths
}

// writeJSON puts each function and block on a line of its own, for grep and diff.
func writeJSON(w *bufio.Writer, f *File) error {
	p := f.Program
	head, err := json.MarshalIndent(f.head(), "", "  ")
	if err != nil {
		return err
	}
	printf(w, "%s,\n  \"functions\": [", strings.TrimSuffix(string(head), "\n}"))
	files := make([]string, len(p.Files))
	for i, path := range p.Files {
		files[i] = jsonString(textfile.Escape(path))
	}
	position := func(at place) string {
		if at.line == 0 {
			return `"file": "", "line": 0`
		}
		return `"file": ` + files[at.file] + `, "line": ` + strconv.Itoa(int(at.line))
	}
	names := make([]string, len(p.Funcs))
	comma := ""
	for id, fn := range p.Funcs {
		var at place
		if names[id] = jsonString(fn.Name); fn.Scope >= 0 {
			at = place{p.Scopes[fn.Scope].File, p.Scopes[fn.Scope].Line}
		}
		printf(w, "%s\n    {\"name\": %s, %s, \"distance\": %s}", comma, names[id], position(at), jsonDistance(f.Distances.Funcs[id]))
		comma = ","
	}
	printf(w, "\n  ],\n  \"blocks\": [")
	comma = ""
	for id, at := range f.places() {
		if fn := p.Blocks[id].Func; fn != analysis.NoFunc {
			printf(w, "%s\n    {\"id\": %d, \"function\": %s, %s, \"distance\": %s, \"class\": \"%s\"}",
				comma, id, names[fn], position(at), jsonDistance(f.Distances.Blocks[id]), f.Distances.Classes[id])
			comma = ","
		}
	}
	printf(w, "\n  ]\n}\n")
	return nil
}

func jsonString(s string) string {
	var b strings.Builder
	e := json.NewEncoder(&b)
	e.SetEscapeHTML(false) // C++ names are full of < and &
	_ = e.Encode(s)        // a string always encodes
	return strings.TrimSuffix(b.String(), "\n")
}

func jsonDistance(d float64) string {
	if d == analysis.NoDistance {
		return "null"
	}
	return strconv.FormatFloat(d, 'f', -1, 64)
}

type jsonFile struct {
	jsonHead
	Functions []struct{ Distance *float64 }
	Blocks    []struct {
		ID       analysis.BlockID
		Distance *float64
		Class    string
	}
}

func readJSON(text string, p *analysis.Program) (*File, error) {
	var j jsonFile
	decoder := json.NewDecoder(strings.NewReader(text))
	err := decoder.Decode(&j)
	switch {
	case errors.Is(err, io.ErrUnexpectedEOF):
		return nil, errors.New("it is cut short; " + remake)
	case j.Format > JSONFormat:
		return nil, fmt.Errorf("it has format %d, and this fgo reads format %d; update fgo, or %s", j.Format, JSONFormat, remake)
	case err != nil:
		return nil, fmt.Errorf("it is not what fgo distance writes (%w); %s", err, remake)
	case j.Format < 1 || j.BuildID == "":
		return nil, errors.New("it names no format or no build; for a list of targets, use --targets")
	case decoder.InputOffset() < int64(len(text)):
		return nil, errors.New("there is more text after its end; " + remake)
	}
	if j.BuildID != p.BuildID && len(j.Libraries) > 0 {
		if p, err = analysis.Load(p.Path, slices.Concat(openedLibraries(p), mapped(j.Libraries, textfile.Unescape))...); err != nil {
			return nil, fmt.Errorf("it was made with a library that does not load now: %w", err)
		}
	}
	if j.BuildID != p.BuildID {
		return nil, fmt.Errorf("it was made for another build (%.32q of %.200q; this one is %q); %s", j.BuildID, j.Program, p.BuildID, remake)
	}
	f := &File{Program: p}
	if f.Distances, err = j.distances(p); err == nil {
		f.Targets, err = j.targets(p)
	}
	if err != nil {
		return nil, fmt.Errorf("it is damaged: %w; %s", err, remake)
	}
	return f, nil
}

func isBlock(p *analysis.Program, b analysis.BlockID) bool {
	return b >= 0 && int(b) < len(p.Blocks) && p.Blocks[b].Func != analysis.NoFunc
}

func (j *jsonFile) distances(p *analysis.Program) (*analysis.Distances, error) {
	blocks := 0
	for _, f := range p.Funcs {
		blocks += int(f.Size)
	}
	if len(j.Functions) != len(p.Funcs) || len(j.Blocks) != blocks {
		return nil, fmt.Errorf("it has %d of %d functions and %d of %d blocks", len(j.Functions), len(p.Funcs), len(j.Blocks), blocks)
	}
	value := func(d *float64) float64 {
		if d == nil || *d < 0 {
			return analysis.NoDistance
		}
		return *d
	}
	d := &analysis.Distances{
		Blocks:  slices.Repeat([]float64{analysis.NoDistance}, len(p.Blocks)),
		Classes: make([]analysis.Class, len(p.Blocks)),
	}
	for _, f := range j.Functions {
		d.Funcs = append(d.Funcs, value(f.Distance))
	}
	classes := map[string]analysis.Class{"path": analysis.Path, "detour": analysis.Detour, "dead": analysis.Dead}
	seen := make([]bool, len(p.Blocks))
	for _, b := range j.Blocks {
		if !isBlock(p, b.ID) || seen[b.ID] {
			return nil, fmt.Errorf("block %d is unknown or repeated", b.ID)
		}
		class, ok := classes[b.Class]
		if !ok || (class == analysis.Path) != (value(b.Distance) != analysis.NoDistance) {
			return nil, fmt.Errorf("the class %.20q of block %d does not go with its distance", b.Class, b.ID)
		}
		seen[b.ID], d.Blocks[b.ID], d.Classes[b.ID] = true, value(b.Distance), class
	}
	return d, nil
}

// targets rebuilds the targets. Where a crash counts as at a target is known only
// to package target, so each is resolved again, in the way that gives its blocks.
func (j *jsonFile) targets(p *analysis.Program) ([]target.Target, error) {
	var entries []target.Entry
	ways := make([][]string, len(j.Targets))
	for i, t := range j.Targets {
		if err := t.check(p); err != nil {
			return nil, err
		}
		for _, e := range t.entries() {
			e.Spec = strconv.Itoa(len(entries))
			if t.Role == target.Goal && t.Report == nil {
				e.Rule, e.Message, e.Kind = t.Rule, t.Message, t.Kind
			}
			entries, ways[i] = append(entries, e), append(ways[i], e.Spec)
		}
	}
	resolved := map[string]target.Target{}
	bugs := map[*crashlog.Report]target.Target{}
	for _, t := range j.Targets {
		if t.Role == target.Goal && t.Report != nil {
			entries = append(entries, target.Entry{Spec: "report", Report: t.Report})
		}
	}
	for _, t := range target.Resolve(p, entries) {
		if t.Report == nil {
			resolved[t.Spec] = t
		} else if t.IsGoal() {
			bugs[t.Report] = t
		}
	}
	var targets []target.Target
	reports := map[string]*crashlog.Report{}
	for i, from := range j.Targets {
		var t target.Target
		if bug, ok := bugs[from.Report]; ok {
			t = bug
		} else if len(ways[i]) > 0 {
			best := slices.IndexFunc(ways[i], func(way string) bool { return slices.Equal(resolved[way].Blocks, from.Blocks) })
			t = resolved[ways[i][max(best, 0)]]
		}
		t.Spec, t.Resolution, t.Role, t.Cause, t.Reason = from.Spec, from.Resolution, from.Role, from.Cause, from.Reason
		if textfile.Escape(t.File) != from.File {
			t.File = from.File
		}
		t.Line, t.EndLine, t.Function, t.Blocks = from.Line, from.EndLine, from.Function, from.Blocks
		t.Unrouted, t.Candidates, t.Rule, t.Goal, t.Stack = from.Unrouted, from.Candidates, from.Rule, from.Goal, from.Stack
		if t.Report = reports[t.Goal]; t.Role == target.Goal {
			t.Report, reports[t.Spec] = from.Report, from.Report
		}
		if t.Role == target.Goal && t.Report != nil {
			t.Kind = t.Report.Kind
		}
		t.Message, t.Kind, t.Sanitizer = from.Message, cmp.Or(t.Kind, from.Kind), cmp.Or(t.Sanitizer, from.Sanitizer)
		targets = append(targets, t)
	}
	if len(target.GoalBlocks(targets)) == 0 {
		return nil, errors.New("it has no goal")
	}
	return targets, nil
}

func (t *jsonTarget) check(p *analysis.Program) error {
	known := slices.Contains([]target.Resolution{target.Exact, target.Moved, target.Ambiguous, target.Unresolved}, t.Resolution) &&
		(t.Role == target.Goal || t.Role == target.Waypoint)
	foreign := slices.ContainsFunc(t.Blocks, func(b analysis.BlockID) bool { return !isBlock(p, b) })
	if !known || foreign || t.Line < 0 || (len(t.Blocks) == 0) != (t.Resolution == target.Unresolved) {
		return fmt.Errorf("the target %.200q has a wrong role, resolution, line or block", t.Spec)
	}
	return nil
}

// entries returns the requests that may have led to a target.
func (t *jsonTarget) entries() (entries []target.Entry) {
	if t.Resolution == target.Unresolved {
		return nil
	}
	if e, err := target.ParseSpec(t.Spec); err == nil {
		entries = append(entries, e)
	}
	if t.File != "" && t.Line > 0 {
		entries = append(entries, target.Entry{File: t.File, Line: t.Line, EndLine: t.EndLine})
	}
	if t.Function != "" {
		entries = append(entries, target.Entry{File: t.File, Function: t.Function})
	}
	return entries
}
