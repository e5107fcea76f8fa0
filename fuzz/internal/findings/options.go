package findings

import "fgo/fuzz/internal/parts"

// Command returns the shell command that shows a finding, given a file's path in the folder and any options.
type Command func(file string, options []string) string

// reproduce returns the command for an input that is saved at path, and the input's options.
// With those, its file is saved on its own, for the command to name.
func (f *Findings) reproduce(command Command, path string, input []byte) (string, []string) {
	file, options := parts.Command(input)
	if !f.config.VaryOptions || len(file) == len(input) {
		return command(path, nil), nil
	}
	return command(f.config.Store.SaveFile(file), options), f.optionsOf(input)
}

func (f *Findings) optionsOf(input []byte) []string {
	if !f.config.VaryOptions {
		return nil
	}
	return parts.Shown(input)
}
