package triage

import (
	"context"
	"fmt"
	"regexp"
	"strings"
	"syscall"

	"fgo/fuzz/internal/launch"
	"fgo/internal/crashlog"
	"fgo/internal/textfile"
)

// startRetries is how often a sanitizer gets to start again. Where addresses
// cannot be fixed, about one start of ASan in four fails, so eight more failures
// in a row are not chance.
const startRetries = 8

const randomisationAdvice = "Sanitizers before clang 18 cannot start when the kernel randomises addresses with more than 28 bits. " +
	"Run `sudo sysctl vm.mmap_rnd_bits=28`, start fgo through `setarch -R`, or build with a newer clang"

var (
	// layoutFailure matches a sanitizer's complaints about the address space.
	layoutFailure = regexp.MustCompile(`Shadow memory range interleaves|ReserveShadowMemoryRange failed|` +
		`Sanitizer: unexpected memory mapping|Sanitizer can not mmap the shadow memory|FATAL: Code 0x\w+ is out of application range|` +
		`unable to disable ASLR|CHECK failed: .*personality|(?:\w+Sanitizer:DEADLYSIGNAL\n){8}`)
	// setupFailure matches the ways in which a sanitizer gives up whatever the input.
	setupFailure = regexp.MustCompile(`Sanitizer: ERROR: (?:expected '='|unterminated string|Flag parsing failed)|ERROR: Flag parsing failed|` +
		`Sanitizer: failed to (?:read|parse) suppressions|LeakSanitizer has encountered a fatal error|ASan runtime does not come first`)
	// loaderFailure matches the dynamic loader's complaint, which nothing can precede.
	loaderFailure = regexp.MustCompile(`^.+: (?:error while loading shared libraries|symbol lookup error|version .* not found \(required by)`)
)

// executeStarted is execute for a program that gets as far as its own code.
// A failure before that is an error, never a finding.
func (l *launcher) executeStarted(ctx context.Context, input []byte) (ending, error) {
	end, err := l.execute(ctx, input, variation{})
	for range startRetries {
		if err != nil || !l.mayBeRandomisation(end) {
			break
		}
		end, err = l.execute(ctx, input, variation{fixedAddresses: true})
	}
	if err != nil {
		return end, err
	}
	switch text := end.output + end.log; {
	case end.status.ExitStatus() > 0 && loaderFailure.MatchString(text):
		return end, l.startError(end, "Set LD_LIBRARY_PATH to the folder of its libraries, or raise -m if it is set")
	case l.traits.Sanitized() && end.status != 0 && setupFailure.MatchString(text):
		return end, l.startError(end, "Check ASAN_OPTIONS and the other sanitizers' variables; leaks cannot be checked under a debugger or without ptrace")
	case l.mayBeRandomisation(end):
		// A program can die without a report in its own code too, but not whatever its input.
		empty, err := l.execute(ctx, nil, variation{fixedAddresses: true})
		if err != nil {
			return end, err
		}
		if l.mayBeRandomisation(empty) {
			return end, l.startError(end, randomisationAdvice)
		}
	case l.spec.Socket && !end.served && !end.status.Signaled():
		return end, launch.NoClient(l.spec.Path, true, indented(end.output))
	case l.spec.Socket && !end.served && end.timedOut && l.timeout >= DefaultTimeout:
		return end, launch.NoClient(l.spec.Path, false, indented(end.output))
	}
	return end, nil
}

// mayBeRandomisation reports whether a run looks like a sanitizer that found
// its memory taken. It then complains, or faults before it can report anything.
func (l *launcher) mayBeRandomisation(end ending) bool {
	if !l.traits.ReservesMemory() || end.status == 0 {
		return false
	}
	silent := end.status.Signal() == syscall.SIGSEGV && len(crashlog.Parse(end.log)) == 0
	return silent || layoutFailure.MatchString(end.output+end.log)
}

func (l *launcher) startError(end ending, advice string) error {
	how := fmt.Sprintf("exit status %d", end.status.ExitStatus())
	if end.status.Signaled() {
		how = "SIG" + signalKind(end.status.Signal())
	}
	return fmt.Errorf("%s cannot start (%s). %s", l.spec.Path, how, strings.TrimSpace(advice+"\n"+indented(end.output+end.log)))
}

// indented returns the first lines of a text, safe to print.
func indented(text string) string {
	const shownLines = 8
	var said []string
	lines := strings.FieldsFunc(text, func(r rune) bool { return r == '\n' })
	for _, line := range lines[:min(len(lines), shownLines)] {
		said = append(said, "  "+textfile.Printable(line))
	}
	return strings.Join(said, "\n")
}
