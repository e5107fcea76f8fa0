package cc

import (
	"bytes"
	"os"
	"strings"

	"fgo/internal/textfile"
)

// maxResponseFiles bounds the work on response files that include each other.
// What is left unexpanded goes to clang, which reports the cycle.
const maxResponseFiles = 1000

// expandResponseFiles replaces each @file by the arguments in it, as clang does.
// An argument that names no readable file stays as it is. reusable is false if
// a file was a pipe or the like, which clang could not read a second time.
func expandResponseFiles(args []string) (expanded []string, reusable bool) {
	reusable = true
	budget := maxResponseFiles
	var expand func(args []string)
	expand = func(args []string) {
		for _, arg := range args {
			name, ok := strings.CutPrefix(arg, "@")
			if !ok || budget == 0 {
				expanded = append(expanded, arg)
				continue
			}
			data, err := os.ReadFile(name)
			if err != nil {
				expanded = append(expanded, arg)
				continue
			}
			if !isRegular(name) {
				reusable = false
			}
			budget--
			expand(splitResponse(textfile.Decode(data)))
		}
	}
	expand(args)
	if budget == 0 && reusable {
		return args, true
	}
	return expanded, reusable
}

func isRegular(path string) bool {
	info, err := os.Stat(path)
	return err == nil && info.Mode().IsRegular()
}

// splitResponse splits at white space. Either kind of quote groups, a backslash
// escapes everywhere, and empty arguments are dropped.
func splitResponse(text string) []string {
	var args []string
	var arg []byte
	var quote byte
	flush := func() {
		if len(arg) > 0 {
			args, arg = append(args, string(arg)), arg[:0]
		}
	}
	for i := 0; i < len(text); i++ {
		switch c := text[i]; {
		case c == '\\' && i+1 < len(text):
			i++
			arg = append(arg, text[i])
		case quote != 0 && c == quote:
			quote = 0
		case quote != 0:
			arg = append(arg, c)
		case c == '"' || c == '\'':
			quote = c
		case c == ' ' || c == '\t' || c == '\r' || c == '\n':
			flush()
		default:
			arg = append(arg, c)
		}
	}
	flush()
	return args
}

func joinResponse(args []string) []byte {
	escape := strings.NewReplacer(`\`, `\\`, `"`, `\"`)
	var text bytes.Buffer
	for _, arg := range args {
		text.WriteString(`"` + escape.Replace(arg) + "\"\n")
	}
	return text.Bytes()
}

// spill moves the arguments of a command line that is too long for the kernel
// into a response file, which must stay open until the command has started.
func spill(argv []string) ([]string, *memoryFile, error) {
	keep := 1
	if len(argv) > 1 && isInternalTool(argv[1]) {
		keep = 2
	}
	file, err := newMemoryFile(joinResponse(argv[keep:]))
	if err != nil {
		return nil, nil, err
	}
	return append(argv[:keep:keep], "@"+file.path()), file, nil
}
