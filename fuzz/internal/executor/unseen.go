package executor

import (
	"fgo/fuzz/internal/launch"
	"fgo/rt"
)

// LeaksNeedFork reports whether leaks are sought, and show only when a process ends.
func (e *Executor) LeaksNeedFork() bool {
	return e.config.Launch.SeeksLeaks(e.config.Checks, e.server.traits) && e.server.features&rt.FeatureLeaks == 0
}

// Unseen returns a warning for each way in which the runs so far may have had a crash
// that is not counted.
func (e *Executor) Unseen() (warnings []string) {
	switch features := e.server.features; {
	case features&rt.FeatureFaults == 0:
		warnings = append(warnings, "an older fgo-cc linked the program, so a crash in a child process or behind a signal handler, "+
			"and a harness's exit, are not seen; link it again")
	case features&rt.FeatureHandlers == 0:
		warnings = append(warnings, "fgo cannot follow sigaction in this C library, so a crash that the program's own signal handler "+
			"turns into an exit is not seen; build it without such a handler")
	}
	if e.seen&rt.EventRecovered != 0 {
		warnings = append(warnings, launch.RecoveryWarning)
	}
	if e.seen&rt.EventLeftRunning != 0 {
		warnings = append(warnings, "the program exits while processes that it started still run; fgo ends them, "+
			"so their later crashes are not seen; keep the program in the foreground")
	}
	return warnings
}
