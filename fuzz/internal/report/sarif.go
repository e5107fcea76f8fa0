package report

import (
	"cmp"
	"io"
	"net/url"
	"path/filepath"
	"slices"
	"strings"

	"github.com/owenrumney/go-sarif/v3/pkg/report/v210/sarif"

	"fgo/fuzz/internal/status"
	"fgo/fuzz/internal/words"
	"fgo/internal/textfile"
)

const (
	sarifSchema  = "https://docs.oasis-open.org/sarif/sarif/v2.1.0/errata01/os/schemas/sarif-schema-2.1.0.json"
	sourceRootID = "SRCROOT"
)

// SARIF writes a SARIF 2.1 log with a result for each bug, hang, warning and goal not
// reached. Files under root, an absolute path, are named relative to it.
func (c *Campaign) SARIF(w io.Writer, root string) error {
	r := &c.result
	invocation := sarif.NewInvocation().WithExecutionSuccessful(r.State != status.Failed)
	if r.Error != nil {
		invocation.AddToolExecutionNotification(sarif.NewNotification().WithLevel(sarif.LevelError).WithMessage(message(*r.Error)))
	}
	for _, warning := range words.Warnings(r) {
		invocation.AddToolExecutionNotification(sarif.NewNotification().WithLevel(sarif.LevelWarning).WithMessage(message(warning.Text)))
	}
	for _, caveat := range words.Caveats(r) {
		invocation.AddToolExecutionNotification(sarif.NewNotification().WithLevel(sarif.LevelNote).WithMessage(message(caveat)))
	}
	run := sarif.NewRun().WithTool(sarif.NewTool().WithDriver(sarif.NewToolComponent().WithName("fgo"))).AddInvocation(invocation)
	run.WithColumnKind("utf16CodeUnits")
	run.OriginalUriBaseIds = map[string]sarif.ArtifactLocation{
		sourceRootID: *sarif.NewSimpleArtifactLocation(fileURI(strings.TrimSuffix(root, "/") + "/")),
	}
	run.Properties = &sarif.PropertyBag{Properties: sarif.Properties{
		"verdict": r.Verdict, "state": r.State, "execs": r.Execs, "elapsedSeconds": r.ElapsedS,
	}}
	log := sarifLog{c, root, run, map[string]*scannedFile{}}
	for _, crash := range words.Present(r) {
		log.addBug(crash, words.BugNotes(r, crash), sarif.LevelError)
	}
	for _, h := range r.HangSites {
		hang := h.AsCrash()
		hang.ID = "hang in " + words.Site(hang).Function
		log.addBug(hang, words.HangNotes(r, h), sarif.LevelWarning)
	}
	for _, t := range words.Goals(r) {
		if !t.Reached() {
			log.addGoal(t)
		} else if words.Claim(t) != "" {
			log.addClaim(t)
		}
	}
	report := sarif.NewReport().AddRun(run)
	report.Schema = sarifSchema
	if err := report.PrettyWrite(w); err != nil {
		return err
	}
	_, err := io.WriteString(w, "\n")
	return err
}

type sarifLog struct {
	campaign *Campaign
	root     string
	run      *sarif.Run
	files    map[string]*scannedFile
}

// rule is a kind of result, with the texts that a forge shows for it.
type rule struct{ id, short, more, help string }

var (
	notReached = rule{"goal-not-reached", "The fuzzer did not reach this line, so it is untested.",
		"That is no proof that no input can.", "Add a seed or a harness that runs this code, or give fgo more time."}
	notConfirmed = rule{"warning-not-confirmed", "The line of an analyser's warning ran, and no crash confirmed it.",
		"That is no proof that the warning is false.", "Check that the build has the sanitizer for this kind of bug, or give fgo more time."}
	confirmed = rule{"warning-confirmed", "A crash confirms an analyser's warning.",
		"An input makes the program fail there, in a way that fits the warning.", "Fix the bug; the crash has a result of its own, with the command that reproduces it."}
)

func bugRule(kind string) rule {
	return rule{kind, "An input makes the program fail: " + kind + ".", "The fuzzer has saved the input, and the result has its stack.",
		"Run the command in the result's message to see the failure. After a fix, keep the input as a seed."}
}

// add starts a result of a rule, at a place or else at the program.
func (s *sarifLog) add(r rule, function, file string, line int) *sarif.Result {
	text := func(text string) *sarif.MultiformatMessageString {
		return &sarif.MultiformatMessageString{Text: message(text).Text}
	}
	s.run.AddRule(r.id).WithShortDescription(text(r.short)).WithFullDescription(text(r.short + " " + r.more)).WithHelp(text(r.help))
	result := s.run.CreateResultForRule(r.id).AddLocation(s.location(function, cmp.Or(file, s.campaign.result.Program), line))
	result.PartialFingerprints = map[string]string{}
	if f := s.source(file); f.has(line) {
		result.PartialFingerprints["primaryLocationLineHash"] = f.hashes[line-1]
	}
	return result
}

// source reads a file, if it lies under the root.
func (s *sarifLog) source(file string) *scannedFile {
	rel := s.relative(file)
	if s.files[rel] == nil {
		s.files[rel] = readScannedFile(filepath.Join(s.root, rel))
	}
	return s.files[rel]
}

// addFlow repeats a stack as a code flow, which GitHub shows: outermost first, and only frames with a line.
func (s *sarifLog) addFlow(result *sarif.Result, frames []status.Frame) {
	flow := sarif.NewThreadFlow()
	for _, f := range slices.Backward(frames) {
		if f.File != "" && f.Line > 0 {
			flow.AddLocation(sarif.NewThreadFlowLocation().WithLocation(s.location(f.Function, f.File, f.Line).WithMessage(message(cmp.Or(f.Function, "??")))))
		}
	}
	if len(flow.Locations) > 0 {
		result.AddCodeFlow(sarif.NewCodeFlow().AddThreadFlow(flow))
	}
}

// addBug gives a bug a result of a level, or a note if the bug is not new.
func (s *sarifLog) addBug(crash status.Crash, notes []string, level string) {
	text := words.Bug(crash) + ": " + strings.Join(notes, "; ") + "."
	if crash.Reproduce != "" {
		text += " Reproduce with: " + crash.Reproduce
	}
	// A forge can only annotate its own files, so a frame in a system header gives way.
	site := words.Site(crash)
	if i := slices.IndexFunc(crash.Frames, func(f status.Frame) bool { return s.relative(f.File) != "" }); i >= 0 {
		site = crash.Frames[i]
	}
	result := s.add(bugRule(cmp.Or(crash.Kind, "crash")), site.Function, site.File, site.Line).WithLevel(level).WithMessage(message(text))
	result.PartialFingerprints["fgoBug/v1"] = crash.ID
	result.Properties = &sarif.PropertyBag{Properties: sarif.Properties{
		"input": s.campaign.path(&crash.Input), "reproduce": crash.Reproduce, "flaky": crash.Flaky, "new": crash.New,
	}}
	if !crash.New {
		result.Level = sarif.LevelNote
	}
	if len(crash.Frames) > 0 {
		stack := sarif.NewStack()
		for _, f := range crash.Frames {
			stack.AddFrame(sarif.NewStackFrame().WithLocation(s.location(f.Function, f.File, f.Line)))
		}
		s.addFlow(result.AddStack(stack), crash.Frames)
	}
}

// addClaim gives a warning whose line ran its outcome.
func (s *sarifLog) addClaim(t status.Target) {
	rule, level := notConfirmed, sarif.LevelNote
	if t.Status == status.TargetCrashed {
		rule, level = confirmed, sarif.LevelError
	}
	s.add(rule, t.Function, t.File, t.Line).WithLevel(level).WithMessage(message(words.Target(t) + "." + s.facts(t)))
}

func (s *sarifLog) facts(t status.Target) (text string) {
	for _, f := range words.GoalFacts(&s.campaign.result, t) {
		text += " " + f.Label + ": " + f.Value + "."
	}
	return text
}

func (s *sarifLog) addGoal(t status.Target) {
	text := "No input reached " + words.Target(t) + "."
	result := s.add(notReached, t.Function, t.File, t.Line).WithLevel(sarif.LevelNote)
	if b := t.Blocker; b != nil {
		if b.At != nil {
			text += " Runs stop at " + words.In(words.Position(b.At.File, b.At.Line), b.At.Function) + "."
			result.AddRelatedLocation(s.location(b.At.Function, b.At.File, b.At.Line).WithMessage(message("Runs stop here.")))
		}
		text += " " + b.Message
		if b.Needs != "" {
			text += " It needs " + b.Needs + "."
		}
	}
	result.Message = message(text + s.facts(t))
}

// relative returns file relative to the source root, or "" if it lies outside.
func (s *sarifLog) relative(file string) string {
	if filepath.IsAbs(file) {
		file, _ = filepath.Rel(s.root, file) // on an error it is empty, which is not local
	}
	if !filepath.IsLocal(file) {
		return ""
	}
	return filepath.Clean(file)
}

func (s *sarifLog) location(function, file string, line int) *sarif.Location {
	location := sarif.NewLocation()
	if function != "" {
		location.AddLogicalLocation(sarif.NewLogicalLocation().WithFullyQualifiedName(textfile.Printable(function)).WithKind("function"))
	}
	if file == "" {
		return location
	}
	artifact := sarif.NewSimpleArtifactLocation(fileURI(file))
	if rel := s.relative(file); rel != "" {
		artifact.WithURI(fileURI(rel)).WithURIBaseID(sourceRootID)
	}
	physical := sarif.NewPhysicalLocation().WithArtifactLocation(artifact)
	if line > 0 {
		start, end := s.source(file).columns(line)
		physical.Region = sarif.NewRegion().WithStartLine(line).WithStartColumn(start).WithEndLine(line).WithEndColumn(end)
	}
	return location.WithPhysicalLocation(physical)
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

func message(text string) *sarif.Message {
	return sarif.NewTextMessage(messageEscapes.Replace(textfile.Printable(text)))
}
