package words

import (
	"strings"

	"fgo/internal/shell"
)

func arguments(list []string) string {
	return shell.Join(append([]string{"_"}, list...)...)[len("_ "):]
}

// optionNotes warns that the command which reproduces a finding runs options that fgo made up.
// Any value may be a file's name, a number too.
func optionNotes(options []string) []string {
	if len(options) == 0 {
		return nil
	}
	var values []string
	for _, word := range options {
		if _, value, joined := strings.Cut(word, "="); joined && value != "" || !strings.HasPrefix(word, "-") && word != "" {
			values = append(values, word)
		}
	}
	notes := []string{"with the options " + arguments(options)}
	if len(values) > 0 {
		notes = append(notes, "warning: "+arguments(values)+" may name a file or a program, and the command that reproduces it is not confined")
	}
	return notes
}
