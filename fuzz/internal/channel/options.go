package channel

import (
	"bytes"
	"fmt"
	"slices"
	"strings"

	"fgo/fuzz/internal/launch"
	"fgo/fuzz/internal/parts"
)

// OptionsAt returns how many of the user's arguments precede an input's options: those
// at the start that look like a subcommand.
func OptionsAt(spec launch.Spec) int {
	for i, arg := range spec.Args {
		if arg == spec.InputFile || strings.HasPrefix(arg, "-") || strings.ContainsAny(arg, "@./") {
			return i
		}
	}
	return len(spec.Args)
}

func checkOptions(spec launch.Spec, traits launch.Traits) error {
	if spec.VaryOptions && (traits.Harness || traits.Persistent || traits.Deferred) {
		return fmt.Errorf("--vary-options needs a main that reads them in each run, and %s is a harness or uses AFL's macros; leave out one or the other", spec.Path)
	}
	return nil
}

// With returns the input of a program that gets some options beside the user's arguments.
func (in Input) With(options []string) Input {
	add := func(spec *launch.Spec) {
		spec.Args = slices.Insert(slices.Clone(spec.Args), OptionsAt(*spec), options...)
	}
	switch c := in.Channel.(type) {
	case fileArgument:
		add(&c.spec)
		in.Channel = c
	case fixedFile:
		add(&c.spec)
		in.Channel = c
	case stdin:
		add(&c.spec)
		in.Channel = c
	}
	return in
}

// Arguments writes the words that With would add for the text of some options, each with
// a zero after it, and returns their size. It allocates nothing.
func (in Input) Arguments(into, options []byte) (size int) {
	_, pathless := in.Channel.(stdin)
	for word := range parts.Arguments(options) {
		for !pathless && bytes.Contains(word, []byte(placeholder)) {
			before, after, _ := bytes.Cut(word, []byte(placeholder))
			size += copy(into[size:], before)
			size += copy(into[size:], in.Path())
			word = after
		}
		size += copy(into[size:], word)
		size += copy(into[size:], "\x00")
	}
	return size
}
