package report

import (
	"fmt"
	"io"
	"strings"

	"fgo/fuzz/internal/status"
	"fgo/fuzz/internal/words"
	"fgo/internal/textfile"
)

// GitHub refuses a comment of more than 65,536 characters. These limits, in
// bytes, leave room for the rest.
const (
	maxListBytes    = 20 << 10 // for the goals, and again for the bugs
	maxWarningBytes = 4 << 10  // and again for the hangs
	maxCellBytes    = 100
	maxTextBytes    = 1000 // for one name or sentence
)

// maxFrames is how much of a stack a pull request is shown.
const maxFrames = 12

// Markdown writes a summary that fits in a comment on a pull request.
func (c *Campaign) Markdown(w io.Writer) error {
	r := &c.result
	if len(r.Harnesses) > 0 {
		_, err := io.WriteString(w, c.comment())
		return err
	}
	var b strings.Builder
	fmt.Fprintf(&b, "## fgo: %s\n\n%s\n\n", prose(words.Verdict(r.Verdict)), prose(words.Headline(r)))
	for _, caveat := range words.Caveats(r) {
		fmt.Fprintf(&b, "%s\n\n", prose(caveat))
	}
	fmt.Fprintf(&b, "%s Covered %s.\n", prose(words.Effort(r)), words.Coverage(r))
	if r.Error != nil {
		fmt.Fprintf(&b, "\n**Error:** %s\n", prose(*r.Error))
	}
	for i, row := range words.ByFile(r) {
		if i == 0 {
			b.WriteString("\n| File | Crashed | Reached | Not reached |\n|---|--:|--:|--:|\n")
		}
		fmt.Fprintf(&b, "| %s | %d | %d | %d |\n", prose(textfile.Clip(row.File, maxCellBytes)), row.Crashed, row.Reached, row.NotReached)
	}
	section(&b, "Bugs", words.Bugs(r), maxListBytes, func(bug status.Crash) string { return c.markdownBug(bug, words.BugNotes(r, bug)) })
	section(&b, "Hangs", r.HangSites, maxWarningBytes, func(h status.Hang) string { return c.markdownBug(h.AsCrash(), words.HangNotes(r, h)) })
	section(&b, "Goals", append(words.Goals(r), words.Unresolved(r)...), maxListBytes, func(t status.Target) string {
		text := c.markdownGoal(t)
		for _, f := range words.GoalFacts(r, t) {
			text += "  - " + f.Label + ": " + prose(f.Value) + "\n"
		}
		return text
	})
	section(&b, "Warnings", words.Warnings(r), maxWarningBytes, func(w words.Warning) string { return "- " + prose(w.Text) + "\n" })
	_, err := io.WriteString(w, b.String())
	return err
}

// section writes a heading and as many items as fit in limit bytes.
func section[T any](b *strings.Builder, title string, items []T, limit int, write func(T) string) {
	if len(items) == 0 {
		return
	}
	fmt.Fprintf(b, "\n### %s\n\n", title)
	for i, item := range items {
		text := write(item)
		if limit -= len(text); limit < 0 {
			fmt.Fprintf(b, "- and %s more, which %s lists\n", words.Number(len(items)-i), code(status.ResultFile))
			return
		}
		b.WriteString(text)
	}
}

func (c *Campaign) markdownBug(crash status.Crash, notes []string) string {
	var stack []string
	for i, f := range crash.Frames[:min(len(crash.Frames), maxFrames)] {
		stack = append(stack, textfile.Clip(fmt.Sprintf("#%d %s", i, words.In(words.Path(c.result.WorkDir, f.File, f.Line), f.Function)), maxTextBytes))
	}
	text := fmt.Sprintf("- **%s** at %s: %s\n", prose(crash.Kind), code(words.Where(crash)), prose(strings.Join(notes, "; ")))
	text += fence("text", stack...)
	text += "  Input: " + code(c.path(&crash.Input)) + "\n"
	if crash.Reproduce != "" {
		text += fence("sh", crash.Reproduce)
	}
	return text
}

func (c *Campaign) markdownGoal(t status.Target) string {
	text := fmt.Sprintf("- **%s** %s", words.Progress(t), code(words.Target(t)))
	input := func(path *string) string {
		if c.path(path) == "" {
			return "\n"
		}
		return ", input " + code(c.path(path)) + "\n"
	}
	b := t.Blocker
	switch {
	case !t.IsGoal():
		return text + ": " + prose(t.Reason) + "\n"
	case t.Status == status.TargetCrashed:
		return text + strings.TrimPrefix(words.Crashed(t), "crashed") + input(t.CrashInput)
	case t.Reached():
		return text + strings.TrimPrefix(words.Reached(t), "reached") + input(t.ReachedInput)
	case b == nil:
		return text + "\n"
	}
	text += ". " + prose(b.Message) + "\n"
	if b.At != nil {
		text += "  - Stops at " + code(words.In(words.Position(b.At.File, b.At.Line), b.At.Function))
		if b.At.Text != "" {
			text += ": " + code(b.At.Text)
		}
		text += "\n"
	}
	if b.Needs != "" {
		text += "  - Needs " + prose(b.Needs) + "\n"
	}
	if c.path(b.Input) != "" {
		text += "  - Closest input: " + code(c.path(b.Input)) + "\n"
	}
	return text
}

// prose makes s read as it is outside code. A word joiner keeps a forge from
// turning @name and #1 into links that notify somebody.
func prose(s string) string {
	s = textfile.Clip(s, maxTextBytes)
	var b strings.Builder
	for i, r := range s {
		starter := i == 0 && strings.ContainsRune("+-=", r)
		link := strings.HasPrefix(s[i:], "://") || r == '.' && strings.HasSuffix(s[:i], "www")
		if starter || link || strings.ContainsRune("\\`*_[]<>#|~&$", r) {
			b.WriteByte('\\')
		}
		b.WriteRune(r)
		if r == '@' || r == '#' {
			b.WriteString("&#8288;")
		}
	}
	return b.String()
}

// ticks returns a run of at least n backticks that does not occur in s.
func ticks(s string, n int) string {
	run := strings.Repeat("`", n)
	for strings.Contains(s, run) {
		run += "`"
	}
	return run
}

func code(s string) string {
	s = textfile.Clip(s, maxTextBytes)
	mark := ticks(s, 1)
	if len(mark) > 1 || s == "" {
		s = " " + s + " "
	}
	return mark + s + mark
}

// fence writes lines as a code block inside a list item.
func fence(language string, lines ...string) string {
	if len(lines) == 0 {
		return ""
	}
	body := ""
	for _, line := range lines {
		body += "  " + textfile.Printable(line) + "\n"
	}
	mark := "  " + ticks(body, 3)
	return mark + language + "\n" + body + mark + "\n"
}
