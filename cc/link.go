package cc

import (
	"debug/elf"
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
	harness := s.opts.harness || slices.ContainsFunc(j, func(arg string) bool {
		return libFuzzerArchive.MatchString(arg) && !strings.Contains(filepath.Base(arg), "_no_main")
	})
	j = slices.DeleteFunc(slices.Clone(j), libFuzzerArchive.MatchString)
	warnOfIdleVariables(s.language)
	s.opts.largeData = s.opts.largeData || hasLargeData(args)
	firstParts, lastPart := []rt.Part{rt.Begin}, rt.Program
	if has("-shared", "--shared", "-Bshareable") {
		lastPart, harness = rt.Library, false
	} else if harness && !slices.ContainsFunc(args, callsRunDriver) {
		// Like libFuzzer it comes first, so that the entry point may be in an archive.
		firstParts = append(firstParts, rt.Harness)
	}
	objects, err := s.runtimeObjects(append(firstParts, lastPart))
	if err != nil {
		return err
	}
	first, last := slices.Clone(objects[:len(firstParts)]), objects[len(firstParts):]
	if lastPart == rt.Program {
		archive, err := s.runtimeArchive(rt.Driver, rt.Sancov)
		if err != nil {
			return err
		}
		last = append([]string{archive}, last...)
	}
	if has("-static", "-Bstatic", "--static") {
		last = append([]string{"-u", "__backtrace"}, last...) // glibc's other name for it; a weak reference takes nothing from an archive
	}
	if harness && !has("-lstdc++", "-lc++") {
		// clang links these for libFuzzer, and harnesses in C have come to rely on it.
		last = append(last, "--push-state", "--as-needed", "-lstdc++", "-lm", "--pop-state")
	}
	if s.opts.largeData && takesInsert(j[0]) && !slices.ContainsFunc(args, isLinkerScript) {
		script, err := s.cachedFile("near-%.16x.ld", []byte(nearCounters))
		if err != nil {
			return err
		}
		first = append(first, "-T", script)
	}
	if s.opts.distance != "" {
		object, err := s.distanceObject()
		if err != nil {
			return err
		}
		first = append(first, object)
	}
	if err := s.runTool(withInputs(j, first, last), "linker"); err != nil {
		return err
	}
	// Only the linked file tells how many slots its extra counters need.
	n := extraCounters(j.output())
	if n == 0 {
		return nil
	}
	slots, err := s.extraSlotsObject(n)
	if err != nil {
		return err
	}
	return s.runTool(withInputs(j, append(first, slots), last), "linker")
}

// nearCounters puts counters and guards before a .bss that probes could not reach across.
const nearCounters = "SECTIONS { " + rt.CounterSection + " : { *(" + rt.CounterSection + ") } " +
	rt.GuardSection + " : { *(" + rt.GuardSection + ") } } INSERT BEFORE .bss;\n"

// takesInsert reports whether a linker lets a script add to its own layout.
func takesInsert(linker string) bool {
	resolved, _ := filepath.EvalSymlinks(linker)
	return !strings.HasSuffix(resolved, "gold") && !strings.HasSuffix(resolved, "mold")
}

func isLinkerScript(arg string) bool {
	return hasAnyPrefix(arg, "-T", "--script") && !hasAnyPrefix(arg, "-Ttext", "-Tdata", "-Tbss")
}

// inspect reports whether a path names an ELF file of which something holds.
func inspect(path string, holds func(*elf.File) bool) bool {
	if !isRegular(path) {
		return false
	}
	file, err := elf.Open(path)
	if err != nil {
		return false
	}
	defer file.Close() //nolint:errcheck // only read
	return holds(file)
}

// hasLargeData reports whether the objects among a linker's arguments have over 1 GiB of zeroed data.
func hasLargeData(args []string) bool {
	var total uint64
	return slices.ContainsFunc(args, func(arg string) bool {
		return strings.HasSuffix(arg, ".o") && inspect(arg, func(file *elf.File) bool {
			for _, section := range file.Sections {
				if section.Type == elf.SHT_NOBITS {
					total += section.Size
				}
			}
			return total > 1<<30
		})
	})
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
