package report

import (
	"cmp"
	"encoding/json"
	"io"
	"net/url"
	"path/filepath"
	"slices"
	"strings"

	"fgo/fuzz/internal/status"
	"fgo/fuzz/internal/words"
	"fgo/internal/textfile"
)

const (
	sarifSchema    = "https://docs.oasis-open.org/sarif/sarif/v2.1.0/errata01/os/schemas/sarif-schema-2.1.0.json"
	sourceRootID   = "SRCROOT"
	notReachedRule = "goal-not-reached"
)

// object is a JSON object. SARIF nests a dozen kinds of them that are each built once.
type object = map[string]any

// SARIF writes a SARIF 2.1 log with a result for each bug and each goal not
// reached. Files under root, an absolute path, are named relative to it.
func (c *Campaign) SARIF(w io.Writer, root string) error {
	r := &c.result
	log := sarif{campaign: c, root: root, rules: []object{}, results: []object{}}
	for _, crash := range words.Present(r) {
		log.addBug(crash)
	}
	for _, t := range words.Goals(r) {
		if !t.Reached() {
			log.addGoal(t)
		}
	}
	notes := []object{}
	if r.Error != nil {
		notes = append(notes, object{"level": "error", "message": message(*r.Error)})
	}
	for _, warning := range words.Warnings(r) {
		notes = append(notes, object{"level": "warning", "message": message(warning.Text)})
	}
	encoder := json.NewEncoder(w)
	encoder.SetIndent("", "  ")
	return encoder.Encode(object{"$schema": sarifSchema, "version": "2.1.0", "runs": []object{{
		"tool":               object{"driver": object{"name": "fgo", "rules": log.rules}},
		"originalUriBaseIds": object{sourceRootID: object{"uri": fileURI(strings.TrimSuffix(root, "/") + "/")}},
		"invocations":        []object{{"executionSuccessful": r.State != status.Failed, "toolExecutionNotifications": notes}},
		"results":            log.results,
		"properties":         object{"verdict": r.Verdict, "state": r.State, "execs": r.Execs, "elapsedSeconds": r.ElapsedS},
	}}})
}

type sarif struct {
	campaign       *Campaign
	root           string
	rules, results []object
}

func (s *sarif) add(rule, description string, result object) {
	index := slices.IndexFunc(s.rules, func(r object) bool { return r["id"] == rule })
	if index < 0 {
		index = len(s.rules)
		s.rules = append(s.rules, object{"id": rule, "shortDescription": message(description)})
	}
	result["ruleId"], result["ruleIndex"] = rule, index
	s.results = append(s.results, result)
}

func (s *sarif) addBug(crash status.Crash) {
	text := words.Bug(crash) + ": " + strings.Join(words.BugNotes(&s.campaign.result, crash), "; ") + "."
	if crash.Reproduce != "" {
		text += " Reproduce with: " + crash.Reproduce
	}
	// A forge can only annotate its own files, so a frame in a system header gives way.
	site := words.Site(crash)
	if i := slices.IndexFunc(crash.Frames, func(f status.Frame) bool { return s.relative(f.File) != "" }); i >= 0 {
		site = crash.Frames[i]
	}
	result := object{
		"level":               "error",
		"message":             message(text),
		"locations":           []object{s.location(site.Function, cmp.Or(site.File, s.campaign.result.Program), site.Line)},
		"partialFingerprints": object{"fgoBug/v1": crash.ID},
		"properties":          object{"input": s.campaign.path(&crash.Input), "reproduce": crash.Reproduce, "flaky": crash.Flaky, "new": crash.New},
	}
	if !crash.New {
		result["level"] = "note"
	}
	var frames []object
	for _, f := range crash.Frames {
		frames = append(frames, object{"location": s.location(f.Function, f.File, f.Line)})
	}
	if frames != nil {
		result["stacks"] = []object{{"frames": frames}}
	}
	kind := cmp.Or(crash.Kind, "crash")
	s.add(kind, "An input makes the program fail: "+kind+".", result)
}

func (s *sarif) addGoal(t status.Target) {
	text := "No input reached " + words.Target(t) + "."
	result := object{"level": "note", "locations": []object{s.location(t.Function, t.File, t.Line)}}
	if b := t.Blocker; b != nil {
		if b.At != nil {
			text += " Runs stop at " + words.In(words.Position(b.At.File, b.At.Line), b.At.Function) + "."
			stop := s.location(b.At.Function, b.At.File, b.At.Line)
			stop["message"] = message("Runs stop here.")
			result["relatedLocations"] = []object{stop}
		}
		text += " " + b.Message
		if b.Needs != "" {
			text += " It needs " + b.Needs + "."
		}
	}
	result["message"] = message(text)
	s.add(notReachedRule, "The fuzzer did not reach this line, so it is untested.", result)
}

// relative returns file relative to the source root, or "" if it lies outside.
func (s *sarif) relative(file string) string {
	if filepath.IsAbs(file) {
		file, _ = filepath.Rel(s.root, file) // on an error it is empty, which is not local
	}
	if !filepath.IsLocal(file) {
		return ""
	}
	return filepath.Clean(file)
}

func (s *sarif) location(function, file string, line int) object {
	location := object{}
	if function != "" {
		location["logicalLocations"] = []object{{"fullyQualifiedName": textfile.Printable(function), "kind": "function"}}
	}
	if file == "" {
		return location
	}
	artifact := object{"uri": fileURI(file)}
	if rel := s.relative(file); rel != "" {
		artifact = object{"uri": fileURI(rel), "uriBaseId": sourceRootID}
	}
	physical := object{"artifactLocation": artifact}
	if line > 0 {
		physical["region"] = object{"startLine": line}
	}
	location["physicalLocation"] = physical
	return location
}

func fileURI(path string) string {
	u := url.URL{Path: path}
	if filepath.IsAbs(path) {
		u.Scheme = "file"
	}
	return u.String()
}

// messageEscapes keeps text from reading as a SARIF placeholder or an embedded link.
var messageEscapes = strings.NewReplacer("{", "{{", "}", "}}", "](", "] (")

func message(text string) object {
	return object{"text": messageEscapes.Replace(textfile.Printable(text))}
}
