package fuzz

import (
	"fmt"
	"slices"
	"strings"

	"fgo/analysis"
	"fgo/analysis/target"
	"fgo/fuzz/internal/exports"
	"fgo/fuzz/internal/launch"
	"fgo/fuzz/internal/words"
	"fgo/internal/shell"
)

// advice returns warnings of what may make the search for the goals hopeless from the start.
func (s *subject) advice(args []string) (warnings []string) {
	unrouted := slices.DeleteFunc(slices.Clone(s.Targets), func(t target.Target) bool { return !t.IsGoal() || !t.Unrouted })
	if len(unrouted) > 0 {
		warnings = append(warnings, fmt.Sprintf("no call leads from the program's entry to %s, such as %s; another program or harness may reach that code",
			words.Count(len(unrouted), "goal"), unrouted[0].Spec))
	}
	if goal, funcs := s.wayIn(); funcs != nil {
		warnings = append(warnings, fmt.Sprintf("a harness can get to %s by calling %s", goal, exports.Names(funcs)))
	}
	if traits, err := launch.Inspect(s.plain.launch.Path); err != nil || traits.Harness || s.Options != nil {
		return warnings
	}
	for _, t := range s.Targets {
		if t.IsGoal() && t.Report != nil && t.Report.Command != nil && !slices.Equal(flagsOf(t.Report.Command[1:]), flagsOf(args)) {
			return append(warnings, fmt.Sprintf("the report's command line has other options than this one, and its bug may need them: %s; give them, or add --vary-options",
				strings.TrimPrefix(shell.Join(t.Report.Command...), "'' ")))
		}
	}
	return warnings
}

// wayIn returns the first goal without a route that some exported functions lead to, and the nearest of those.
func (s *subject) wayIn() (goal string, funcs []analysis.Func) {
	finder := exports.New(s.Program)
	for _, t := range s.Targets {
		if t.IsGoal() && t.Unrouted {
			if funcs := finder.Nearest(t.Blocks); funcs != nil {
				return t.Spec, funcs
			}
		}
	}
	return "", nil
}

// flagsOf returns the arguments that are plainly no file's name, sorted.
func flagsOf(args []string) []string {
	return slices.Sorted(slices.Values(slices.DeleteFunc(slices.Clone(args), func(arg string) bool {
		return !strings.HasPrefix(arg, "-") && strings.Trim(arg, "0123456789,:") != ""
	})))
}
