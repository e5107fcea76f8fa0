package crashlog

import (
	"regexp"
	"strings"
)

var assertion = regexp.MustCompile("([^ :]+):([0-9]+): (?:(.*): )?(Assertion [`'‘\"].*failed)")

// otherAssertion matches the words of macOS and Windows, and then those of musl.
var otherAssertion = regexp.MustCompile(`(Assertion failed: .*?)(?:(?:, function (.+))?, file (.+), line ([0-9]+)| \((\S+): (.+): ([0-9]+)\)$)`)

// libcPhrases are the messages with which glibc aborts on damaged memory.
var libcPhrases = []string{
	"free(): ", "malloc(): ", "realloc(): ", "munmap_chunk(): ", "malloc_consolidate(): ",
	"double free or corruption", "corrupted size vs. prev_size", "corrupted double-linked list",
	"*** stack smashing detected ***", "*** buffer overflow detected ***",
}

var heapComplaint = regexp.MustCompile(`\(\): .*(?:invalid (?:pointer|size|next|old|chunk)|corrupt|double free|unaligned|mismatching)`)

func (p *parser) libcLine(line string) bool {
	if strings.Contains(line, "sysmalloc") && strings.Contains(line, "ssertion") { // the allocator's own check of its heap
		p.begin(ToolLibc, MemoryCorruption, line)
		return true
	}
	if strings.Contains(line, "Assertion ") {
		if m := assertion.FindStringSubmatch(line); m != nil {
			p.begin(ToolLibc, Assertion, m[4])
			p.headline = &Frame{Function: m[3], File: m[1], Line: atoi(m[2])}
			return true
		}
		if m := otherAssertion.FindStringSubmatch(line); m != nil {
			p.begin(ToolLibc, Assertion, m[1])
			p.headline = &Frame{Function: m[2] + m[6], File: m[3] + m[5], Line: atoi(m[4] + m[7])}
			return true
		}
	}
	for _, text := range libcPhrases {
		i := strings.Index(line, text)
		if i < 0 || i > 0 && line[i-1] != ' ' {
			continue
		}
		if strings.HasSuffix(text, "(): ") && !heapComplaint.MatchString(line[i:]) {
			continue
		}
		p.begin(ToolLibc, MemoryCorruption, line[i:])
		return true
	}
	return false
}
