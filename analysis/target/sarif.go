package target

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
)

// sarifLog is the part of SARIF 2.1 that locates results. go-sarif's model will not
// do for reading: it takes an absent index for 0, and refuses a whole log for a
// wrong type in a field that fgo has no use for.
type sarifLog struct {
	Version any
	Runs    []sarifRun
	Blocks  *[]struct{} // not SARIF: it marks a distance file
}

type sarifRun struct {
	Tool struct {
		Driver struct{ Rules []struct{ ID string } }
	}
	OriginalURIBaseIDs  map[string]sarifArtifact
	Artifacts           []struct{ Location sarifArtifact }
	ThreadFlowLocations []sarifStep
	Invocations         []struct{ ExecutionSuccessful *bool }
	Results             []sarifResult
}

type sarifArtifact struct {
	URI, URIBaseID string
	Index          *int
}

type sarifResult struct {
	RuleID              string
	RuleIndex           *int
	Rule                struct{ ID string }
	Kind, BaselineState string
	Suppressions        []struct{ Status string }
	Locations           []sarifLocation
	CodeFlows           []struct {
		ThreadFlows []struct{ Locations []sarifStep }
	}
}

type sarifStep struct {
	Location sarifLocation
	Index    *int
}

type sarifLocation struct {
	PhysicalLocation struct {
		ArtifactLocation sarifArtifact
		Region           struct{ StartLine, EndLine int32 }
	}
	LogicalLocations []struct{ Name, FullyQualifiedName, Kind string }
}

// element follows a SARIF index, which may be absent or -1.
func element[T any](list []T, index *int) (value T) {
	if index != nil && *index >= 0 && *index < len(list) {
		value = list[*index]
	}
	return value
}

func (log *sarifLog) entries(rules []string) ([]Entry, error) {
	if version, ok := log.Version.(string); ok && !strings.HasPrefix(version, "2.") {
		return nil, fmt.Errorf("this is SARIF %s; have the tool write SARIF 2.1", clip(version))
	}
	var entries []Entry
	known := map[string]bool{}
	wanted := 0
	for _, run := range log.Runs {
		for _, rule := range run.Tool.Driver.Rules {
			known[rule.ID] = true
		}
		for _, result := range run.Results {
			rule := cmp.Or(result.RuleID, result.Rule.ID, element(run.Tool.Driver.Rules, result.RuleIndex).ID)
			known[rule] = true
			if result.isOpen() && (len(rules) == 0 || slices.Contains(rules, rule)) {
				wanted++
				entries = append(entries, run.entries(result, rule)...)
			}
		}
	}
	for _, rule := range rules {
		if !known[rule] && len(known) > 0 {
			return nil, fmt.Errorf("it has no rule %q; its rules are %s", rule, clip(strings.Join(slices.Sorted(maps.Keys(known)), ", ")))
		}
	}
	switch {
	case wanted == 0 && slices.ContainsFunc(log.Runs, sarifRun.failed):
		return nil, errors.New("it has no results because the analyser failed; run that again")
	case wanted == 0:
		return nothing("it has no open results"), nil
	case len(entries) == 0:
		return nil, errors.New("none of its results has a file and a line, or a function")
	}
	return entries, nil
}

func (run sarifRun) failed() bool {
	for _, invocation := range run.Invocations {
		if ok := invocation.ExecutionSuccessful; ok != nil && !*ok {
			return true
		}
	}
	return false
}

// isOpen reports whether the result is a problem that nobody has dismissed.
func (r *sarifResult) isOpen() bool {
	for _, s := range r.Suppressions {
		if s.Status == "" || s.Status == "accepted" {
			return false
		}
	}
	return r.Kind != "pass" && r.Kind != "notApplicable" && r.BaselineState != "absent"
}

func (run *sarifRun) entries(result sarifResult, rule string) []Entry {
	var flow []Entry
	if len(result.CodeFlows) > 0 { // further flows are other ways to the same place
		for _, thread := range result.CodeFlows[0].ThreadFlows {
			for _, step := range thread.Locations {
				e, ok := run.entry(step.Location)
				if !ok {
					e, ok = run.entry(element(run.ThreadFlowLocations, step.Index).Location)
				}
				if ok {
					// The region of a step may be a whole compound statement.
					e.EndLine = 0
					if e.Line > 0 {
						e.Spec = placeSpec(e.File, e.Line, 0)
					}
					flow = append(flow, e)
				}
			}
		}
	}
	var entries []Entry
	for _, location := range result.Locations {
		if e, ok := run.entry(location); ok {
			e.rule, e.flow, flow = rule, flow, nil
			entries = append(entries, e)
		}
	}
	return entries
}

// entry leaves the column out: analysers give where an expression starts, and
// debug information gives where its operator is.
func (run *sarifRun) entry(location sarifLocation) (Entry, bool) {
	e := Entry{form: formSARIF, File: run.path(location.PhysicalLocation.ArtifactLocation)}
	if region := location.PhysicalLocation.Region; e.File != "" && region.StartLine > 0 {
		if e.Line = int(region.StartLine); region.EndLine > region.StartLine {
			e.EndLine = int(region.EndLine)
		}
		e.Spec = placeSpec(e.File, e.Line, e.EndLine)
		return e, true
	}
	for _, logical := range location.LogicalLocations {
		if name := cmp.Or(logical.FullyQualifiedName, logical.Name); name != "" && slices.Contains([]string{"", "function", "member"}, logical.Kind) {
			e.Function, e.Spec = name, strings.TrimPrefix(e.File+":"+name, ":")
			return e, true
		}
	}
	return e, false
}

// path returns as much of an artifact's path as the log defines.
func (run *sarifRun) path(artifact sarifArtifact) string {
	if artifact.URI == "" {
		artifact = element(run.Artifacts, artifact.Index).Location
	}
	path := pathOfURI(artifact.URI)
	if len(splitPath(path)) == 0 {
		return ""
	}
	const maxBases = 8 // bases may refer to one another in a circle
	for range maxBases {
		artifact = run.OriginalURIBaseIDs[artifact.URIBaseID]
		if strings.HasPrefix(path, "/") || artifact.URI == "" || len(path)+len(artifact.URI) > maxSpec {
			break
		}
		path = strings.TrimSuffix(pathOfURI(artifact.URI), "/") + "/" + strings.TrimPrefix(path, "./")
	}
	return strings.TrimPrefix(path, "./")
}
