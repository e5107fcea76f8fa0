package libfuzzer

import (
	"cmp"
	"fmt"
	"io"
	"os"
	"path/filepath"

	"fgo/internal/crashlog"
	"fgo/internal/textfile"
	"fgo/rt"
)

// The exit statuses that no flag changes.
const (
	StatusError       = 1 // also that of a sanitizer's report
	StatusInterrupted = 72
)

// Artifacts says where findings go, and with which exit status.
type Artifacts struct {
	prefix, exact              string
	crashStatus, timeoutStatus int
}

// ReadArtifacts reads the flags for artifacts, and checks that their folder exists.
func (f *Flags) ReadArtifacts() (Artifacts, error) {
	a := Artifacts{cmp.Or(f.Text("artifact_prefix"), "./"), f.Text("exact_artifact_path"),
		f.Int("error_exitcode", rt.StatusCrash), f.Int("timeout_exitcode", rt.StatusTimeout)}
	return a, f.NeedFolder(filepath.Dir(cmp.Or(a.exact, a.prefix+"crash")))
}

// NeedFolder refuses a path that is no folder, unless it is missing and may be made.
func (f *Flags) NeedFolder(path string) error {
	if f.Int("create_missing_dirs", 0) != 0 {
		return os.MkdirAll(path, 0o777)
	}
	if info, err := os.Stat(path); err != nil {
		return fmt.Errorf("the folder %s does not exist; make it, or add -create_missing_dirs=1", textfile.Printable(path))
	} else if !info.IsDir() {
		return fmt.Errorf("%s is no folder; give folders to fuzz, or only files to run each once", textfile.Printable(path))
	}
	return nil
}

// Write saves an input under a class's name and the SHA-1 of namesake, and says so.
func (a Artifacts) Write(log io.Writer, class string, namesake, input []byte) error {
	path := cmp.Or(a.exact, a.prefix+class+"-"+Name(namesake))
	if err := os.WriteFile(path, input, 0o666); err != nil {
		return fmt.Errorf("cannot save the input %q: %w", input[:min(len(input), 1024)], err)
	}
	_, err := fmt.Fprintln(log, textfile.Printable(fmt.Sprintf("artifact_prefix='%s'; Test unit written to %s", a.prefix, path)))
	return err
}

// Classify returns the class of artifact and the exit status for a kind of bug. libFuzzer
// leaves what is not listed here to a sanitizer's runtime, of which clang always links one.
func (a Artifacts) Classify(kind string) (class string, status int) {
	switch kind {
	case crashlog.Timeout:
		return "timeout", a.timeoutStatus
	case crashlog.OutOfMemory:
		return "oom", rt.StatusOOM
	case crashlog.Leak:
		return "leak", a.crashStatus
	case crashlog.ABRT, crashlog.ILL, crashlog.TRAP, crashlog.Assertion, crashlog.Exit, crashlog.MemoryCorruption:
		return "crash", a.crashStatus
	}
	return "crash", StatusError
}
