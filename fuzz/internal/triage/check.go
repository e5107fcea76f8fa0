package triage

import (
	"fmt"
	"slices"

	"fgo/analysis"
	"fgo/analysis/target"
	"fgo/fuzz/internal/launch"
	"fgo/internal/crashlog"
	"fgo/internal/textfile"
)

// AsksFor reports whether a goal comes from a report or a warning of that kind,
// or of a synonym of it.
func AsksFor(targets []target.Target, kind string) bool {
	wanted := crashlog.Report{Kind: kind}
	return slices.ContainsFunc(targets, func(t target.Target) bool {
		return t.IsGoal() && wanted.SameKind(t.Kind)
	})
}

// Checks returns the optional checks that the targets' reports need, for
// fuzzing and triage alike.
func Checks(targets []target.Target) launch.Mode {
	var mode launch.Mode
	for kind, check := range map[string]launch.Mode{
		crashlog.Leak:           launch.Leaks,
		crashlog.OutOfMemory:    launch.HugeAllocations,
		crashlog.UseAfterReturn: launch.UseAfterReturn,
	} {
		if AsksFor(targets, kind) {
			mode |= check
		}
	}
	return mode
}

// modules returns the paths of the executable and its instrumented libraries.
func (r *Runner) modules() []string {
	paths := []string{r.config.Launch.Path}
	if p := r.config.Program; p != nil && len(p.Modules) > 0 {
		for _, module := range p.Modules[1:] {
			paths = append(paths, module.Path)
		}
	}
	return paths
}

// sanitizers returns the build's sanitizers, as -fsanitize= names them.
func (r *Runner) sanitizers() ([]string, error) {
	t := r.traits
	for _, library := range r.modules()[1:] { // UBSan's checks may be in a library alone
		traits, err := launch.Inspect(library)
		if err != nil {
			return nil, err
		}
		t.UBSan = t.UBSan || traits.UBSan
	}
	var names []string
	for name, has := range map[string]bool{"address": t.ASan, "leak": t.LSan, "memory": t.MSan, "thread": t.TSan, "undefined": t.UBSan} {
		if has {
			names = append(names, name)
		}
	}
	slices.Sort(names)
	return names, nil
}

// CheckSanitizers returns an error if a goal comes from a report of a kind that
// this build can never show.
func (r *Runner) CheckSanitizers() error {
	have, err := r.sanitizers()
	if err != nil {
		return err
	}
	path := r.config.Launch.Path
	checked := map[string]bool{} // by file and sanitizer
	for _, t := range r.config.Targets {
		if !t.IsGoal() || t.Report == nil {
			continue
		}
		kind := t.Report.Kind
		needed := crashlog.DetectedBy(kind)
		// A kind such as a null pointer's use ends in a signal without any help.
		signals := t.Report.SameKind(crashlog.SEGV) || t.Report.SameKind(crashlog.FPE)
		if len(needed) == 0 || signals {
			continue
		}
		if !slices.ContainsFunc(needed, func(s string) bool { return slices.Contains(have, s) }) {
			return fmt.Errorf("the report is of a %s, which %s has no sanitizer to see; rebuild it with %s", kind, path, crashlog.SanitizerFlag(kind))
		}
		if t.Report.NeedsChecks() && !checked[t.File+needed[0]] {
			if err := r.checkCompiledWith(&t, needed[0]); err != nil {
				return err
			}
			checked[t.File+needed[0]] = true
		}
	}
	reports := slices.DeleteFunc(slices.Clone(r.config.Targets), func(t target.Target) bool { return t.Report == nil })
	if AsksFor(reports, crashlog.OutOfMemory) && !r.traits.ReservesMemory() && r.config.Launch.MemLimit == 0 {
		return fmt.Errorf("the report is of exhausted memory, which %s has no sanitizer to see; rebuild it with -fsanitize=address", path)
	}
	return nil
}

// runtimePrefixes has, for each sanitizer, how the functions that its checks call are named.
var runtimePrefixes = map[string]string{"address": "__asan_", "memory": "__msan_", "thread": "__tsan_", "undefined": "__ubsan_handle_"}

// checkCompiledWith returns an error if no function of the files that hold a
// goal's code calls a sanitizer, as when the flag was given only to the linker.
func (r *Runner) checkCompiledWith(t *target.Target, sanitizer string) error {
	p := r.config.Program
	files := map[int32]bool{}
	for _, fn := range hostsOf(p, t) {
		files[p.Scopes[fn.Scope].File] = true
	}
	if len(files) == 0 {
		return nil
	}
	for i, module := range p.Modules {
		symbols := map[string]bool{}
		for _, fn := range p.Funcs {
			if int(fn.Module) == i && fn.Scope >= 0 && files[p.Scopes[fn.Scope].File] {
				symbols[fn.Symbol] = true
			}
		}
		if len(symbols) > 0 {
			if has, err := launch.MayCall(module.Path, symbols, runtimePrefixes[sanitizer]); has || err != nil {
				return err
			}
		}
	}
	return fmt.Errorf("the report is of a %s, but %s has no checks for it in %s; give %s to the compiler for that file too, not only to the linker",
		t.Kind, r.config.Launch.Path, textfile.Printable(t.File), crashlog.SanitizerFlag(t.Kind))
}

// hostsOf returns the emitted functions that hold a goal's code. p may be nil, or
// another build than the one whose blocks the goal has.
func hostsOf(p *analysis.Program, t *target.Target) (hosts []analysis.Func) {
	if p == nil {
		return nil
	}
	named := make([]bool, len(p.Files))
	for i, file := range p.Files {
		named[i] = sameFile(file, t.File)
	}
	for _, fn := range p.Funcs {
		if fn.Scope >= 0 && slices.ContainsFunc(p.Blocks[fn.Entry:][:fn.Size], func(b analysis.Block) bool {
			return slices.ContainsFunc(b.Lines, func(l analysis.Line) bool { return named[l.File] && t.Covers(frameOf(p, l)) })
		}) {
			hosts = append(hosts, fn)
		}
	}
	return hosts
}

// CheckLines returns an error if a module that holds a goal has no line tables,
// or, without goals, if no module has any. Crashes are then still found, but
// they are Unplaced and cannot be judged.
func (r *Runner) CheckLines() error {
	stripped := func(path string) error {
		return fmt.Errorf("%s is stripped, so fgo cannot tell at which line it crashes; use the unstripped file, and link without -s", path)
	}
	if p := r.config.Program; p != nil && slices.ContainsFunc(r.modules(), func(path string) bool { return !r.symbols.HasLines(path) }) {
		for _, t := range r.config.Targets {
			if !t.IsGoal() {
				continue
			}
			for _, fn := range hostsOf(p, &t) {
				if path := p.Modules[fn.Module].Path; !r.symbols.HasLines(path) {
					return stripped(path)
				}
			}
		}
	}
	if !slices.ContainsFunc(r.modules(), r.symbols.HasLines) {
		return stripped(r.config.Launch.Path)
	}
	return nil
}

// CheckBaseline returns an error if old, a runner of an earlier build, could
// not show the crashes that this build shows, so that all would seem new.
func (r *Runner) CheckBaseline(old *Runner) error {
	ours, err := r.sanitizers()
	if err != nil {
		return err
	}
	theirs, err := old.sanitizers()
	if err != nil {
		return err
	}
	for _, name := range ours {
		if !slices.Contains(theirs, name) {
			return fmt.Errorf("the baseline %s lacks a sanitizer that %s has, so old bugs would count as new; rebuild it with -fsanitize=%s",
				old.config.Launch.Path, r.config.Launch.Path, name)
		}
	}
	if !slices.ContainsFunc(old.modules(), old.symbols.HasLines) {
		return fmt.Errorf("the baseline %s has no line tables, so its crashes cannot be compared; build it with fgo-cc and do not strip it", old.config.Launch.Path)
	}
	return nil
}
