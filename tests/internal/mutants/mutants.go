// Package mutants tests the gate for pull requests with small random changes to a
// real program: the PNG decoder of stb_image, from Debian's libstb-dev.
package mutants

import (
	"fmt"
	"math/rand/v2"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// A kind of change rewrites a match of its pattern in a line that is compiled.
type kind struct {
	name     string
	line     *regexp.Regexp // the lines that it applies to
	pattern  *regexp.Regexp
	rewrite  func(match string, random *rand.Rand) string
	harmless bool
}

var (
	statement = regexp.MustCompile(`^ +[a-z].*[;{]$`)
	check     = regexp.MustCompile(`^ +if \(.*\) +return [^;{}]*;$`)
	number    = regexp.MustCompile(`\b[0-9]+\b`)
	wholeLine = regexp.MustCompile(`^.*$`)

	otherOperator = map[string]string{
		" < ": " <= ", " <= ": " < ", " > ": " >= ", " >= ": " > ", " == ": " != ", " != ": " == ", " + ": " - ", " - ": " + ",
		" * ": " + ", " << ": " >> ", " >> ": " << ", " && ": " || ", " || ": " && ", " += ": " -= ", " -= ": " += ",
	}
)

var kinds = []kind{
	{name: "operator", line: statement, pattern: regexp.MustCompile(` (?:[<>=!+-]=|[<>+*-]|<<|>>|&&|\|\|) `),
		rewrite: func(op string, _ *rand.Rand) string { return otherOperator[op] }},
	{name: "constant", line: statement, pattern: number, rewrite: otherNumber},
	{name: "macro", line: regexp.MustCompile(`^ *#define \w+.* `), pattern: regexp.MustCompile(`\b(?:[0-9]+|sz|newsz)\b`), rewrite: otherSize},
	{name: "table", line: regexp.MustCompile(`^[ {]*(?:\d+, ?){4}|\] *= *\{ *\d+,`), pattern: regexp.MustCompile(`\b[0-9]+,`),
		rewrite: func(entry string, random *rand.Rand) string {
			return otherNumber(strings.TrimSuffix(entry, ","), random) + ","
		}},
	{name: "deleted check", line: check, pattern: wholeLine, rewrite: func(string, *rand.Rand) string { return "" }},
	{name: "commented-out check", line: check, pattern: wholeLine, rewrite: func(line string, random *rand.Rand) string {
		return fmt.Sprintf([]string{"// %s", "/*\n%s\n*/", "#if 0\n%s\n#endif"}[random.IntN(3)], line)
	}},
	{name: "comment", line: statement, pattern: wholeLine, harmless: true, rewrite: func(line string, random *rand.Rand) string {
		return fmt.Sprintf([]string{"%s // n = 0;", "/* if (n)\n   return 0; */\n%s", "\n\t%s"}[random.IntN(3)], line)
	}},
}

func otherNumber(digits string, random *rand.Rand) string {
	n, _ := strconv.Atoi(digits) // the patterns admit only digits
	others := slices.DeleteFunc([]int{0, n + 1, n / 2, 4*n + 3, 100 + n}, func(other int) bool { return other == n })
	return strconv.Itoa(others[random.IntN(len(others))])
}

func otherSize(size string, random *rand.Rand) string {
	if number.MatchString(size) {
		return otherNumber(size, random)
	}
	return fmt.Sprintf("(%s) - %d", size, 1+random.IntN(16))
}

// apply changes one of the lines whose indices are given, and returns the whole text.
func (k kind) apply(lines []string, compiled []int, random *rand.Rand) string {
	for {
		at := compiled[random.IntN(len(compiled))]
		code, _, _ := strings.Cut(lines[at], "//")
		code = strings.TrimRight(code, " ")
		matches := k.pattern.FindAllStringIndex(code, -1)
		if !k.line.MatchString(code) || matches == nil || strings.Contains(code, "/*") {
			continue
		}
		m := matches[random.IntN(len(matches))]
		if strings.Count(code[:m[0]], `"`)%2 == 0 {
			changed := code[:m[0]] + k.rewrite(code[m[0]:m[1]], random) + code[m[1]:]
			return strings.Join(slices.Concat(lines[:at], []string{changed}, lines[at+1:]), "\n")
		}
	}
}

var lineMarker = regexp.MustCompile(`^# (\d+) "(.*)"`)

// compiledLines returns the indices of a file's lines that show in the preprocessor's output.
func compiledLines(preprocessed, file string) (indices []int) {
	at, inFile := 0, false
	for line := range strings.Lines(preprocessed) {
		if m := lineMarker.FindStringSubmatch(line); m != nil {
			at, _ = strconv.Atoi(m[1]) // the pattern admits only digits
			inFile = strings.HasSuffix(m[2], file)
			continue
		}
		if inFile && strings.TrimSpace(line) != "" {
			indices = append(indices, at-1)
		}
		at++
	}
	return indices
}
