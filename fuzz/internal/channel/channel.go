// Package channel gives inputs to the program under test. A channel is one way to
// do that, such as a file named in the arguments or standard input. The executor,
// triage and the commands that reproduce a finding all go through it.
package channel

import (
	"os/exec"

	"fgo/fuzz/internal/launch"
)

// Channel is a way for a program to get the input that lies in a File.
type Channel interface {
	// Attach gives a command that is about to start its arguments and standard input.
	Attach(command *exec.Cmd)
	// Reproduce returns a shell command that runs the program on the input saved at path.
	Reproduce(path string) string
}

// Input is a program's channel and the file behind it.
type Input struct {
	Channel
	*File
}

// Open returns the input of a program. Its file is made in dir, unless it has a fixed path.
func Open(spec launch.Spec, traits launch.Traits, dir string) (Input, error) {
	file, err := newFile(spec, dir)
	if err != nil {
		return Input{}, err
	}
	channel, err := choose(spec, traits, file)
	if err != nil {
		file.Close()
		return Input{}, err
	}
	return Input{channel, file}, nil
}

// choose has the table of channels. The first that fits a program is its channel.
func choose(spec launch.Spec, traits launch.Traits, file *File) (Channel, error) {
	for _, row := range []struct {
		fits bool
		make func(launch.Spec, *File) (Channel, error)
	}{
		{traits.Harness, newHarness},
		{spec.InputFile != "", newFixedFile},
		{hasPlaceholder(spec), newFileArgument},
	} {
		if row.fits {
			return row.make(spec, file)
		}
	}
	return newStdin(spec, file)
}
