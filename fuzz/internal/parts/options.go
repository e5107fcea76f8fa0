package parts

import (
	"bytes"
	"iter"
	"strings"

	"fgo/internal/textfile"
	"fgo/rt"
)

// OptionsHead ends an input's file, and starts its options. They come last, so that an
// offset in the file is the same in the input.
const OptionsHead = "--fgo1 options\n"

// Split returns an input's file, and the text of its options: a line for each, in which the
// first blank starts the value. An input without that head near its end is all file.
func Split(input []byte) (file, options []byte) {
	from := max(0, len(input)-rt.MaxOptions-len(OptionsHead))
	for at := -1; ; {
		next := bytes.Index(input[from:], []byte(OptionsHead))
		switch {
		case next >= 0:
			at, from = from+next, from+next+len(OptionsHead)
		case at >= 0:
			return input[:at], input[from:]
		default:
			return input, nil
		}
	}
}

// Join appends the input that consists of a file and options. Without those it is the plain
// file, unless that would be taken for more.
func Join(input, file, options []byte) []byte {
	input = append(input, file...)
	if own, _ := Split(file); len(options) > 0 || len(own) < len(file) {
		input = append(append(input, OptionsHead...), options...)
	}
	return input
}

// Arguments yields the words that a program gets for the text of some options. A zero byte ends a line's text.
func Arguments(options []byte) iter.Seq[[]byte] {
	return func(yield func([]byte) bool) {
		for line := range bytes.SplitSeq(options, []byte{'\n'}) {
			line, _, _ = bytes.Cut(line, []byte{0})
			name, value, valued := bytes.Cut(line, []byte{' '})
			if len(line) > 0 && (!yield(name) || valued && !yield(value)) {
				return
			}
		}
	}
}

// Command returns an input's file, and the arguments that its options stand for.
func Command(input []byte) (file []byte, arguments []string) {
	file, options := Split(input)
	for word := range Arguments(options) {
		arguments = append(arguments, string(word))
	}
	return file, arguments
}

// Shown returns those arguments as JSON can hold them.
func Shown(input []byte) []string {
	_, arguments := Command(input)
	for i, word := range arguments {
		arguments[i] = textfile.Escape(word)
	}
	return arguments
}

// Options returns the lines of the options' text that are not empty.
func Options(text []byte) []string {
	return strings.FieldsFunc(string(text), func(r rune) bool { return r == '\n' })
}

// Text appends the text of some options.
func Text(text []byte, options []string) []byte {
	for _, option := range options {
		text = append(append(text, option...), '\n')
	}
	return text
}
