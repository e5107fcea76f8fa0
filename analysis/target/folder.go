package target

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"fgo/internal/textfile"
)

// LogsIn returns the paths of the SARIF logs in a folder and below it, as
// analysers write one for each source file.
func LogsIn(folder string) (logs []string, err error) {
	err = fs.WalkDir(os.DirFS(folder), ".", func(name string, file fs.DirEntry, err error) error {
		if err == nil && !file.IsDir() && strings.HasSuffix(strings.TrimSuffix(strings.ToLower(name), ".json"), ".sarif") {
			logs = append(logs, filepath.Join(folder, name))
		}
		return err
	})
	return logs, err
}

// ReadFolder is Read for all the logs that LogsIn finds.
func ReadFolder(folder string, options Options) ([]Entry, error) {
	entries, err := readLogs(folder, options.Rules)
	return named(entries, folder, err)
}

func readLogs(folder string, rules []string) ([]Entry, error) {
	logs, err := LogsIn(folder)
	if err != nil {
		return nil, err
	}
	if logs == nil {
		return nil, errors.New("it is a folder, and holds no file whose name ends in .sarif; name a file, or run the analyser again")
	}
	var results sarifResults
	for _, path := range logs {
		text, err := textfile.ReadFile(path, MaxInput)
		if err != nil {
			return nil, err
		}
		log, err := decodeSARIF(text)
		if err == nil {
			err = results.add(log, rules)
		}
		if err != nil {
			return nil, fmt.Errorf("%s: %w", textfile.Printable(path), err)
		}
	}
	return results.finish(rules)
}
