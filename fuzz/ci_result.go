package fuzz

import (
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"syscall"
	"time"

	"github.com/google/renameio/v2"

	"fgo/fuzz/internal/ci"
	"fgo/fuzz/internal/report"
	"fgo/fuzz/internal/screen"
	"fgo/fuzz/internal/status"
	"fgo/fuzz/internal/words"
	"fgo/internal/textfile"
)

// finish writes the one result, its reports and the summary.
func (s *suite) finish() (Outcome, error) {
	r := s.combine()
	var problems []error
	for _, m := range s.members {
		if m.Outcome == status.HarnessError {
			problems = append(problems, errors.New(textfile.Printable(m.Name+": "+m.Reason)))
		}
	}
	switch {
	case problems != nil:
		r.State, r.Error = status.Failed, new(errors.Join(problems...).Error())
	case s.ctx.Err() != nil:
		r.State = status.Interrupted
	case s.answered():
		r.State = status.GoalMet
	}
	s.judge(&r)
	problems = append(problems, s.write(&r))
	if err := screen.Summary(s.Summary, &r, s.Output); !errors.Is(err, syscall.EPIPE) {
		problems = append(problems, err)
	}
	return Outcome{Interrupted: s.ctx.Err() != nil, Missed: r.Gate.Outcome != status.GatePassed && !s.failed(), Failed: s.failed()}, errors.Join(problems...)
}

func (s *suite) combine() status.Result {
	var harnesses []status.Harness
	var results []*status.Result
	var aims []ci.Aim
	var unstarted []string
	for _, m := range s.members {
		r := m.notes
		if m.result != nil {
			r = *m.result
			r.Untested, r.Warnings = append(r.Untested, m.notes.Untested...), append(r.Warnings, m.notes.Warnings...)
			if len(r.Targets) == 0 {
				r.Targets = m.notes.Targets
			}
		} else if m.is(status.GateIncomplete) {
			unstarted = append(unstarted, m.Name)
		}
		harnesses, results, aims = append(harnesses, m.Harness), append(results, &r), append(aims, m.aim)
	}
	r := report.Combine(s.Output, harnesses, results)
	r.Targets = slices.DeleteFunc(r.Targets, func(t status.Target) bool { return t.Resolution == status.Unresolved && ci.Settled(t.Spec, aims) })
	for i, t := range r.Targets {
		// A harness's own campaign knows nothing of the others.
		for _, m := range s.members {
			if at := slices.IndexFunc(m.notes.Targets, func(u status.Target) bool { return u.Spec == t.Spec && u.Blocker != nil }); at >= 0 && words.HasNoRoute(t) {
				r.Targets[i].Blocker = m.notes.Targets[at].Blocker
			}
		}
	}
	r.State, r.Verdict = status.Budget, status.Judge(r.Targets, len(s.Targets) > 0)
	r.UpdatedAt, r.ElapsedS, r.Program, r.Workers = time.Now(), time.Since(s.began).Seconds(), s.Harnesses, s.Workers
	r.ExecsPerS = float64(r.Execs) / r.ElapsedS
	r.WorkDir, _ = os.Getwd()
	if vague := words.Unaimed(&r); len(vague) > 0 {
		r.Untested = slices.Insert(r.Untested, 0, fmt.Sprintf("The search could not aim at %s that may affect the harnesses, such as %s.", words.Count(len(vague), "change"), vague[0].Spec))
	}
	if far := words.OutOfReach(&r); len(far) > 0 {
		r.Untested = slices.Insert(r.Untested, 0, fmt.Sprintf("Untested: no harness can reach %s, such as %s.", words.Count(len(far), "target"), far[0].Spec))
	}
	if unstarted != nil {
		r.Untested = slices.Insert(r.Untested, 0, fmt.Sprintf("The job ended before %d of the harnesses had run a seed, such as %s.", len(unstarted), unstarted[0]))
	}
	r.Untested = append(r.Untested, s.untested...)
	return r
}

// judge passes the gate only if every harness has passed its own, or could run no target.
func (s *suite) judge(r *status.Result) {
	r.Gate = &status.Gate{FailOn: s.FailOn, Outcome: status.GatePassed}
	switch n := status.Count(r.Targets); {
	case s.failed():
		r.Gate.Outcome = status.GateFailed
	case r.State != status.Budget || slices.ContainsFunc(s.members, func(m *member) bool { return !m.ranWhole() && m.Outcome != status.HarnessDropped }):
		r.Gate.Outcome = status.GateIncomplete
	case r.Gate.FailOn.Has(status.OnUnreached) && (n.Reached < n.Goals || len(words.OutOfReach(r)) > 0 || n.Goals == 0 && len(r.Targets) > 0):
		r.Gate.Outcome = status.GateUnreached
	}
}

func (s *suite) write(r *status.Result) error {
	text, err := json.MarshalIndent(r, "", "  ")
	if err != nil {
		return err
	}
	if err := renameio.WriteFile(filepath.Join(s.Output, status.ResultFile), append(text, '\n'), 0o666); err != nil {
		return err
	}
	for name, format := range map[string]string{"report.html": ReportHTML, "comment.md": ReportMarkdown, "fgo.sarif": ReportSARIF} {
		data, err := Report(s.Output, format, s.SourceRoot)
		if err != nil {
			return err
		}
		if err := renameio.WriteFile(filepath.Join(s.Output, name), data, 0o666); err != nil {
			return err
		}
	}
	return nil
}
