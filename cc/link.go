package cc

import (
	"path/filepath"
	"slices"
	"strings"

	"fgo/rt"
)

// link runs the linker with the runtime among its inputs.
func (s *session) link(j job) error {
	j = withoutPluginOptions(j)
	args, _ := expandResponseFiles(j[1:])
	has := func(flags ...string) bool {
		return slices.ContainsFunc(args, func(arg string) bool { return slices.Contains(flags, arg) })
	}
	// A partial link leaves the runtime to the final one. Without a C library the
	// runtime cannot work, and the probes do nothing.
	if has("-r", "-i", "-Ur", "--relocatable", "-relocatable") || !slices.ContainsFunc(args, isLibc) {
		return s.runTool(j, "linker")
	}
	firstParts, lastPart := []rt.Part{rt.Begin}, rt.Program
	var libraries []string
	switch {
	case has("-shared", "--shared", "-Bshareable"):
		lastPart = rt.Library
	case s.opts.harness:
		// Like libFuzzer it comes first, so that the entry point may be in an archive.
		firstParts = append(firstParts, rt.Harness)
		if !has("-lstdc++", "-lc++") {
			// clang links these for libFuzzer, and harnesses in C have come to rely on it.
			libraries = []string{"--push-state", "--as-needed", "-lstdc++", "-lm", "--pop-state"}
		}
	}
	objects, err := s.runtimeObjects(append(firstParts, lastPart))
	if err != nil {
		return err
	}
	first, last := slices.Clone(objects[:len(firstParts)]), objects[len(firstParts):]
	if s.opts.distance != "" {
		object, err := s.distanceObject()
		if err != nil {
			return err
		}
		first = append(first, object)
	}
	return s.runTool(withInputs(j, first, slices.Concat(last, libraries)), "linker")
}

// withInputs adds inputs before and after all of the user's. The last ones
// precede the C library, which they need.
func withInputs(j job, first, last []string) job {
	end := len(j)
	for end > 1 && isClosingFile(j[end-1]) {
		end--
	}
	at := end
	for at > 1 && isSystemTail(j[at-1]) && !isLibc(j[at-1]) {
		at--
	}
	if isLibc(j[at-1]) {
		at--
	} else {
		// With -nodefaultlibs the user's inputs may follow the C library.
		at, last = end, append(slices.Clip(last), "-lc")
	}
	return slices.Concat(j[:1], first, j[1:at], last, j[at:])
}

func isLibc(arg string) bool {
	return arg == "-lc" || slices.Contains([]string{"libc.a", "libc.so", "libc.so.6"}, filepath.Base(strings.TrimPrefix(arg, "-l:")))
}

// isClosingFile recognises the start files that end a link.
func isClosingFile(arg string) bool {
	return hasAnyPrefix(filepath.Base(arg), "crtend", "crtn.o", "clang_rt.crtend")
}

// isSystemTail recognises what the driver puts after the C library.
func isSystemTail(arg string) bool {
	return hasAnyPrefix(arg, "--as-needed", "--no-as-needed", "--end-group", "-lgcc", "-lunwind", "-l:libunwind") ||
		strings.HasPrefix(filepath.Base(arg), "libclang_rt.")
}

// withoutPluginOptions drops options such as AFLGo's -plugin-opt=save-temps. They
// are meant for the plug-in that -flto loads, and are an error without it.
func withoutPluginOptions(j job) job {
	if j.index("-plugin", "--plugin") > 0 || j.hasPrefix("-plugin=", "--plugin=") {
		return j
	}
	kept := job{j[0]}
	for i := 1; i < len(j); i++ {
		if j[i] == "-plugin-opt" || j[i] == "--plugin-opt" {
			i++
		} else if !hasAnyPrefix(j[i], "-plugin-opt=", "--plugin-opt=") {
			kept = append(kept, j[i])
		}
	}
	return kept
}
