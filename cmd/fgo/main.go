// Command fgo is a directed fuzzer for programs built with fgo-cc.
package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"strconv"
	"syscall"
	"time"

	"github.com/urfave/cli/v2"

	"fgo/internal/version"
)

// statusError is the exit status of every error.
const statusError = 2

// exitStatus is returned by a command that has said all there is to say and
// wants this status.
type exitStatus int

func (s exitStatus) Error() string { return fmt.Sprintf("exit status %d", int(s)) }

func main() {
	withholdDescriptors()
	os.Exit(run(os.Args))
}

// withholdDescriptors stops what fgo has inherited, such as make's job server or a CI
// runner's pipe, from passing on to a program that may write anywhere.
func withholdDescriptors() {
	entries, _ := os.ReadDir("/proc/self/fd") // fgo doctor reports a missing /proc
	for _, entry := range entries {
		if fd, err := strconv.Atoi(entry.Name()); err == nil && fd > syscall.Stderr {
			syscall.CloseOnExec(fd)
		}
	}
}

func run(args []string) int {
	ctx := cancelOnSignal()
	app := newApp()
	err := app.RunContext(ctx, asGetoptWould(app, spreadInputs(args)))
	var status, signalled exitStatus
	interrupted := errors.As(context.Cause(ctx), &signalled)
	switch {
	case errors.As(err, &status):
		return int(status)
	case interrupted && (err == nil || errors.Is(err, context.Canceled)):
		return int(signalled)
	case err != nil:
		fmt.Fprintln(os.Stderr, "fgo:", err)
		return statusError
	}
	return 0
}

// cancelOnSignal returns a context that the first signal cancels, with the
// matching exitStatus as its cause. A second signal ends the process at once.
func cancelOnSignal() context.Context {
	ctx, cancel := context.WithCancelCause(context.Background())
	signals := make(chan os.Signal, 2)
	signal.Notify(signals, syscall.SIGINT, syscall.SIGTERM)
	if !signal.Ignored(syscall.SIGHUP) { // as it is under nohup
		signal.Notify(signals, syscall.SIGHUP)
	}
	go func() {
		cancel(exitStatus(128 + (<-signals).(syscall.Signal)))
		// timeout(1) and some shells send one request as two signals.
		for first := time.Now(); ; {
			if again := <-signals; time.Since(first) > time.Second/2 {
				os.Exit(128 + int(again.(syscall.Signal)))
			}
		}
	}()
	return ctx
}

func newApp() *cli.App {
	app := &cli.App{
		Name:                      "fgo",
		Usage:                     "find an input that reaches, or crashes at, a line of a C or C++ program",
		Version:                   version.String(),
		Commands:                  commands(),
		DisableSliceFlagSeparator: true,
		OnUsageError:              usageError,
		ExitErrHandler:            func(*cli.Context, error) {},
		Action: func(c *cli.Context) error {
			if c.Args().Present() {
				return fmt.Errorf("there is no command %q; fgo --help lists them", c.Args().First())
			}
			return cli.ShowAppHelp(c)
		},
	}
	for _, command := range app.Commands {
		command.OnUsageError = usageError
		command.HideHelpCommand = true
	}
	return app
}

// commands lists the commands in the order that --help shows them.
func commands() []*cli.Command {
	return []*cli.Command{
		fuzzCommand(),
		ciCommand(),
		statusCommand(),
		distanceCommand(),
		reportCommand(),
		hotspotsCommand(),
		replayCommand(),
		minimizeCommand(),
		mergeCommand(),
		libFuzzerCommand(),
		serveCommand(),
		doctorCommand(),
		shimsCommand(),
		completionCommand(),
	}
}

func usageError(c *cli.Context, err error, _ bool) error {
	return fmt.Errorf("%w; see %s --help", err, c.Command.HelpName)
}
