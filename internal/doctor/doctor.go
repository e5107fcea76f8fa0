// Package doctor checks that a machine has what fgo uses, by trying each thing.
//
// A check fails if fgo cannot work without the thing, and warns if only some
// feature is lost. Either way it says how to mend it.
package doctor

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"

	"fgo/internal/textfile"
)

// Site is where a program crashed.
type Site struct {
	File string
	Line int
}

// Tools are the parts of fgo that the checks put to the test.
type Tools struct {
	Dir string // holds fgo, fgo-cc and fgo-c++
	// Crash runs a program with an input on its standard input, as a campaign
	// confirms a crash. The site is nil if it does not crash.
	Crash func(ctx context.Context, program string, input []byte) (*Site, error)
}

type level string

const (
	passed  level = "ok"
	warning level = "warning"
	failed  level = "FAILED"
)

// finding is the outcome of one check.
type finding struct {
	level  level
	detail string
	remedy string
}

type check struct {
	name string
	run  func() finding
	// gate marks a check whose failure would make all later ones fail too.
	gate bool
}

// Run writes a line for each check as it ends, and reports whether none failed.
func Run(ctx context.Context, tools Tools, w io.Writer) (healthy bool, err error) {
	dir, err := os.MkdirTemp("", "fgo-doctor-")
	if err != nil {
		return false, fmt.Errorf("%w; set TMPDIR to a folder that you can write to", err)
	}
	defer func() { err = errors.Join(err, os.RemoveAll(dir)) }()
	b := &bench{ctx: ctx, Tools: tools, dir: dir}
	counts := map[level]int{}
	for _, c := range append(kernelChecks(), b.checks()...) {
		f := c.run()
		if ctx.Err() != nil {
			return false, ctx.Err()
		}
		counts[f.level]++
		text := fmt.Sprintf("%-8s %-18s %s\n", f.level, c.name, textfile.Printable(f.detail))
		if f.level != passed {
			text += fmt.Sprintf("%27s To mend: %s\n", "", textfile.Printable(f.remedy))
		}
		if _, err := io.WriteString(w, text); err != nil {
			return false, err
		}
		if f.level == failed && c.gate {
			break
		}
	}
	conclusion := "fgo is ready."
	if counts[failed] > 0 {
		conclusion = "fgo cannot work here yet. Mend what failed, then run fgo doctor again."
	} else if counts[warning] > 0 {
		conclusion = "fgo works here, apart from what the warnings name."
	}
	_, err = fmt.Fprintf(w, "\n%s\n", conclusion)
	return counts[failed] == 0, err
}
