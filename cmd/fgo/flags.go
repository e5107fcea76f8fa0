package main

import (
	"errors"
	"fmt"
	"math"
	"strconv"
	"strings"
	"time"

	"github.com/urfave/cli/v2"
)

func dashed(name string) string { return "--"[:min(len(name), 2)] + name }

// flagValues parses flags' values and collects what is wrong with them.
type flagValues struct {
	c        *cli.Context
	problems []error
}

func (v *flagValues) refuse(name, wanted string) {
	v.problems = append(v.problems, fmt.Errorf("%s takes %s, not %q", dashed(name), wanted, v.c.String(name)))
}

// count returns a whole number above zero, or 0 if the flag is not given.
func (v *flagValues) count(name string) uint64 {
	n, err := strconv.ParseUint(v.c.String(name), 10, 63)
	if v.c.IsSet(name) && (err != nil || n == 0) {
		v.refuse(name, "a whole number above zero")
	}
	return n
}

func (v *flagValues) seed(name string) *uint64 {
	if !v.c.IsSet(name) {
		return nil
	}
	n, err := strconv.ParseUint(v.c.String(name), 10, 64)
	if err != nil {
		v.refuse(name, "a whole number")
	}
	return &n
}

func (v *flagValues) number(name string) *float64 {
	if !v.c.IsSet(name) {
		return nil
	}
	x, err := strconv.ParseFloat(strings.TrimSuffix(v.c.String(name), "%"), 64)
	if err != nil || math.IsNaN(x) {
		v.refuse(name, "a number")
	}
	return &x
}

// timeout takes AFL's trailing plus, which asks for what fgo always does: a
// seed that is too slow is left out.
func (v *flagValues) timeout(name string) time.Duration {
	ms, err := strconv.ParseUint(strings.TrimSuffix(v.c.String(name), "+"), 10, 31)
	if v.c.IsSet(name) && (err != nil || ms < 5) {
		v.refuse(name, "at least 5 milliseconds, such as 500")
	}
	return time.Duration(ms) * time.Millisecond
}

func (v *flagValues) duration(name string, plainUnit time.Duration) *time.Duration {
	if !v.c.IsSet(name) {
		return nil
	}
	d, ok := parseDuration(v.c.String(name), plainUnit)
	if !ok {
		v.refuse(name, "a time such as 30s, 45m, 2h or 1d")
	}
	return &d
}

// budget returns a time above zero, or 0 if the flag is not given.
func (v *flagValues) budget(name string) time.Duration {
	limit := v.duration(name, time.Second)
	if limit == nil {
		return 0
	}
	if *limit == 0 {
		v.refuse(name, "a time above zero")
	}
	return *limit
}

// list returns the items of a flag that may be repeated, and may hold several with commas between.
func (v *flagValues) list(name string) (items []string) {
	for _, value := range v.c.StringSlice(name) {
		items = append(items, strings.Split(value, ",")...)
	}
	return items
}

func parseDuration(text string, plainUnit time.Duration) (time.Duration, bool) {
	const longest = 100 * 365 * 24 * time.Hour
	digits := strings.TrimRight(text, "smhd")
	units := map[string]time.Duration{"": plainUnit, "s": time.Second, "m": time.Minute, "h": time.Hour, "d": 24 * time.Hour}
	unit, known := units[text[len(digits):]]
	n, err := strconv.ParseFloat(digits, 64)
	if nanos := n * float64(unit); known && err == nil && nanos >= 0 && nanos <= float64(longest) {
		return time.Duration(nanos), true
	}
	return 0, false
}

// addressSpaceLimit reads -m as AFL does, and returns bytes or 0 for no limit.
func addressSpaceLimit(text string) (uint64, error) {
	const least = 5 << 20 // libc alone takes most of that
	if text == "none" || text == "0" {
		return 0, nil
	}
	digits := strings.TrimRight(text, "kKmMgGtT")
	shift, known := map[string]int{"k": 10, "": 20, "m": 20, "g": 30, "t": 40}[strings.ToLower(text[len(digits):])]
	n, err := strconv.ParseUint(digits, 10, 64)
	if err != nil || !known || n > math.MaxInt64>>shift || n<<shift < least {
		return 0, fmt.Errorf("-m takes none or a size of at least 5M, such as 200 or 2G, not %q", text)
	}
	return n << shift, nil
}

func checkConfinement(c *cli.Context) error {
	if c.Bool("confine") && c.Bool("no-confine") {
		return errors.New("--confine and --no-confine contradict each other; give one of them")
	}
	return nil
}
