package options

import (
	"os"
	"regexp"
	"slices"
	"strings"
)

// pathLike matches a value that was likely a file on the reporter's machine.
var pathLike = regexp.MustCompile(`^(?:[.~]*/.*|[\w.-]+(?:/[\w.-]+)*\.[A-Za-z]\w{0,4}|(?i:poc|crash|id[:_]).*)$`)

// FromReport returns lists of options that stand for the arguments in a report, less its
// files and the user's own options. The catalog learns those that it lacks, and their values.
// A value that names a file stays in the first list, and is an output or the input in the others.
func (c *Catalog) FromReport(arguments, own []string) (lists [][]string) {
	var list []string
	for i := 0; i < len(arguments) && arguments[i] != "--"; i++ {
		line := arguments[i]
		if !isName(line) {
			continue
		}
		name := line
		if i+1 < len(arguments) && c.takesValue(name, arguments[i+1:]) {
			i++
			line += " " + arguments[i]
		}
		if slices.Contains(own, name) || strings.ContainsAny(line, "\n\x00") {
			continue
		}
		list = append(list, line)
		o, head, value := c.cut(line)
		if o == nil {
			forms := map[byte]form{' ': separate, '=': joined}[head[len(head)-1]]
			c.add(option{name: strings.TrimSuffix(head, " "), forms: max(forms, bare)})
			o, _, _ = c.cut(line)
		}
		if o != nil && value != "" {
			o.values = append(o.values, value)
		}
	}
	if len(list) == 0 {
		return nil
	}
	lists = [][]string{list}
	for _, stead := range []string{scratchFile, inputFile} {
		other := slices.Clone(list)
		for i, line := range other {
			if _, head, value := c.cut(line); pathLike.MatchString(value) && value != os.DevNull {
				other[i] = head + stead
			}
		}
		if !slices.Equal(other, list) {
			lists = append(lists, other)
		}
	}
	return lists
}

// takesValue reports whether an option's value is the first of the arguments after it.
func (c *Catalog) takesValue(name string, rest []string) bool {
	if o := c.named(name); o != nil {
		return o.forms&separate != 0
	}
	if o := c.named("-" + name); o != nil {
		return o.forms&separate != 0
	}
	// Letters may share a dash, and one with a value ends them.
	for i := 1; i < len(name); i++ {
		if o := c.named("-" + name[i:i+1]); o == nil {
			break
		} else if o.forms != bare || i == len(name)-1 {
			return o.forms&separate != 0 && i == len(name)-1
		}
	}
	return !strings.Contains(name, "=") && len(rest) > 1 && !strings.HasPrefix(rest[0], "-") && !pathLike.MatchString(rest[0])
}
