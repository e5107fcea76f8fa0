// Package words puts a campaign's result into the phrases that the screen, the
// closing summary and the reports share. Its results are plain text that may
// hold anything a file or symbol name can; each caller escapes them for its medium.
package words

import (
	"fmt"
	"math"
	"strconv"
	"strings"
)

// Duration writes a time given in seconds, with about three digits.
func Duration(s float64) string {
	switch whole := int64(math.Round(s)); {
	case s <= 0:
		return "0 s"
	case s < 1e-6:
		return digits(s*1e9) + " ns"
	case s < 1e-3:
		return digits(s*1e6) + " µs"
	case s < 1:
		return digits(s*1e3) + " ms"
	case whole < 60:
		return digits(s) + " s"
	case whole < 3600:
		return fmt.Sprintf("%d min %02d s", whole/60, whole%60)
	default:
		return fmt.Sprintf("%d h %02d min", whole/3600, whole/60%60)
	}
}

// Clock writes seconds as m:ss, or h:mm:ss from one hour on.
func Clock(s float64) string {
	whole := int64(max(s, 0))
	if whole < 3600 {
		return fmt.Sprintf("%d:%02d", whole/60, whole%60)
	}
	return fmt.Sprintf("%d:%02d:%02d", whole/3600, whole/60%60, whole%60)
}

// Number writes n with a comma between thousands.
func Number[N int | uint64](n N) string {
	s := fmt.Sprint(n)
	for i := len(s) - 3; i > 0 && s[i-1] != '-'; i -= 3 {
		s = s[:i] + "," + s[i:]
	}
	return s
}

// Count writes "1 run" or "2 runs".
func Count[N int | uint64](n N, noun string) string {
	if n != 1 {
		noun += "s"
	}
	return Number(n) + " " + noun
}

// Amount writes x with three significant digits, or whole from 100 on.
func Amount(x float64) string {
	if x > 0 && x < 0.001 {
		return "<0.001"
	}
	if x >= 100 && x < math.MaxInt64 {
		return Number(uint64(math.Round(x)))
	}
	return digits(x)
}

// Percent writes a share between 0 and 1. Only 0 and 1 read as 0% and 100%.
func Percent(share float64) string {
	switch {
	case share > 0 && share < 0.001:
		return "<0.1%"
	case share < 1 && share > 0.999:
		return ">99.9%"
	}
	return strings.TrimSuffix(strconv.FormatFloat(100*share, 'f', 1, 64), ".0") + "%"
}

func digits(x float64) string {
	rounded, _ := strconv.ParseFloat(strconv.FormatFloat(x, 'g', 3, 64), 64) // it has just been printed
	return strconv.FormatFloat(rounded, 'f', -1, 64)
}
