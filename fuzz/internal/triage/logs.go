package triage

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"time"

	"golang.org/x/sys/unix"

	"fgo/internal/crashlog"
	"fgo/rt"
)

// maxLog is the start of a report that is read: thousands of leaks.
const maxLog = 4 << 20

func (l *launcher) logPrefix() string { return filepath.Join(l.dir, "logs", "report") }

func (l *launcher) logPath(pid int) string { return l.logPrefix() + "." + strconv.Itoa(pid) }

// log is what one process of a run reported.
type log struct {
	path, text string
	written    time.Time
}

// takeLogs gives an ending the report of the run's first crash, and removes all reports.
// That crash may be a child's, or have gone to the program's own signal handler.
func (l *launcher) takeLogs(pid int, end *ending) error {
	logs, err := takeFiles(filepath.Dir(l.logPrefix()))
	own := l.logPath(pid)
	for _, log := range logs {
		end.recovered = end.recovered || strings.HasSuffix(log.path, rt.RecoveredSuffix)
		if log.path == own+rt.ClientSuffix && len(log.text) > 1 {
			if end.served = log.text[0] != 0; log.text[1] != 0 && end.status.Signal() == syscall.SIGKILL {
				end.status = 0
			}
		}
		if log.path == own {
			end.log = log.text
		}
	}
	for _, log := range logs {
		process, handled := strings.CutSuffix(log.path, rt.HandledSuffix)
		if strings.HasSuffix(log.path, rt.RecoveredSuffix) || handled && end.timedOut || log.path == own {
			continue
		}
		reports := crashlog.Parse(log.text)
		if len(reports) == 0 {
			continue
		}
		end.log = crashNote(process != own, handled, *end) + log.text
		signal := cmp.Or(unix.SignalNum("SIG"+reports[0].Kind), unix.SIGABRT)
		if reports[0].Kind == crashlog.StackOverflow {
			signal = unix.SIGSEGV
		}
		end.status, end.timedOut = syscall.WaitStatus(signal), false
		break
	}
	return err
}

// crashNote says why the program, run by hand, may not seem to crash.
func crashNote(inChild, handled bool, end ending) string {
	note := "The program's own signal handler took this crash"
	if inChild && handled {
		note += ", in a child process"
	} else if inChild {
		note = "This crash was in a child process"
	}
	if !end.timedOut && end.status.Exited() {
		note += fmt.Sprintf("; the program's exit status was %d", end.status.ExitStatus())
	}
	return note + ".\n"
}

// takeFiles reads and removes the files of a folder, and returns them in the order written.
func takeFiles(folder string) (logs []log, err error) {
	entries, err := os.ReadDir(folder)
	for _, entry := range entries {
		path := filepath.Join(folder, entry.Name())
		file, openErr := os.Open(path)
		if openErr != nil {
			continue // a process that outlives the run has renamed it
		}
		text, readErr := io.ReadAll(io.LimitReader(file, maxLog))
		info, statErr := file.Stat()
		closeQuietly(file)
		if err = errors.Join(err, readErr, statErr, os.RemoveAll(path)); statErr == nil {
			logs = append(logs, log{path, string(text), info.ModTime()})
		}
	}
	slices.SortStableFunc(logs, func(a, b log) int { return a.written.Compare(b.written) })
	return logs, err
}
