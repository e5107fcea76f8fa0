package cc

import (
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/sys/unix"

	"fgo/passes"
)

// build does what clang would do with args, with probes and runtime added. It
// does nothing and returns false if there is nothing to add.
func (s *session) build(args []string) (handled bool, err error) {
	// The forker can reach only files that exist before it does.
	if s.ir, err = newMemoryFile(nil); err != nil {
		return false, err
	}
	if err := s.askDriver(args); err != nil {
		return false, err
	}
	if s.plan.refused || !slices.ContainsFunc(s.plan.jobs, func(j job) bool { return j.kind() != jobPlain }) {
		return false, nil
	}
	if !isSupportedTarget(s.plan.target) {
		return false, fmt.Errorf("cannot instrument code for %s: fgo runs x86-64 Linux programs only; drop -m32 or --target, or build this part with plain clang", s.plan.target)
	}
	if slices.ContainsFunc(s.plan.jobs, readsStdin) {
		source, err := io.ReadAll(os.Stdin)
		if err != nil {
			return false, fmt.Errorf("cannot read standard input: %w", err)
		}
		if s.stdin, err = newMemoryFile(source); err != nil {
			return false, err
		}
	}
	if s.opts.database {
		// Only a real run of the driver writes it. The jobs below write all other
		// outputs again, and repeat any error.
		_, _ = capture(process{argv: s.clang.command(args...), env: s.clang.environ(), stdin: s.input(), stdout: s.ir.File}, s.run)
	}
	if s.opts.verbose {
		fmt.Fprint(os.Stderr, s.plan.preamble)
	} else {
		fmt.Fprint(os.Stderr, s.plan.messages)
	}
	return true, s.runJobs()
}

func readsStdin(j job) bool { return j.isFrontend() && j.source() == "-" }

// askDriver fills in s.plan.
func (s *session) askDriver(args []string) error {
	if wantsColour() {
		args = slices.Concat(unwarned("-fcolor-diagnostics"), args)
	}
	// An option such as -print-resource-dir prints its answer even with -###.
	dryRun := process{argv: s.clang.command(slices.Concat([]string{"-###"}, args)...), env: s.clang.environ(), stdout: s.ir.File}
	// The names that the driver picks for temporary files are free again once it
	// has exited, so they must be in a private folder. If there is none, the driver
	// will say so where it needs one.
	dir, err := s.temp()
	if err == nil {
		dryRun.env = append(dryRun.env, "TMPDIR="+dir)
	}
	var text string
	if library := s.forkerLibrary(); library != nil {
		text, err = capture(dryRun, func(p process) error { return s.runAsForker(p, library) })
		library.close()
	}
	if s.forker == nil || !strings.Contains(text, "clang version") {
		s.stopForker()
		text, err = capture(dryRun, s.run)
	}
	var status exitStatus
	if err != nil && !errors.As(err, &status) {
		return err
	}
	s.plan = parsePlan(text)
	if !strings.Contains(text, dir) {
		s.dropTemp()
	}
	switch {
	case s.plan.major >= oldestClang:
		s.plan.refused = s.plan.refused || err != nil
	case s.plan.version != "":
		return fmt.Errorf("%s is %s, and fgo needs %d or later; set FGO_CLANG to a newer one", s.clang.path, s.plan.version, oldestClang)
	case len(s.plan.jobs) > 0 || strings.Contains(text, "no-unused-arguments"):
		return fmt.Errorf("%s is not clang; set FGO_CLANG to clang %d or later", s.clang.path, oldestClang)
	}
	return nil
}

// wantsColour reports whether clang would colour its diagnostics by itself. It
// cannot tell, because the wrapper reads its output.
func wantsColour() bool {
	return stderrIsTerminal() && os.Getenv("NO_COLOR") == "" && os.Getenv("TERM") != "" && os.Getenv("TERM") != "dumb"
}

func stderrIsTerminal() bool {
	_, err := unix.IoctlGetTermios(unix.Stderr, unix.TCGETS)
	return err == nil
}

// runJobs goes on after a failure with the jobs that do not depend on it, as the
// driver does, and returns the first failure's status.
func (s *session) runJobs() error {
	var first error
	var missing []string
	for _, j := range s.plan.jobs {
		output := j.output()
		if slices.ContainsFunc(j[1:], func(arg string) bool { return arg != output && slices.Contains(missing, arg) }) {
			missing = append(missing, output)
			continue
		}
		if s.opts.verbose {
			fmt.Fprintln(os.Stderr, j)
		}
		s.setPartial(output)
		err := s.runJob(j)
		if err != nil {
			removeOutput(output)
			missing = append(missing, output)
			if status := exitStatus(report(s.language, err)); first == nil {
				first = status
			}
		}
		s.setPartial("")
	}
	return first
}

func (s *session) runJob(j job) error {
	switch j.kind() {
	case jobGenerate:
		return s.compile(j)
	case jobEmitIR:
		j = withLineTables(j)
		if j.index("-disable-llvm-passes") > 0 || j.index("-include-pch") > 0 {
			j = j.with(languageFlags(s.plan.major)...)
		}
	case jobPrecompiled:
		j = j.with(passes.FrontendFlags(s.plan.major)...)
	case jobLink:
		return s.link(j)
	}
	return s.runTool(j, "assembler")
}

// runTool runs a job on the wrapper's own streams. Like the driver, it adds a
// line to the failure of a tool that is not part of clang.
func (s *session) runTool(j job, role string) error {
	err := s.run(process{argv: j, stdin: s.input()})
	var status exitStatus
	if errors.As(err, &status) && !j.isClang() {
		fmt.Fprintf(os.Stderr, "%s: error: %s command failed with exit code %d (use -v to see invocation)\n", s.driverName(), role, int(status))
	}
	return err
}

// input returns the standard input for a job, from its start.
func (s *session) input() *os.File {
	if s.stdin == nil {
		return os.Stdin
	}
	_, _ = s.stdin.Seek(0, io.SeekStart) // cannot fail on a file in memory
	return s.stdin.File
}

// driverName is what the driver's own diagnostics start with: the name that it
// was called by or, before clang 17, the name of its executable.
func (s *session) driverName() string {
	path := s.clang.path
	if resolved, err := filepath.EvalSymlinks(path); err == nil && s.plan.major < 17 {
		path = resolved
	}
	return strings.TrimSuffix(filepath.Base(path), filepath.Ext(path))
}
