package main

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"sync"
)

const resultsFormat = 1

// key names a record. The flags are part of it, so that two meanings of one arm never mix.
type key struct {
	Part    string `json:"part"`
	Subject string `json:"subject"`
	Arm     string `json:"arm"`
	Flags   string `json:"flags,omitempty"`
	Target  string `json:"target,omitempty"`
	Until   string `json:"until,omitempty"`
	Seconds int    `json:"seconds,omitempty"`
	Trial   int    `json:"trial"`
}

// record is one line of the results file. Each part fills the fields that it measures.
type record struct {
	Format int `json:"format"`
	key
	Rate        float64   `json:"runs_per_s,omitempty"`
	Slowest     *float64  `json:"slowest_runs_per_s,omitempty"`
	Executor    string    `json:"executor,omitempty"`
	CutShare    float64   `json:"cut_share,omitempty"`
	Edges       int       `json:"edges,omitempty"`
	Crashes     int       `json:"crashes,omitempty"`
	Queue       int       `json:"queue,omitempty"`
	Found       bool      `json:"found,omitempty"`
	Unconfirmed bool      `json:"unconfirmed,omitempty"`
	Time        float64   `json:"time_s,omitempty"`
	CPU         float64   `json:"cpu_s,omitempty"`
	Overhead    float64   `json:"overhead_s,omitempty"`
	PeakMB      float64   `json:"peak_mb,omitempty"`
	ResidentMB  []float64 `json:"resident_mb,omitempty"` // once a second
	Lines       int       `json:"lines,omitempty"`
	Late        []string  `json:"late_lines,omitempty"`
	Folder      string    `json:"folder,omitempty"`  // of a kept campaign, under the work folder
	Startup     float64   `json:"start_s,omitempty"` // before that campaign's own clock began
}

// results is an append-only file in which the last record of a key counts.
type results struct {
	mu      sync.Mutex
	path    string
	records map[key]record
}

func openResults(path string) (*results, error) {
	data, err := os.ReadFile(path)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	// A kill can leave half a line at the end.
	whole := bytes.LastIndexByte(data, '\n') + 1
	records, err := parseResults(data[:whole])
	if err != nil {
		return nil, fmt.Errorf("%s: %w; remove that line, or choose another --results", path, err)
	}
	if whole < len(data) {
		err = os.Truncate(path, int64(whole))
	}
	return &results{path: path, records: records}, err
}

func parseResults(data []byte) (map[key]record, error) {
	records := map[key]record{}
	for i, line := range bytes.Split(data, []byte("\n")) {
		if len(bytes.TrimSpace(line)) == 0 {
			continue
		}
		var r record
		if err := json.Unmarshal(line, &r); err != nil {
			return nil, fmt.Errorf("line %d: %w", i+1, err)
		}
		if r.Format != resultsFormat {
			return nil, fmt.Errorf("line %d has format %d, not %d", i+1, r.Format, resultsFormat)
		}
		records[r.key] = r
	}
	return records, nil
}

func (s *results) add(r record) error {
	r.Format = resultsFormat
	line, err := json.Marshal(r)
	if err != nil {
		return err
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.records[r.key] = r
	f, err := os.OpenFile(s.path, os.O_WRONLY|os.O_APPEND|os.O_CREATE, 0o644)
	if err != nil {
		return err
	}
	_, err = f.Write(append(line, '\n'))
	return errors.Join(err, f.Close())
}

func (s *results) get(k key) (record, bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	r, ok := s.records[k]
	return r, ok
}

// recorded returns the finished trials of k, whatever k.Trial is.
func (b *bench) recorded(k key) []record {
	var records []record
	for k.Trial = 1; k.Trial <= b.trials; k.Trial++ {
		if r, ok := b.results.get(k); ok {
			records = append(records, r)
		}
	}
	return records
}

func column(records []record, field func(record) float64) []float64 {
	values := make([]float64, len(records))
	for i, r := range records {
		values[i] = field(r)
	}
	return values
}

func rateOf(r record) float64  { return r.Rate }
func edgesOf(r record) float64 { return float64(r.Edges) }
func timeOf(r record) float64  { return r.Time }
