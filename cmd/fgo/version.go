package main

import (
	"fmt"

	"github.com/urfave/cli/v2"

	"fgo/analysis/distfile"
	"fgo/fuzz"
	"fgo/internal/summary"
	"fgo/internal/version"
	"fgo/rt"
)

// formats lists everything that one release writes and another may have to read.
var formats = []struct {
	name    string
	version int
}{
	{"runtime interface", rt.Version},
	{"graph summary", summary.Version},
	{"json distances", distfile.JSONFormat},
	{"campaign folder", fuzz.FolderFormat},
	{"result.json", fuzz.ResultFormat},
	{"insight.json", fuzz.InsightFormat},
	{"aim.json", fuzz.AimFormat},
	{"input of parts", fuzz.PartsFormat},
	{"cluster message", fuzz.MessageFormat},
}

// The library takes the printer for --version only as a global.
func init() {
	cli.VersionPrinter = func(c *cli.Context) {
		text := "fgo " + version.String() + "\nformats:\n"
		for _, format := range formats {
			text += fmt.Sprintf("  %-18s %d\n", format.name, format.version)
		}
		_, _ = fmt.Fprint(c.App.Writer, text)
	}
}
