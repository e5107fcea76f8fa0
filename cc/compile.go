package cc

import (
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"

	"fgo/passes"
)

// frontendOutputs are the flags of files and messages that step 1 produces, and
// that no later run of the frontend may produce again.
var frontendOutputs = []string{
	"-dependency-file *", "-header-include-file *", "-serialize-diagnostic-file *", "-diagnostic-log-file *",
	"-opt-record-file *", "-opt-record-passes *", "-opt-record-format *", "-stats-file=*", "-ftime-trace=*",
}

// compile runs a job that generates machine code. Step 1 is the same job up to
// optimised IR. Step 2 is the same job from instrumented IR on.
func (s *session) compile(j job) error {
	frontendSaid, err := s.makeIR(j)
	if err != nil {
		fmt.Fprint(os.Stderr, frontendSaid)
		return err
	}
	backendSaid, err := capture(process{argv: backendJob(j), stdin: s.ir.File}, s.run)
	if err == nil && backendSaid == "" || cannotWrite(backendSaid) {
		fmt.Fprint(os.Stderr, frontendSaid, backendSaid)
		return err
	}
	// The code generator has something to say, as about inline assembly, but
	// without the source it cannot say where. The original job can.
	if err := s.run(process{argv: diagnosticJob(j), stdin: s.input(), stdout: s.ir.File}); err != nil {
		return err
	}
	if err != nil {
		return fmt.Errorf("%s: clang compiles this file, but not with fgo's probes in it (%v); this is a fault in fgo:\n%s",
			j.source(), err, strings.TrimSpace(backendSaid))
	}
	return nil
}

// cannotWrite recognises the errors of step 2 that are about its output file.
func cannotWrite(said string) bool {
	return strings.Contains(said, "unable to open output file") || strings.Contains(said, "IO failure on output stream")
}

// makeIR runs step 1 and the passes. It leaves the result in s.ir, and returns
// clang's diagnostics.
func (s *session) makeIR(j job) (said string, err error) {
	if err := s.ir.set(nil); err != nil {
		return "", err
	}
	said, err = capture(process{argv: frontendJob(j, s.plan.major, s.ir.path()), stdin: s.input()}, s.run)
	if err != nil {
		return said, err
	}
	ir, err := s.instrument(j)
	if err != nil {
		return said, err
	}
	return said, s.ir.set(ir)
}

func (s *session) instrument(j job) ([]byte, error) {
	ir, err := s.ir.content()
	if err != nil {
		return nil, err
	}
	if len(ir) == 0 {
		return nil, errors.New(j.source() + ": clang wrote no IR; drop the -Xclang flag that changes what it does")
	}
	result, err := passes.Instrument(ir, passes.Options{Source: j.source(), ClangMajor: s.plan.major})
	if err != nil {
		return nil, err
	}
	if s.opts.outDir != "" {
		if err := appendAFLGoLists(s.opts.outDir, s.opts.targets, result.Unit); err != nil {
			return nil, err
		}
	}
	if s.opts.distance == "" {
		return result.IR, nil
	}
	assembly, err := distanceAssembly(s.opts.distance)
	return append(result.IR, moduleAssembly(assembly)...), err
}

func frontendJob(j job, major int, output string) job {
	// A bare -ftime-trace names its file after the output, so it is left to step 2.
	j = withLineTables(j).without("-o *", "-split-dwarf-output *", "-ftime-trace").without(generateActions...)
	return j.with(passes.FrontendFlags(major)...).with("-emit-llvm", "-fno-temp-file", "-o", output)
}

func backendJob(j job) job {
	j = withLineTables(j).without(frontendOutputs...).without("-v", "-discard-value-names", "-Werror*", "-mlink-bitcode-file *")
	if j.index("-no-integrated-as") > 0 {
		// The probes would reach the assembler as they are, which is in AT&T syntax.
		j = j.withoutBackendOption("-x86-asm-syntax")
	}
	// Merged tails belong to no line, so a crash in one would not count for its goal.
	j = j.with("-disable-llvm-passes", "-Wno-unknown-warning-option", "-mllvm", "-enable-tail-merge=false")
	j[len(j)-2], j[len(j)-1] = "ir", "-"
	return j
}

// diagnosticJob is the original job, stripped of every output but its diagnostics.
func diagnosticJob(j job) job {
	j = j.without(frontendOutputs...).without("-o *", "-MT *", "-split-dwarf-output *", "-stack-usage-file *",
		"-ftime-trace", "-ftest-coverage", "-coverage-notes-file=*")
	return j.with("-o", os.DevNull)
}

// withLineTables makes sure that the IR has source positions, which are how
// targets are found.
func withLineTables(j job) job {
	j = j.without("-debug-info-kind=line-directives-only")
	if j.hasPrefix("-debug-info-kind=") {
		return j
	}
	j = j.with("-debug-info-kind=line-tables-only")
	if j.hasPrefix("-dwarf-version=") {
		return j
	}
	return j.with("-dwarf-version=4") // valgrind 3.19 cannot read clang's DWARF 5
}

// languageFlags are the flags of step 1 that shape the IR which the frontend
// emits, without those that add a pass.
func languageFlags(major int) []string {
	return slices.DeleteFunc(passes.FrontendFlags(major), func(flag string) bool {
		return strings.HasPrefix(flag, "-fsanitize-coverage")
	})
}
