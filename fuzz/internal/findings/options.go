package findings

import (
	"fgo/fuzz/internal/parts"
	"fgo/fuzz/internal/status"
	"fgo/internal/textfile"
)

// Command returns the shell command that shows a finding, given a file's path in the folder and any options.
type Command func(file string, options []string) string

// reproduce returns the command for an input that is saved at path, and the input's options.
// With those, its file is saved on its own, for the command to name.
func (f *Findings) reproduce(command Command, path string, input []byte) (_ string, varied status.Varied) {
	file, options := parts.Command(input)
	if f.config.Options == nil || len(file) == len(input) {
		return command(path, nil), varied
	}
	_, text := parts.Split(input)
	for _, line := range parts.Options(text) {
		if f.config.Options.HasValue(line) {
			varied.MayNameFiles = append(varied.MayNameFiles, textfile.Escape(line))
		}
	}
	varied.Options = parts.Shown(input)
	return command(f.config.Store.SaveFile(file), options), varied
}

func (f *Findings) optionsOf(input []byte) []string {
	if f.config.Options == nil {
		return nil
	}
	return parts.Shown(input)
}
