package channel

import (
	"fgo/fuzz/internal/launch"
	"fgo/internal/shell"
)

// fixedFile is the channel of a program that expects its input at the path of -f.
// Its arguments may name that path too.
type fixedFile struct{ fileArgument }

func newFixedFile(spec launch.Spec, file *File) (Channel, error) {
	return fixedFile{fileArgument{spec, file}}, nil
}

func (c fixedFile) Reproduce(path string) string {
	return shell.Join("cp", path, c.spec.InputFile) + " && " + c.fileArgument.Reproduce(c.spec.InputFile)
}
