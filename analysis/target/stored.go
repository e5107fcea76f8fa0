package target

import (
	"encoding/json"

	"fgo/internal/textfile"
)

// storedEntry is an entry as a campaign's folder keeps it. Forms and changes are
// stored by number, so new ones go at the end of their lists.
type storedEntry struct {
	publicEntry
	Form    form       `json:",omitempty"`
	Input   string     `json:",omitempty"`
	Cause   Cause      `json:",omitempty"`
	Problem string     `json:",omitempty"`
	Flow    []Entry    `json:",omitempty"`
	Change  change     `json:",omitempty"`
	Patch   *patchPart `json:",omitempty"`
}

// publicEntry has the fields of Entry, and not its methods.
type publicEntry Entry

// MarshalJSON writes all that Resolve needs to make the same targets again.
func (e Entry) MarshalJSON() ([]byte, error) {
	e.Spec, e.File, e.input = textfile.Escape(e.Spec), textfile.Escape(e.File), textfile.Escape(e.input)
	return json.Marshal(storedEntry{publicEntry(e), e.form, e.input, e.cause, e.problem, e.flow, e.change, e.patch})
}

// UnmarshalJSON reads what MarshalJSON wrote.
func (e *Entry) UnmarshalJSON(data []byte) error {
	var s storedEntry
	if err := json.Unmarshal(data, &s); err != nil {
		return err
	}
	*e = Entry(s.publicEntry)
	e.form, e.input, e.cause, e.problem, e.flow, e.change = s.Form, s.Input, s.Cause, s.Problem, s.Flow, s.Change
	e.patch = s.Patch
	return nil
}
