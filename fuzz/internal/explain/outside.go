package explain

import (
	"slices"
	"strings"

	"fgo/analysis"
	"fgo/fuzz/internal/blame"
	"fgo/fuzz/internal/status"
)

// Blame says of each blocking branch whether an option or the environment decides it. It reads much of
// the source, so it is for a campaign's end. varied says that the campaign has searched the options.
func (e *Explainer) Blame(targets []status.Target, run Coverage, varied bool) {
	const mostBlamed = 256
	finder := blame.New(e.program.Files, func(path string) string {
		if s := e.sources.file(path); !s.edited && !strings.HasPrefix(path, "/usr/include/") {
			return strings.Join(s.lines, "\n")
		}
		return ""
	})
	for i := range targets[:min(len(targets), mostBlamed)] {
		b, g := targets[i].Blocker, e.goals[targets[i].Spec]
		if b == nil || b.Kind != status.Branch || g == nil || len(g.way.blocks) < 2 {
			continue
		}
		c := e.handlerAhead(finder, g.way.blocks)
		if c.Options == nil {
			c = finder.Branch(blame.Place{File: b.At.File, Line: b.At.Line})
		}
		// If the option's handler has run, it is the input's part of the test that is in the way.
		if !c.Outside || c.Input && (len(c.Options)+len(c.Variables) == 0 || slices.ContainsFunc(c.Setters, func(p blame.Place) bool { return e.placeRan(p, run) })) {
			continue
		}
		b.NotInput, b.Options, b.Environment = !c.Input, c.Options, c.Variables
		b.Message = strings.Replace(b.Message, neverWent, causeText(c, varied), 1)
	}
}

// handlerAhead returns the options in whose handler a way leaves its first function, unless it began there.
func (e *Explainer) handlerAhead(finder *blame.Finder, way []analysis.BlockID) blame.Cause {
	handles := func(b analysis.BlockID) []string {
		for _, l := range slices.Backward(e.program.Blocks[b].Lines) {
			if names := finder.Handles(blame.Place{File: e.program.Files[l.File], Line: int(l.Line)}, int(l.Column)); names != nil {
				return names
			}
		}
		return nil
	}
	last := 0
	for last+1 < len(way) && !e.isCall(way[last], way[last+1]) {
		last++
	}
	if names := handles(way[last]); names != nil && !slices.Equal(names, handles(way[0])) {
		return blame.Cause{Options: names, Outside: true}
	}
	return blame.Cause{}
}

func (e *Explainer) placeRan(p blame.Place, run Coverage) bool {
	file := int32(slices.Index(e.program.Files, p.File))
	for b := range e.program.Blocks {
		if slices.ContainsFunc(e.program.Blocks[b].Lines, func(l analysis.Line) bool { return l.File == file && int(l.Line) == p.Line }) && run.Ran(analysis.BlockID(b)) {
			return true
		}
	}
	return false
}

func causeText(c blame.Cause, varied bool) string {
	const mostNamed = 5
	var causes []string
	for _, kind := range []struct {
		what  string
		names []string
	}{{"the option ", c.Options}, {"the environment variable ", c.Variables}} {
		if names := kind.names; len(names) > mostNamed {
			causes = append(causes, kind.what+strings.Join(names[:mostNamed], ", ")+" or others")
		} else if len(names) > 0 {
			causes = append(causes, kind.what+strings.Join(names, " or "))
		}
	}
	text := "No input decides this branch: it depends on " + strings.Join(causes, ", and on ") + "."
	if c.Input {
		text = neverWent + " It depends in part on " + strings.Join(causes, ", and on ") + "."
	} else if causes == nil {
		return "No input decides this branch: it depends on how the program is started."
	}
	if len(c.Options) > 0 && !varied {
		text += " Change the command line, or add --vary-options."
	}
	return text
}
