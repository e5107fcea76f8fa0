package cc

import (
	"bytes"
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
		if s.stdin, err = io.ReadAll(os.Stdin); err != nil {
			return false, fmt.Errorf("cannot read standard input: %w", err)
		}
	}
	if s.opts.database {
		// Only a real run of the driver writes it. The jobs below write all other
		// outputs again, and repeat any error.
		_ = s.run(process{argv: s.clang.command(args...), env: s.clang.environ(), stdin: bytes.NewReader(s.stdin)})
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
	env := s.clang.environ()
	// The names that the driver picks for temporary files are free again once it
	// has exited, so they must be in a private folder. If there is none, the driver
	// will say so where it needs one.
	dir, err := s.temp()
	if err == nil {
		env = append(env, "TMPDIR="+dir)
	}
	if wantsColour() {
		args = slices.Concat(unwarned("-fcolor-diagnostics"), args)
	}
	var text strings.Builder
	err = s.run(process{argv: s.clang.command(slices.Concat([]string{"-###"}, args)...), env: env, stderr: &text})
	var status exitStatus
	if err != nil && !errors.As(err, &status) {
		return err
	}
	s.plan = parsePlan(text.String())
	if !strings.Contains(text.String(), dir) {
		s.close()
	}
	switch {
	case s.plan.major >= oldestClang:
		s.plan.refused = s.plan.refused || err != nil
	case s.plan.version != "":
		return fmt.Errorf("%s is %s, and fgo needs %d or later; set FGO_CLANG to a newer one", s.clang.path, s.plan.version, oldestClang)
	case len(s.plan.jobs) > 0 || strings.Contains(text.String(), "no-unused-arguments"):
		return fmt.Errorf("%s is not clang; set FGO_CLANG to clang %d or later", s.clang.path, oldestClang)
	}
	return nil
}

// wantsColour reports whether clang would colour its diagnostics by itself. It
// cannot tell, because the wrapper reads its output.
func wantsColour() bool {
	_, err := unix.IoctlGetTermios(unix.Stderr, unix.TCGETS)
	return err == nil && os.Getenv("NO_COLOR") == "" && os.Getenv("TERM") != "" && os.Getenv("TERM") != "dumb"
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
	err := s.run(process{argv: j, stdin: s.input(j), stdout: os.Stdout, stderr: os.Stderr})
	var status exitStatus
	if errors.As(err, &status) && !j.isClang() {
		fmt.Fprintf(os.Stderr, "%s: error: %s command failed with exit code %d (use -v to see invocation)\n", s.driverName(), role, int(status))
	}
	return err
}

// input is a job's standard input.
func (s *session) input(j job) io.Reader {
	if readsStdin(j) {
		return bytes.NewReader(s.stdin)
	}
	return os.Stdin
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
