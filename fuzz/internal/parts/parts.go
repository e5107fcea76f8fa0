// Package parts reads and writes inputs of several parts: a client's messages, or a file and its options.
//
// Each part follows a head, "--fgo1 KIND\n", and runs to the next head or the end. The digit is the
// format's version, and the kind is "message" or "options". Nothing is escaped or counted, so any
// change to the bytes gives another valid input. The runtime reads messages in the same format.
package parts

import (
	"bytes"
	"slices"

	"fgo/rt"
)

// Format is the digit in the heads.
const Format = 1

var head = []byte(rt.MessageHead)

// Messages returns the messages that a stream's server gets. An input without heads is
// one message, or one for each line if its first line is text.
func Messages(input []byte) [][]byte {
	messages := bytes.Split(input, head)
	line, _, _ := bytes.Cut(input, []byte("\n"))
	if len(messages) == 1 && !slices.ContainsFunc(line, func(c byte) bool { return (c < ' ' || c > '~') && c != '\t' && c != '\r' }) {
		return slices.Collect(bytes.Lines(input))
	}
	if len(messages[0]) == 0 {
		return messages[1:]
	}
	return messages
}

// Several reports whether an input holds options, or starts with a message's head.
func Several(input []byte) bool {
	_, options := Split(input)
	return len(options) > 0 || bytes.HasPrefix(input, head)
}

// Append appends the input that consists of some messages.
func Append(input []byte, messages [][]byte) []byte {
	for _, message := range messages {
		input = append(append(input, head...), message...)
	}
	return input
}
