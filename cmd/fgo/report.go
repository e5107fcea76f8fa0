package main

import (
	"errors"
	"flag"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"

	"github.com/google/renameio/v2"
	"github.com/urfave/cli/v2"

	"fgo/fuzz"
	"fgo/internal/textfile"
)

func reportCommand() *cli.Command {
	return &cli.Command{
		Name:      "report",
		Usage:     "write a campaign's report as an HTML page, Markdown or SARIF",
		ArgsUsage: "OUT",
		Description: `OUT is the folder that fgo fuzz was given with -o. The campaign may still be
running, and several -M and -S instances read as one.

Examples:
   fgo report out                                          # writes out/report.html
   fgo report --format markdown out >> "$GITHUB_STEP_SUMMARY"
   fgo report -o fgo.sarif out`,
		Flags: []cli.Flag{
			&cli.StringFlag{Name: "format", Usage: "`FORMAT` is html, markdown or sarif", DefaultText: "by the name after -o, else html"},
			&cli.StringFlag{Name: "output", Aliases: []string{"o"}, Usage: "write to `FILE`; - is standard output",
				DefaultText: "OUT/report.html for html, else -"},
			&cli.StringFlag{Name: "source-root", Usage: "SARIF names files relative to `DIR`", DefaultText: "the current git checkout or folder"},
		},
		Action: runReport,
	}
}

func runReport(c *cli.Context) error {
	dir, err := campaignFolder(c)
	if err != nil {
		return err
	}
	output := c.String("output")
	format := reportFormat(c.String("format"), output)
	root, err := sourceRoot(c.String("source-root"))
	if err != nil {
		return err
	}
	data, err := fuzz.Report(dir, format, root)
	if err != nil {
		return err
	}
	if output == "" && format == fuzz.ReportHTML {
		output = filepath.Join(dir, "report.html")
	}
	if output == "" || output == "-" {
		_, err = c.App.Writer.Write(data)
		return err
	}
	if own := fuzz.CampaignFile(dir, output); own != "" {
		return fmt.Errorf("the report would overwrite the campaign's %s; name another file with -o", textfile.Printable(own))
	}
	write := func() error { return renameio.WriteFile(output, data, 0o666) }
	if info, err := os.Lstat(output); err == nil && !info.Mode().IsRegular() {
		write = func() error { return os.WriteFile(output, data, 0o666) } // never rename over a device or a link
	}
	if err := write(); err != nil {
		if pathErr, ok := errors.AsType[*os.PathError](err); ok {
			err = pathErr.Err // its path is a temporary file's
		}
		return fmt.Errorf("cannot write the report to %s: %w; name another place with -o", output, err)
	}
	_, err = fmt.Fprintln(os.Stderr, "wrote", textfile.Printable(output))
	return err
}

func reportFormat(name, output string) string {
	if name == "md" {
		return fuzz.ReportMarkdown
	}
	if name != "" {
		return name
	}
	switch strings.ToLower(filepath.Ext(output)) {
	case ".md", ".markdown":
		return fuzz.ReportMarkdown
	case ".sarif", ".json":
		return fuzz.ReportSARIF
	}
	return fuzz.ReportHTML
}

// sourceRoot returns dir as an absolute path or, if it is empty, the top of the
// git checkout around the current folder, or that folder.
func sourceRoot(dir string) (string, error) {
	start, err := filepath.Abs(dir)
	if err != nil || dir != "" {
		return start, err
	}
	for top := start; top != filepath.Dir(top); top = filepath.Dir(top) {
		if _, err := os.Stat(filepath.Join(top, ".git")); err == nil {
			return top, nil
		}
	}
	return start, nil
}

// campaignFolder returns a command's one argument, and applies the flags that
// follow it, at which package cli stops parsing.
func campaignFolder(c *cli.Context) (string, error) {
	rest := flag.NewFlagSet(c.Command.Name, flag.ContinueOnError)
	rest.SetOutput(io.Discard)
	for _, f := range c.Command.Flags {
		for _, name := range f.Names() {
			if f != cli.HelpFlag {
				rest.Func(name, "", func(value string) error { return c.Set(f.Names()[0], value) })
			}
		}
	}
	if err := rest.Parse(c.Args().Tail()); errors.Is(err, flag.ErrHelp) {
		cli.HelpPrinter(c.App.Writer, cli.CommandHelpTemplate, c.Command)
		return "", exitStatus(0)
	} else if err != nil {
		return "", usageError(c, err, false)
	}
	if !c.Args().Present() || rest.NArg() > 0 {
		return "", usageError(c, fmt.Errorf("%s takes one folder, the one that fgo fuzz was given with -o", c.Command.Name), false)
	}
	return c.Args().First(), nil
}
