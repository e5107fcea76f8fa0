// Package channel gives inputs to the program under test. A channel is one way to
// do that, such as a file named in the arguments or standard input. The executor,
// triage and the commands that reproduce a finding all go through it.
package channel

import (
	"os/exec"
	"path/filepath"
	"slices"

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
	Scratch *Scratch
}

// Open returns the input of a program. Its file is made in dir, unless it has a fixed path.
func Open(spec launch.Spec, traits launch.Traits, dir string) (in Input, err error) {
	if err := checkOptions(spec, traits); err != nil {
		return Input{}, err
	}
	if spec.Confined {
		if in.Scratch, err = newScratch(dir); err != nil {
			return Input{}, err
		}
		dir = in.Scratch.path
	}
	if err = in.Scratch.Empty(); err == nil {
		in.File, err = newFile(spec, dir)
	}
	if err == nil {
		in.Channel, err = choose(spec, traits, in.File)
	}
	if err != nil {
		in.Close()
		return Input{}, err
	}
	return in, nil
}

// Attach also tells a confined program of its scratch folder. The command must have its environment.
func (in Input) Attach(command *exec.Cmd) {
	if in.Channel.Attach(command); in.Scratch != nil {
		command.Env = append(slices.Clip(command.Env), "TMPDIR="+in.Scratch.path)
	}
}

// Writable lists what a confined program may change.
func (in Input) Writable() []string {
	if in.Scratch == nil {
		return nil
	}
	if filepath.Dir(in.Path()) == in.Scratch.path {
		return []string{in.Scratch.path}
	}
	return []string{in.Scratch.path, in.Path()}
}

// Close removes the file and the scratch folder.
func (in Input) Close() {
	if in.File != nil {
		in.File.Close()
	}
	in.Scratch.close()
}

// choose has the table of channels. The first that fits a program is its channel.
func choose(spec launch.Spec, traits launch.Traits, file *File) (Channel, error) {
	for _, row := range []struct {
		fits bool
		make func(launch.Spec, *File) (Channel, error)
	}{
		{spec.Socket, func(spec launch.Spec, file *File) (Channel, error) { return newSocket(spec, traits, file) }},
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
