// Package screen shows a campaign to the person who runs it: a live screen on a
// terminal, plain log lines anywhere else, and a closing summary.
//
// Names and source text come from the user's program, so every line passes
// through textfile.Printable before it is styled or written.
package screen

import (
	"os"

	"golang.org/x/sys/unix"

	"fgo/fuzz/internal/status"
)

// Screen shows a running campaign. Any goroutine may call its methods.
type Screen interface {
	// Update shows the campaign's state, and announces the goals, bugs and
	// warnings that are new in it. It keeps no reference to r's lists.
	Update(r status.Result)
	// Event logs one line.
	Event(line string)
	// Close removes the live screen. Later events are written as plain lines.
	Close()
}

// Open returns the live screen if out is a terminal that this process has to
// itself and AFL_NO_UI is not set, and otherwise a log of plain lines.
func Open(out *os.File) Screen {
	foreground := func() bool {
		group, err := unix.IoctlGetUint32(int(out.Fd()), unix.TIOCGPGRP)
		return err == nil && int(group) == unix.Getpgrp()
	}
	if term := os.Getenv("TERM"); !foreground() || term == "" || term == "dumb" || os.Getenv("AFL_NO_UI") != "" {
		return &plain{out: out}
	}
	return openLive(out, os.Environ(), foreground)
}
