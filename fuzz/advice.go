package fuzz

import (
	"fmt"
	"os"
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

// outputAdvice warns of an argument that seems to name an output which confinement forbids.
func (c *Config) outputAdvice() []string {
	at := slices.IndexFunc(c.Args, func(arg string) bool { return strings.Contains(arg, "@@") })
	if !c.Confine || len(c.Writable) > 0 || at < 0 {
		return nil
	}
	for i, arg := range c.Args {
		isOutput := i > 0 && (c.Args[i-1] == "-o" || i > at && !strings.HasPrefix(c.Args[i-1], "-"))
		if info, err := os.Stat(arg); isOutput && !strings.HasPrefix(arg, "-") && !strings.Contains(arg, "@@") && (err != nil || info.Mode().IsRegular() && c.Args[i-1] == "-o") {
			return []string{fmt.Sprintf("if %s is an output, the confined program cannot write it; write @@.out in its place", shell.Quote(arg))}
		}
	}
	return nil
}

// idleAFLVariables lists the AFL_ variables that are set, and that neither fgo nor fgo-cc reads.
func idleAFLVariables() (idle []string) {
	read := strings.Fields(`NO_AFFINITY EARLY_FORKSERVER NO_UI PRELOAD CUSTOM_MUTATOR_LIBRARY
		CC CXX QUIET HARDEN NO_BUILTIN USE_ASAN USE_LSAN USE_MSAN USE_TSAN USE_UBSAN`)
	for _, pair := range os.Environ() {
		name, value, _ := strings.Cut(pair, "=")
		if rest, ok := strings.CutPrefix(name, "AFL_"); ok && value != "" && !slices.Contains(read, rest) {
			idle = append(idle, fmt.Sprintf("%.80s", name))
		}
	}
	return slices.Sorted(slices.Values(idle))
}
