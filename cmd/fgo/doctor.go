package main

import (
	"errors"
	"os"
	"path/filepath"

	"github.com/urfave/cli/v2"

	"fgo/fuzz"
	"fgo/internal/doctor"
)

func doctorCommand() *cli.Command {
	return &cli.Command{
		Name:  "doctor",
		Usage: "check the compiler, the sanitizers and the kernel, and say how to mend each",
		Description: `It builds and runs small programs in a temporary folder. The exit status is 2 if
fgo cannot work on this machine, and 0 otherwise, warnings or not.

   fgo doctor
   FGO_CLANG=clang-19 fgo doctor`,
		Action: func(c *cli.Context) error {
			if c.Args().Present() {
				return errors.New("fgo doctor takes no arguments; FGO_CLANG picks the compiler to check")
			}
			self, err := os.Executable()
			if err != nil {
				return err
			}
			healthy, err := doctor.Run(c.Context, doctor.Tools{Dir: filepath.Dir(self), Crash: fuzz.CrashSite}, c.App.Writer)
			if err == nil && !healthy {
				return exitStatus(statusError)
			}
			return err
		},
	}
}
