package target

import (
	"encoding/csv"
	"errors"
	"fmt"
	"io"
	"regexp"
	"slices"
	"strings"
)

var (
	fileTitle = regexp.MustCompile(`(?i)^(?:(?:source[ _]?)?file(?:[ _]?(?:name|path))?|path|source)$`)
	lineTitle = regexp.MustCompile(`(?i)^(?:start[ _]?)?line(?:[ _]?(?:no|number))?$`)
	// wholeNumber allows the ways in which spreadsheets group digits or add a fraction of zero.
	wholeNumber = regexp.MustCompile(`^(\d+|\d{1,3}(?:[,. '\x{a0}\x{202f}]\d{3})+)(?:[.,]00?)?$`)
)

// table is where the header of a CSV file has the file and the line.
type table struct {
	header, file, line int
	separator          rune
}

// findTable looks for a header among the first lines, which may hold a title.
func findTable(lines []string) (table, bool) {
	const searched = 5
	for i, line := range lines[:min(len(lines), searched)] {
		for _, separator := range ",;\t|" {
			titles := strings.Split(line[:min(len(line), maxSpec)], string(separator))
			for j, title := range titles {
				titles[j] = strings.Trim(title, `" `)
			}
			t := table{i, slices.IndexFunc(titles, fileTitle.MatchString), slices.IndexFunc(titles, lineTitle.MatchString), separator}
			if t.file >= 0 && t.line >= 0 {
				return t, true
			}
		}
	}
	return table{}, false
}

func (t table) parse(lines []string) ([]Entry, error) {
	rows := csv.NewReader(strings.NewReader(strings.Join(lines[t.header+1:], "\n")))
	rows.Comma, rows.Comment, rows.FieldsPerRecord, rows.TrimLeadingSpace = t.separator, '#', -1, t.separator != '\t'
	rows.LazyQuotes = true
	var entries []Entry
	for len(entries) <= MaxEntries {
		row, err := rows.Read()
		if errors.Is(err, io.EOF) {
			break
		} else if err != nil {
			return nil, fmt.Errorf("bad CSV after the header: %w", err)
		}
		if strings.Trim(strings.Join(row, ""), " \t-:") == "" {
			continue
		}
		e, err := t.entry(row)
		if e.form = formList; err != nil {
			line, _ := rows.FieldPos(0)
			e.cause, e.problem = BadSyntax, fmt.Sprintf("line %d: %v", t.header+1+line, err)
		}
		entries = append(entries, e)
	}
	if len(entries) == 0 {
		return nothing("the table has no rows"), nil
	}
	return entries, nil
}

func (t table) entry(row []string) (Entry, error) {
	e := Entry{Spec: clip(strings.Join(row, string(t.separator)))}
	if len(row) <= max(t.file, t.line) {
		return parseSpec(e.Spec)
	}
	number := wholeNumber.FindStringSubmatch(strings.TrimSpace(row[t.line]))
	if number == nil {
		return e, errors.New("its line is not a whole number")
	}
	digits := strings.Join(strings.FieldsFunc(number[1], func(r rune) bool { return r < '0' || r > '9' }), "")
	err := e.setPosition(row[t.file], digits, "", "")
	if err == nil {
		e.Spec = placeSpec(e.File, e.Line, 0)
	}
	return e, err
}
