// Package crashlog finds crash reports in the output of sanitizers, fuzzers,
// debuggers and the C library, also among other text and behind a log's prefix.
//
// A report describes one bug. It has a kind, from one vocabulary for all tools,
// and stacks. Each stack has a role that says what happened there, and lists
// its frames from the innermost outwards.
package crashlog

import (
	"encoding/json"
	"fmt"
	"slices"

	"fgo/internal/textfile"
)

// The tools that are not sanitizers. A sanitizer goes by the name it prints,
// such as AddressSanitizer.
const (
	ToolGDB         = "gdb"
	ToolLLDB        = "lldb"
	ToolMacOS       = "macOS"       // the system's crash reporter
	ToolClusterFuzz = "ClusterFuzz" // which OSS-Fuzz runs
	ToolAdvisory    = "an advisory"
	ToolValgrind    = "valgrind"
	ToolLibFuzzer   = "libFuzzer"
	ToolLibc        = "libc"
)

const (
	toolUBSan   = "UndefinedBehaviorSanitizer"
	toolAndroid = "Android"
)

// Report is one bug as a tool described it.
type Report struct {
	Tool    string  `json:"tool"`              // empty for a stack without a heading
	Kind    string  `json:"kind"`              // empty if the text does not say
	Message string  `json:"message,omitempty"` // the tool's own words
	Access  string  `json:"access,omitempty"`  // "read", "write" or empty
	Stacks  []Stack `json:"stacks"`            // in the order printed
	// Command is the program and its arguments, if ParsePasted found them. The
	// program is empty if the text has only the arguments.
	Command []string `json:"command,omitempty"`
	// Listings are the lines of source that a debugger showed, by their file and number.
	Listings map[string]string `json:"listings,omitempty"`
}

// Listing returns the text that a debugger showed for a frame's line, or "".
func (r *Report) Listing(f Frame) string { return r.Listings[listingKey(f)] }

func listingKey(f Frame) string { return fmt.Sprintf("%s:%d", textfile.Escape(f.File), f.Line) }

// Role says what happened at the top of a stack.
type Role string

// The roles.
const (
	Use        Role = "use"        // the bug showed itself
	Free       Role = "free"       // the memory was freed
	Allocation Role = "allocation" // the memory was allocated
	Origin     Role = "origin"     // an uninitialised value was made
	Other      Role = "other"      // a thread was started, a racing access was made, and so on
)

// Stack is a call stack with the innermost frame first.
type Stack struct {
	Role   Role    `json:"role"`
	Frames []Frame `json:"frames"`
}

// Frame is one call in a stack. What the tool did not print is zero.
type Frame struct {
	Function string `json:"function,omitempty"` // as printed: it may have parameters or be mangled
	File     string `json:"file,omitempty"`
	Line     int    `json:"line,omitempty"`
	Column   int    `json:"column,omitempty"`
	Module   string `json:"module,omitempty"`
	Offset   uint64 `json:"offset,omitempty"`  // within Module
	Address  uint64 `json:"address,omitempty"` // in the process
	BuildID  string `json:"build_id,omitempty"`
}

// MarshalJSON spells out the bytes of a path that are not UTF-8, which JSON would lose.
func (f Frame) MarshalJSON() ([]byte, error) {
	type plain Frame
	f.File, f.Module = textfile.Escape(f.File), textfile.Escape(f.Module)
	return json.Marshal(plain(f))
}

// String names the frame by what is known of it.
func (f Frame) String() string {
	var place string
	switch {
	case f.File != "" && f.Line > 0:
		place = fmt.Sprintf("%s:%d", f.File, f.Line)
	case f.File != "":
		place = f.File
	case f.Module != "" && f.Offset != 0:
		place = fmt.Sprintf("(%s+%#x)", f.Module, f.Offset)
	case f.Module != "":
		place = "(" + f.Module + ")"
	case f.Function != "":
		return f.Function
	default:
		return fmt.Sprintf("%#x", f.Address)
	}
	if f.Function == "" {
		return place
	}
	return f.Function + " " + place
}

// Stack returns the frames of the first stack with that role, or nil.
func (r *Report) Stack(role Role) []Frame {
	if i := slices.IndexFunc(r.Stacks, func(s Stack) bool { return s.Role == role }); i >= 0 {
		return r.Stacks[i].Frames
	}
	return nil
}

// PrimaryRole is the role of the stack that says where the bug is: Allocation
// for a leak, and Use for anything else.
func (r *Report) PrimaryRole() Role {
	if r.Kind == Leak {
		return Allocation
	}
	return Use
}

// Primary returns the frames of the stack that says where the bug is.
func (r *Report) Primary() []Frame { return r.Stack(r.PrimaryRole()) }
