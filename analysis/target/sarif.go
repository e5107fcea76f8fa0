package target

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"regexp"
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
		Driver     sarifComponent
		Extensions []sarifComponent
	}
	OriginalURIBaseIDs  map[string]sarifArtifact
	Artifacts           []struct{ Location sarifArtifact }
	ThreadFlowLocations []sarifStep
	Invocations         []struct{ ExecutionSuccessful *bool }
	Results             []sarifResult
}

type sarifComponent struct{ Rules []sarifRule }

type sarifRule struct {
	ID             string
	MessageStrings map[string]sarifMessage
	Properties     struct{ Tags any } // which may name CWEs
}

type sarifMessage struct {
	Text, ID  string
	Arguments []any
}

// UnmarshalJSON also takes a bare string, which some tools write.
func (m *sarifMessage) UnmarshalJSON(data []byte) error {
	type object sarifMessage
	if json.Unmarshal(data, (*object)(m)) != nil {
		_ = json.Unmarshal(data, &m.Text) // a result does without its message
	}
	return nil
}

type sarifArtifact struct {
	URI, URIBaseID string
	Index          *int
}

type sarifResult struct {
	RuleID    string
	RuleIndex *int
	Rule      struct {
		ID            string
		Index         *int
		ToolComponent struct{ Index *int }
	}
	Message             sarifMessage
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

// sarifResults gathers the open results of one or more logs.
type sarifResults struct {
	entries []Entry
	wanted  int // also those without a place
	rules   map[string]bool
	notRun  string // why a run has no results, if one has none for such a reason
}

func (s *sarifResults) add(log *sarifLog, rules []string) error {
	if version, ok := log.Version.(string); ok && !strings.HasPrefix(version, "2.") {
		return fmt.Errorf("this is SARIF %s; have the tool write SARIF 2.1", clip(version))
	}
	if s.rules == nil {
		s.rules = map[string]bool{}
	}
	for _, run := range log.Runs {
		byID := map[string]sarifRule{}
		for _, component := range append(run.Tool.Extensions, run.Tool.Driver) {
			for _, rule := range component.Rules {
				s.rules[rule.ID], byID[rule.ID] = true, rule
			}
		}
		for _, result := range run.Results {
			id := run.ruleID(result)
			if s.rules[id] = true; result.isOpen() && (len(rules) == 0 || slices.Contains(rules, id)) {
				rule := byID[id]
				rule.ID = id
				s.wanted++
				s.entries = append(s.entries, run.entries(result, rule)...)
			}
		}
		if len(run.Results) == 0 {
			s.notRun = cmp.Or(run.failure(), s.notRun)
		}
	}
	if len(s.entries) > MaxEntries {
		return errTooMany
	}
	return nil
}

func (s *sarifResults) finish(rules []string) ([]Entry, error) {
	if s.wanted == 0 && s.notRun != "" {
		return nil, fmt.Errorf("%s: %s; run the analyser again", NotAnalysed, s.notRun)
	}
	switch err := checkRules(rules, s.rules); {
	case err != nil:
		return nil, err
	case s.wanted == 0:
		return nothing("it has no open results"), nil
	case len(s.entries) == 0:
		return nil, errors.New("none of its results has a file and a line, or a function")
	case s.notRun != "":
		return append(s.entries, Entry{cause: NotAnalysed, problem: s.notRun}), nil
	}
	return s.entries, nil
}

// checkRules refuses a rule that is likely misspelt.
func checkRules(rules []string, known map[string]bool) error {
	for _, rule := range rules {
		if !known[rule] && len(known) > 0 {
			return fmt.Errorf("it has no rule %q; its rules are %s", rule, clip(strings.Join(slices.Sorted(maps.Keys(known)), ", ")))
		}
	}
	return nil
}

// failure says why a run without results does not show that there are none, or returns "".
func (run *sarifRun) failure() string {
	for _, invocation := range run.Invocations {
		if ok := invocation.ExecutionSuccessful; ok != nil && !*ok {
			return "a run says that the analyser failed"
		}
	}
	if run.Results == nil { // a run that found nothing has an empty array
		return `a run's "results" is null or absent`
	}
	return ""
}

// ruleID finds a result's rule, which the tool's driver or one of its extensions defines.
func (run *sarifRun) ruleID(result sarifResult) string {
	component := run.Tool.Driver
	if index := result.Rule.ToolComponent.Index; index != nil && *index >= 0 {
		component = element(run.Tool.Extensions, index)
	}
	return cmp.Or(result.RuleID, result.Rule.ID, element(component.Rules, cmp.Or(result.Rule.Index, result.RuleIndex)).ID)
}

// text returns a result's message, which may be one of its rule's with the arguments filled in.
func (m sarifMessage) text(rule sarifRule) string {
	text := cmp.Or(m.Text, rule.MessageStrings[m.ID].Text)
	var pairs []string
	for i, argument := range m.Arguments {
		pairs = append(pairs, fmt.Sprintf("{%d}", i), clip(fmt.Sprint(argument)))
	}
	return sarifLink.ReplaceAllString(strings.NewReplacer(pairs...).Replace(text[:min(len(text), maxSpec)]), "$1")
}

var (
	// sarifLink matches a message's link to one of the result's related locations.
	sarifLink = regexp.MustCompile(`\[([^\]]*)\]\(\d+\)`)
	cweTag    = regexp.MustCompile(`(?i)cwe-\d+`)
)

// isOpen reports whether the result is a problem that nobody has dismissed.
func (r *sarifResult) isOpen() bool {
	for _, s := range r.Suppressions {
		if s.Status == "" || s.Status == "accepted" {
			return false
		}
	}
	return r.Kind != "pass" && r.Kind != "notApplicable" && r.BaselineState != "absent"
}

func (run *sarifRun) entries(result sarifResult, rule sarifRule) []Entry {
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
			e.setWarning(rule.ID, result.Message.text(rule), strings.Join(cweTag.FindAllString(fmt.Sprint(rule.Properties.Tags), -1), " "))
			e.flow, flow = flow, nil
			entries = append(entries, e)
		}
	}
	return entries
}

// entry leaves the column out: analysers give where an expression starts, and
// debug information gives where its operator is.
func (run *sarifRun) entry(location sarifLocation) (Entry, bool) {
	e := Entry{form: formWarning, File: run.path(location.PhysicalLocation.ArtifactLocation)}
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
