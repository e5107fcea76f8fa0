package target

import (
	"errors"
	"fmt"
	"net/url"
	"regexp"
	"strconv"
	"strings"
)

// maxSpec is the length of the longest spec: a path of PATH_MAX, or a heavily
// templated name.
const maxSpec = 8192

// positions are the spellings of a place. Each has the groups file, line,
// column and end, in that order.
var positions = []*regexp.Regexp{
	// a link: parse.c#L120, parse.c#L120C3-L135C9, parse.c#n120
	regexp.MustCompile(`^([^#]+?)(?:\?[^#]*)?#(?:L|l|n|lines-)?(\d+)(?:C(\d+))?(?:[-:]L?(\d+)(?:C\d+)?)?$`),
	// parse.c:120, parse.c:120:17, parse.c:120-135, then maybe a compiler's or grep's text
	regexp.MustCompile(`^(.+?) *: *L?(\d+)(?::(\d+))?(?: *(?:-|–|\.\.) *L?(\d+)(?::\d+)?)?(?::|:\D.*| +\(.*\)|[ \t]+[A-Za-z_].*)?$`),
	// parse.c(120), parse.c(120,17)
	regexp.MustCompile(`^(.+?\.[\w+]+) ?\((\d+)(?:, ?(\d+))?(?:-(\d+))?\)(?: ?:.*)?$`),
	// parse.c,120 and the same with another separator, as a spreadsheet saves it;
	// no column, which could be the thousands of the line
	regexp.MustCompile(`^"?([^"]+?\.[\w+]+)"?(?:,? +[Ll]ines? +| +\+| *[,;\t|] *| +)"?(\d+)"?()(?:-(\d+))?$`),
}

var (
	distanceLine = regexp.MustCompile(`^\S+:\d+, ?\d+(?:\.\d+)?$`)
	fileFunction = regexp.MustCompile(`^(.+\.[\w+]+):([A-Za-z_~(].*)$`)
	// functionName allows blanks only where a declaration has them: with parameters or in an operator.
	functionName = regexp.MustCompile(`^(?:(?:::)?[\pL_$~][\pL\d_$.~]*(?:<.*>)?(?:::[\pL_$~][\pL\d_$]*(?:<.*>)?)*` +
		`|(?:.*::)?operator\b.+|.*\(anonymous namespace\)::.+|[\pL_][\pL\d_:<>,*&~ ]*[\pL\d_>] ?\(\)|[\pL_][\pL\d_:<>,*&~ ]*[\pL\d_>]\(.*\)[\w &]*)$`)
	sourceFile = regexp.MustCompile(`(?i)\.(?:[chyl]|cc|hh|[chit]pp|[cht]xx|[ch]\+\+|cppm|ixx|tcc|inc|inl|def|yy|ll|rl|re|mm?|cu)$`)
	inBrackets = regexp.MustCompile(`^\S.* \(([^()]+:\d+(?::\d+)?)\)$`)
	twoPlaces  = regexp.MustCompile(`:\d+[ \t,;]+\S+\.\w+:\d+`)
)

// ParseSpec reads one target as a user types it: a file with a line, a column
// or a range, a function, or file:function.
func ParseSpec(spec string) (Entry, error) {
	e, err := parseSpec(spec)
	if err != nil {
		return e, fmt.Errorf("target %q: %w", clip(spec), err)
	}
	return e, nil
}

func parseSpec(spec string) (Entry, error) {
	s := unquote(strings.TrimSpace(strings.ReplaceAll(spec, noBreakSpace, " ")))
	e := Entry{Spec: s}
	switch {
	case len(s) > maxSpec:
		e.Spec = clip(s)
		return e, fmt.Errorf("longer than the limit of %d bytes", maxSpec)
	case distanceLine.MatchString(s):
		return e, errors.New("this is a line of a distance file, which goes with --distance; a column is written file:line:column")
	case twoPlaces.MatchString(s) && !strings.Contains(s, ": "):
		return e, errors.New("it names more than one place; give each on its own")
	}
	if m := inBrackets.FindStringSubmatch(s); m != nil && !strings.Contains(s, ": ") {
		s = m[1]
	}
	for _, position := range positions {
		if m := position.FindStringSubmatch(s); m != nil {
			return e, e.setPosition(m[1], m[2], m[3], m[4])
		}
	}
	if m := fileFunction.FindStringSubmatch(s); m != nil && functionName.MatchString(m[2]) {
		e.File, e.Function = m[1], m[2]
		return e, nil
	}
	switch {
	case sourceFile.MatchString(strings.TrimSuffix(s, ":")):
		return e, errors.New("a file needs a line or a function, as in parse.c:120")
	case strings.HasPrefix(s, "0x"):
		return e, errors.New("an address is not a target; llvm-symbolizer turns it into file:line")
	case !functionName.MatchString(s):
		return e, errors.New("expected file:line, file:first-last or the name of a function")
	}
	e.Function = s
	return e, nil
}

func (e *Entry) setPosition(file, line, column, end string) error {
	var numbers [3]int
	for i, digits := range []string{line, column, end} {
		n, err := strconv.ParseInt(digits, 10, 32)
		if err != nil && digits != "" {
			return fmt.Errorf("%s is too large for a line or a column", clip(digits))
		}
		numbers[i] = int(n)
	}
	file = unquote(strings.TrimSpace(file))
	if strings.Contains(file, "://") {
		file = pathOfURI(file)
	}
	switch {
	case len(splitPath(file)) == 0:
		return errors.New("the file's name is missing")
	case numbers[0] == 0:
		return errors.New("lines are counted from 1")
	case end != "" && numbers[2] < numbers[0]:
		return errors.New("the range ends before it starts")
	}
	e.File, e.Line, e.Column = file, numbers[0], numbers[1]
	if numbers[2] > e.Line {
		e.EndLine, e.Column = numbers[2], 0
	}
	return nil
}

var uriStart = regexp.MustCompile(`^(?:file:(?://(?:localhost)?)?|[a-z]+://[^/]*)`)

// pathOfURI is lenient, because tools write URIs that url.Parse refuses or
// misreads, such as file://src/a.c for a relative path.
func pathOfURI(uri string) string {
	path := uriStart.ReplaceAllString(uri, "")
	if decoded, err := url.PathUnescape(path); err == nil {
		return decoded
	}
	return path
}

func unquote(s string) string {
	for _, pair := range [][2]string{{`"`, `"`}, {"'", "'"}, {"`", "`"}, {"“", "”"}, {"‘", "’"}, {"<", ">"}} {
		if inner, ok := strings.CutPrefix(s, pair[0]); ok {
			if inner, ok = strings.CutSuffix(inner, pair[1]); ok && !strings.Contains(inner, pair[1]) {
				return strings.TrimSpace(inner)
			}
		}
	}
	return s
}

// placeSpec writes a line or a range as a spec.
func placeSpec(file string, line, endLine int) string {
	if endLine > line {
		return fmt.Sprintf("%s:%d-%d", file, line, endLine)
	}
	return fmt.Sprintf("%s:%d", file, line)
}
