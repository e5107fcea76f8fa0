package main

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"github.com/urfave/cli/v2"

	"fgo/cc/shims"
	"fgo/internal/textfile"
)

func shimsCommand() *cli.Command {
	return &cli.Command{
		Name:      "aflgo-shims",
		Usage:     "write a folder with which scripts for AFLGo run unchanged",
		ArgsUsage: "DIR",
		Description: `DIR gets AFLGo's compilers, its afl-fuzz and its distance scripts under their usual
names. They run this copy of fgo, so write them again if you move it.

   fgo aflgo-shims ~/aflgo-shims
   AFLGO=~/aflgo-shims bash libxml2-ef709ce2.sh`,
		Action: func(c *cli.Context) error {
			if c.NArg() != 1 || c.Args().First() == "" {
				return errors.New("name one folder to write the shims to: fgo aflgo-shims DIR")
			}
			dir, err := filepath.Abs(c.Args().First())
			if err != nil {
				return err
			}
			self, err := os.Executable()
			if err != nil {
				return err
			}
			if err := shims.Write(dir, self); err != nil {
				return err
			}
			_, err = fmt.Fprintf(c.App.Writer, "Wrote the shims. Set AFLGO to %s\n", textfile.Printable(dir))
			return err
		},
	}
}
