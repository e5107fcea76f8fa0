package cc

import (
	"strconv"
	"strings"
)

// A plan is what clang -### printed.
type plan struct {
	version  string // the line that names the release
	major    int
	target   string // the triple
	preamble string // what the driver prints with -v
	messages string // what it prints without
	refused  bool   // one of the messages is an error
	jobs     []job
}

// bannerPrefixes start the lines, other than the version, that only -v and -### print.
var bannerPrefixes = []string{
	"Target: ", "Thread model: ", "InstalledDir: ", "Build config: ",
	"Configuration file: ", "System configuration file directory: ", "User configuration file directory: ",
}

func parsePlan(text string) plan {
	var p plan
	var preamble, messages strings.Builder
	for text != "" {
		if j, rest, ok := parseJob(text); ok {
			p.jobs, text = append(p.jobs, j), rest
			continue
		}
		var line string
		line, text, _ = strings.Cut(text, "\n")
		if line == " (in-process)" {
			continue
		}
		preamble.WriteString(line + "\n")
		if _, release, ok := strings.Cut(line, "clang version "); ok && p.version == "" {
			major, _, _ := strings.Cut(release, ".")
			p.version = line
			p.major, _ = strconv.Atoi(major)
			continue
		}
		if target, ok := strings.CutPrefix(line, "Target: "); ok {
			p.target = target
		}
		if !hasAnyPrefix(line, bannerPrefixes...) {
			messages.WriteString(line + "\n")
			p.refused = p.refused || isError(line)
		}
	}
	p.preamble, p.messages = preamble.String(), messages.String()
	return p
}

// parseJob reads a line of quoted arguments, each after one space. An argument
// may hold a line break.
func parseJob(text string) (j job, rest string, ok bool) {
	for strings.HasPrefix(text, ` "`) {
		var arg []byte
		i := 2
		for ; i < len(text) && text[i] != '"'; i++ {
			if text[i] == '\\' && i+1 < len(text) {
				i++
			}
			arg = append(arg, text[i])
		}
		if i == len(text) {
			return nil, "", false
		}
		j, text = append(j, string(arg)), text[i+1:]
	}
	rest, ok = strings.CutPrefix(text, "\n")
	return j, rest, ok && len(j) > 0
}

// isError recognises "clang: error: ...", in colour or not.
func isError(line string) bool {
	_, message, _ := strings.Cut(line, ": ")
	for strings.HasPrefix(message, "\x1b[") {
		_, message, _ = strings.Cut(message, "m")
	}
	return hasAnyPrefix(message, "error: ", "fatal error: ")
}

// isSupportedTarget reports whether the probes and the runtime work on a triple.
func isSupportedTarget(triple string) bool {
	return hasAnyPrefix(triple, "x86_64-", "amd64-") && strings.Contains(triple, "-linux") && !strings.HasSuffix(triple, "x32")
}
