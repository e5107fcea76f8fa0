package screen

import (
	"fmt"
	"io"
	"strings"
	"sync"

	"fgo/fuzz/internal/status"
	"fgo/fuzz/internal/words"
	"fgo/internal/textfile"
)

// Progress lines come at a tenth of the time so far, within these limits in
// seconds. A day's log then has under 400, and no CI job takes it for silent.
const (
	minGapS = 5
	maxGapS = 300
)

// plain writes log lines, for files, pipes and CI.
type plain struct {
	mu       sync.Mutex
	out      io.Writer
	news     announcer
	started  bool
	startS   float64 // the campaign's time at the first update; not 0 after a resume
	elapsedS float64
	nextS    float64 // when the next progress line is due
}

func (p *plain) Update(r status.Result) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.elapsedS = r.ElapsedS
	if !p.started {
		p.started, p.startS, p.nextS = true, r.ElapsedS, r.ElapsedS+minGapS/10.0
	}
	for _, line := range p.news.news(&r) {
		p.write(line)
	}
	if r.ElapsedS >= p.nextS {
		p.write(progress(&r))
		p.nextS = r.ElapsedS + min(max((r.ElapsedS-p.startS)/10, minGapS), maxGapS)
	}
}

func (p *plain) Event(line string) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.write(line)
}

func (p *plain) Close() {}

func (p *plain) write(text string) {
	_, _ = fmt.Fprintln(p.out, logLine(p.elapsedS, text)) // a lost log must not end a campaign
}

func logLine(elapsedS float64, text string) string {
	return "[" + words.Clock(elapsedS) + "] " + textfile.Printable(strings.TrimRight(text, "\n"))
}

// progress sums up a campaign in one line.
func progress(r *status.Result) string {
	parts := []string{fmt.Sprintf("%s (%s/s)", words.Count(r.Execs, "run"), words.Amount(r.ExecsPerS))}
	if n := status.Count(r.Targets); n.Goals > 0 {
		parts = append(parts, fmt.Sprintf("reached %d/%d", n.Reached, n.Goals))
		if r.ClosestDistance != nil && n.Reached < n.Goals {
			parts = append(parts, "distance "+words.Amount(*r.ClosestDistance))
		}
	}
	parts = append(parts, words.Count(r.EdgesCovered, "edge"), "queue "+words.Number(r.QueueSize))
	if r.CutExecs > 0 {
		parts = append(parts, "cut "+words.ShareCut(r))
	}
	parts = append(parts, words.Count(len(words.Present(r)), "bug"))
	if r.Hangs > 0 {
		parts = append(parts, words.Count(r.Hangs, "hang"))
	}
	return strings.Join(parts, ", ")
}
