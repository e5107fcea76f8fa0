// Package cc is the compiler wrapper behind fgo-cc and fgo-c++.
//
// It keeps no table of clang's options. It takes out the few that are its own
// (options.go), asks clang -### for the plan, which is the list of jobs that the
// driver would run (plan.go), and runs those jobs itself. A job that generates
// machine code is run in two steps with the probes spliced in between
// (compile.go), and a link gets the runtime (link.go). A command line with
// neither kind of job is handed to clang by exec. All of a command line's runs of
// clang are forked from one loaded copy (forker.go).
package cc

import (
	"errors"
	"fmt"
	"os"
	"runtime/debug"
)

// Language says which of clang's drivers the wrapper stands in for.
type Language int

// The languages.
const (
	C Language = iota
	CXX
)

func (l Language) wrapperName() string {
	if l == CXX {
		return "fgo-c++"
	}
	return "fgo-cc"
}

// gcPercent trades memory for about 15% of the passes' time. The process is
// short-lived, and clang's own peak is higher.
const gcPercent = 400

// exitStatus is the failure of a tool that has already explained itself.
type exitStatus int

func (s exitStatus) Error() string { return fmt.Sprintf("exit status %d", int(s)) }

// Main runs one compiler command line and returns its exit status. It does not
// return if it hands the command line to clang or is ended by a signal.
func Main(language Language, args []string) int {
	debug.SetGCPercent(gcPercent)
	return report(language, wrap(language, args))
}

// report prints err unless a tool has done so, and returns the exit status for it.
func report(language Language, err error) int {
	var status exitStatus
	switch {
	case err == nil:
		return 0
	case errors.As(err, &status):
		return int(status)
	}
	fmt.Fprintf(os.Stderr, "%s: error: %v\n", language.wrapperName(), err)
	return 1
}

func wrap(language Language, args []string) error {
	clang, err := findClang(language)
	if err != nil {
		return err
	}
	if len(args) > 0 && isInternalTool(args[0]) {
		return clang.replaceProcess(args)
	}
	opts, err := parseOptions(args, os.Getenv)
	if err != nil {
		return err
	}
	driverArgs := opts.driverArgs()
	if opts.nothingToDo {
		return clang.replaceProcess(driverArgs)
	}
	s := newSession(language, clang, opts)
	handled, err := s.build(driverArgs)
	s.close()
	if err != nil || handled {
		return err
	}
	return clang.replaceProcess(driverArgs)
}
