package words

import (
	"strings"

	"fgo/fuzz/internal/status"
	"fgo/internal/shell"
)

func arguments(list []string) string {
	return shell.Join(append([]string{"_"}, list...)...)[len("_ "):]
}

// optionNotes warns that the command which reproduces a finding runs options that fgo made up.
// Any value may be a file's name, a number too.
func optionNotes(v status.Varied) (notes []string) {
	if len(v.Options) > 0 {
		notes = append(notes, "with the options "+arguments(v.Options))
	}
	if len(v.MayNameFiles) > 0 {
		notes = append(notes, "warning: its command is not confined, and "+strings.Join(v.MayNameFiles, " or ")+" may name a file or a program")
	}
	return notes
}
