package target

import (
	"encoding/json"
	"errors"
	"fmt"
	"strings"
)

func parseJSON(text string, options Options) ([]Entry, error) {
	if strings.HasPrefix(strings.TrimSpace(text), "[") {
		return parseArray(text)
	}
	log, err := decodeSARIF(text)
	if err != nil {
		return nil, err
	}
	var results sarifResults
	if err := results.add(log, options.Rules); err != nil {
		return nil, err
	}
	return results.finish(options.Rules)
}

func decodeSARIF(text string) (*sarifLog, error) {
	var log sarifLog
	if err := decodeJSON(text, &log); err != nil {
		return nil, err
	}
	switch {
	case log.Blocks != nil:
		return nil, errors.New("this is a distance file; give it with --distance")
	case log.Runs == nil:
		return nil, errors.New(`this JSON is neither SARIF with "runs" nor an array such as [{"file": "parse.c", "line": 120}]`)
	}
	return &log, nil
}

// decodeJSON is json.Unmarshal with errors that give the line.
func decodeJSON(text string, value any) error {
	err := json.Unmarshal([]byte(text), value)
	line := func(offset int64) int { return 1 + strings.Count(text[:min(int(offset), len(text))], "\n") }
	if syntax, ok := errors.AsType[*json.SyntaxError](err); ok {
		return fmt.Errorf("line %d: bad JSON: %w", line(syntax.Offset), err)
	}
	if mismatch, ok := errors.AsType[*json.UnmarshalTypeError](err); ok {
		return fmt.Errorf("line %d: bad JSON: %q cannot be of type %s", line(mismatch.Offset), mismatch.Field, mismatch.Value)
	}
	return err
}

// parseArray reads FGo's array of files and lines. An element may also be a spec.
func parseArray(text string) ([]Entry, error) {
	var elements []json.RawMessage
	if err := decodeJSON(text, &elements); err != nil {
		return nil, err
	}
	switch {
	case len(elements) == 0:
		return nothing("the array is empty"), nil
	case len(elements) > MaxEntries:
		return nil, errTooMany
	}
	entries := make([]Entry, len(elements))
	for i, element := range elements {
		e, err := parseElement(element)
		if err != nil {
			return nil, fmt.Errorf("element %d, %s: %w", i+1, clip(strings.Join(strings.Fields(string(element)), " ")), err)
		}
		e.form = formList
		entries[i] = e
	}
	return entries, nil
}

func parseElement(element json.RawMessage) (Entry, error) {
	var spec string
	if json.Unmarshal(element, &spec) == nil {
		return parseSpec(spec)
	}
	var object struct {
		File, Function string
		Line, Column   json.Number
	}
	var e Entry
	line := ""
	err := json.Unmarshal(element, &object)
	if err == nil {
		line = strings.TrimSuffix(object.Line.String(), ".0")
	}
	switch {
	case err == nil && line == "" && object.Function != "":
		return Entry{Spec: strings.TrimPrefix(object.File+":"+object.Function, ":"), File: object.File, Function: object.Function}, nil
	case line == "" || strings.Trim(line+object.Column.String(), "0123456789") != "":
		return e, errors.New(`expected an object such as {"file": "parse.c", "line": 120}`)
	}
	err = e.setPosition(object.File, line, object.Column.String(), "")
	if e.Spec = placeSpec(e.File, e.Line, 0); e.Column > 0 {
		e.Spec += fmt.Sprintf(":%d", e.Column)
	}
	return e, err
}
