package cc

import (
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"fgo/rt"
)

// runtimeObjects returns an object file for each part of the runtime.
func (s *session) runtimeObjects(parts []rt.Part) ([]string, error) {
	flags := slices.Concat(rt.CompileFlags(), s.opts.platform, []string{"-fdebug-compilation-dir=.", "-c", "-x", "c"})
	if s.opts.largeData { // its code could not reach across the program's .bss
		flags = append(flags, "-fno-zero-initialized-in-bss")
	}
	var objects []string
	for _, part := range parts {
		source := rt.Source(part)
		if part == rt.Harness || part == rt.Driver {
			source = append(besideDefinition(), source...)
		}
		object, err := s.cachedObject("rt-%x.o", source, flags)
		if err != nil {
			return nil, err
		}
		objects = append(objects, object)
	}
	return objects, nil
}

// runtimeArchive returns an archive of the parts that only some programs need.
func (s *session) runtimeArchive(parts ...rt.Part) (string, error) {
	objects, err := s.runtimeObjects(parts)
	if err != nil {
		return "", err
	}
	archive, err := makeArchive(objects)
	if err != nil {
		return "", err
	}
	return s.cachedFile("rt-%.16x.a", archive)
}

// compileObject compiles source, without probes, into the session's folder.
func (s *session) compileObject(name string, source []byte, flags []string) (string, error) {
	dir, err := s.temp()
	if err != nil {
		return "", err
	}
	object := filepath.Join(dir, name)
	input, err := newMemoryFile(source)
	if err != nil {
		return "", err
	}
	defer input.close()
	said, err := capture(process{
		argv:  slices.Concat([]string{s.clang.path}, flags, []string{"-w", "-", "-o", object}),
		env:   withoutVariables(s.clang.environ(), "CPATH", "CCC_OVERRIDE_OPTIONS"),
		stdin: input.File,
	}, s.run)
	if err != nil {
		return "", fmt.Errorf("%s cannot compile fgo's runtime (%v); are the C library's headers installed?\n%s", s.clang.path, err, strings.TrimSpace(said))
	}
	return object, nil
}
