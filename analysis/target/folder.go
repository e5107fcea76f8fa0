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

// ReadFolder is Read for all the SARIF logs in a folder and below it, as
// analysers write one for each source file.
func ReadFolder(folder string, options Options) ([]Entry, error) {
	var results sarifResults
	logs := 0
	err := fs.WalkDir(os.DirFS(folder), ".", func(name string, file fs.DirEntry, err error) error {
		if lower := strings.ToLower(name); err != nil || file.IsDir() || !strings.HasSuffix(strings.TrimSuffix(lower, ".json"), ".sarif") {
			return err
		}
		logs++
		text, err := textfile.ReadFile(filepath.Join(folder, name), MaxInput)
		if err != nil {
			return err
		}
		log, err := decodeSARIF(text)
		if err == nil {
			err = results.add(log, options.Rules)
		}
		if err != nil {
			return fmt.Errorf("%s: %w", textfile.Printable(name), err)
		}
		return nil
	})
	if err == nil && logs == 0 {
		err = errors.New("it is a folder, and holds no file whose name ends in .sarif; name a file, or run the analyser again")
	}
	var entries []Entry
	if err == nil {
		entries, err = results.finish(options.Rules)
	}
	return named(entries, folder, err)
}
