package screen

import (
	"fmt"
	"io"
	"path/filepath"
	"strings"

	"fgo/fuzz/internal/status"
	"fgo/fuzz/internal/words"
	"fgo/internal/shell"
	"fgo/internal/textfile"
)

// What the summary lists before it points to result.json for the rest.
const (
	maxSummaryGoals      = 200
	maxSummaryUnresolved = 10
	maxSummaryBugs       = 25
	maxSummaryFrames     = 8
)

// Summary writes the closing summary of a campaign. Dir is the folder of its
// result.json, as the user would type it.
func Summary(w io.Writer, r *status.Result, dir string) error {
	s := summary{r: r, dir: dir, explained: map[status.Place]string{}}
	s.line("Verdict: %s. %s", words.Verdict(r.Verdict), words.Headline(r))
	for _, caveat := range words.Caveats(r) {
		s.line("%s", caveat)
	}
	s.line("%s Covered %s.", words.Effort(r), words.Coverage(r))
	for i, h := range r.Harnesses {
		if i == 0 {
			s.heading("Harnesses")
		}
		s.line("  %s: %s", h.Name, words.Harness(h))
	}
	s.table()
	s.goals()
	s.bugs()
	s.hangs()
	if facts := words.Cut(r); r.Cut != nil && r.CutExecs > 0 {
		s.heading("Cuts")
		for _, f := range facts {
			s.line("  %-16s%s", f.Label, f.Value)
		}
	}
	if warnings := words.Warnings(r); len(warnings) > 0 {
		s.heading("Warnings")
		for _, warning := range warnings {
			s.line("  %s", warning.Text)
		}
	}
	s.heading("Details: fgo report " + shell.Quote(dir))
	if command := words.NextStep(r); command != "" {
		s.line("To go on: %s", command)
	}
	_, err := io.WriteString(w, s.text.String())
	return err
}

type summary struct {
	r         *status.Result
	dir       string
	text      strings.Builder
	explained map[status.Place]string // the first goal that stops at each place
}

func (s *summary) line(format string, args ...any) {
	s.text.WriteString(textfile.Printable(fmt.Sprintf(format, args...)) + "\n")
}

func (s *summary) heading(text string) {
	s.text.WriteString("\n")
	s.line("%s", text)
}

func (s *summary) field(label, value string) { s.line("    %-11s%s", label, value) }

func (s *summary) file(label string, path *string) {
	if path != nil && *path != "" {
		s.field(label, shell.Quote(filepath.Join(s.dir, *path)))
	}
}

func (s *summary) rest(total, shown int) {
	if total > shown {
		s.line("  and %s more in %s", words.Number(total-shown), filepath.Join(s.dir, status.ResultFile))
	}
}

func (s *summary) table() {
	rows := words.ByFile(s.r)
	if len(rows) > 0 {
		s.heading("  crashed  reached  not reached")
	}
	for _, row := range rows {
		s.line("  %7d  %7d  %11d  %s", row.Crashed, row.Reached, row.NotReached, row.File)
	}
}

func (s *summary) goals() {
	goals, unresolved := words.Goals(s.r), words.Unresolved(s.r)
	if len(goals)+len(unresolved) == 0 {
		return
	}
	s.heading("Goals")
	for _, t := range goals[:min(len(goals), maxSummaryGoals)] {
		switch t.Status {
		case status.TargetCrashed:
			s.line("  %s: %s", words.Target(t), words.Crashed(t))
			s.file("input", t.CrashInput)
		case status.TargetReached:
			s.line("  %s: %s", words.Target(t), words.Reached(t))
			s.file("input", t.ReachedInput)
			s.file("minimised", t.MinimizedInput)
		default:
			s.line("  %s: not reached", words.Target(t))
			s.blocker(t)
		}
		for _, f := range words.GoalFacts(s.r, t) {
			s.field(f.Label, f.Value)
		}
		if t.Reason != "" {
			s.field("note", t.Reason)
		}
	}
	s.rest(len(goals), maxSummaryGoals)
	for _, t := range unresolved[:min(len(unresolved), maxSummaryUnresolved)] {
		s.line("  %s: unresolved, %s", t.Spec, t.Reason)
	}
	s.rest(len(unresolved), maxSummaryUnresolved)
}

func (s *summary) blocker(t status.Target) {
	b := t.Blocker
	if b == nil {
		return
	}
	if b.At != nil && b.Next != nil {
		way := status.Place{File: b.At.File, Line: b.At.Line, Text: words.Position(b.Next.File, b.Next.Line) + b.Needs}
		if first, ok := s.explained[way]; ok {
			s.field("stops at", words.Position(b.At.File, b.At.Line)+", like "+first)
			return
		}
		s.explained[way] = t.Spec
	}
	s.field("why", b.Message)
	s.place("stops at", b.At)
	if b.Needs != "" {
		s.field("needs", b.Needs)
	}
	s.place("never ran", b.Next)
	s.file("closest", b.Input)
}

func (s *summary) place(label string, p *status.Place) {
	if p == nil {
		return
	}
	s.field(label, words.In(words.Path(s.r.WorkDir, p.File, p.Line), p.Function))
	if p.Text != "" && p.Edited {
		s.field("", "| "+p.Text+"  (the file is newer than the program)")
	} else if p.Text != "" {
		s.field("", "| "+p.Text)
	}
}

func (s *summary) bugs() {
	bugs := words.Bugs(s.r)
	if len(bugs) > 0 {
		s.heading("Bugs")
	}
	for _, c := range bugs[:min(len(bugs), maxSummaryBugs)] {
		s.bug(c, words.BugNotes(s.r, c))
	}
	s.rest(len(bugs), maxSummaryBugs)
}

func (s *summary) hangs() {
	hangs := s.r.HangSites
	if len(hangs) > 0 {
		s.heading("Hangs")
	}
	for _, h := range hangs[:min(len(hangs), maxSummaryBugs)] {
		s.bug(h.AsCrash(), words.HangNotes(s.r, h))
	}
	s.rest(len(hangs), maxSummaryBugs)
}

func (s *summary) bug(c status.Crash, notes []string) {
	s.line("  %s", words.Bug(c))
	s.line("    %s", strings.Join(notes, "; "))
	for i, f := range c.Frames[:min(len(c.Frames), maxSummaryFrames)] {
		s.line("    #%d %s", i, words.In(words.Path(s.r.WorkDir, f.File, f.Line), f.Function))
	}
	if more := len(c.Frames) - maxSummaryFrames; more > 0 {
		s.line("    and %s", words.Count(more, "more frame"))
	}
	s.file("input", &c.Input)
	s.file("minimised", c.MinimizedInput)
	s.file("report", c.Report)
	if c.Reproduce != "" {
		s.field("reproduce", c.Reproduce)
	}
}
