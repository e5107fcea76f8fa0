package options

import (
	"bytes"
	"fmt"
	"slices"
	"strings"

	"fgo/analysis"
	"fgo/internal/sorted"
	"fgo/rt"
)

// Subject is a program to learn from, with one file that it runs on.
type Subject struct {
	Program *analysis.Program
	Getopt  []string // as the executor reports it
	// Run returns the blocks that run with some options, in order, and the comparisons of the watched ones.
	Run func(options []string, watched []analysis.BlockID) ([]analysis.BlockID, []rt.Comparison)
	// Late reports that only what is certain should still be looked into.
	Late func() bool
}

// No program has these options, or this value.
const (
	unknownLetter = "-~"
	unknownWord   = "fgo~"
)

type learner struct {
	Subject
	*Catalog
	plain    []analysis.BlockID // run without options
	refusal  []analysis.BlockID // run only for an unknown option
	ordinary []analysis.BlockID // run in either case
}

// Learn fills the catalog. It takes getopt's strings and tables, and what the program compares an
// unknown option with. Without getopt it also tries every letter, and the names in the program's text.
func (c *Catalog) Learn(s Subject) {
	l := &learner{Subject: s, Catalog: c}
	l.plain = l.run()
	l.refusal, l.ordinary = without(l.run("--"+unknownWord), l.plain), l.plain
	c.readGetopt(s.Getopt)
	declared := len(c.list)
	for _, unknown := range []string{"--" + unknownWord, "-" + unknownWord, unknownLetter} {
		l.ordinary = sorted.Set(slices.Concat(l.ordinary, l.run(unknown)))
		for _, text := range l.comparedWith(unknown, unknown, 2) {
			c.add(option{name: text.word, forms: map[bool]form{true: joined}[text.prefix]})
		}
	}
	if declared == 0 {
		l.guess()
	}
	for i, o := range c.list {
		if i >= declared {
			o.forms |= l.formOf(o)
		}
		l.observe(o)
	}
	// Many programs take every name with one dash or two.
	c.list = slices.DeleteFunc(slices.Clone(c.list), func(o *option) bool {
		twin := c.named("-" + o.name)
		return len(o.name) > len("-x") && twin != nil && twin.forms == o.forms && 2*len(without(o.acts, twin.acts)) <= len(o.acts)+1
	})
}

func (l *learner) run(options ...string) []analysis.BlockID {
	blocks, _ := l.Run(options, nil)
	return blocks
}

// without returns the blocks of a that the sorted b lacks.
func without(a, b []analysis.BlockID) []analysis.BlockID {
	return slices.DeleteFunc(slices.Clone(a), func(block analysis.BlockID) bool {
		_, found := slices.BinarySearch(b, block)
		return found
	})
}

func (c *Catalog) readGetopt(report []string) {
	forms := [...]form{bare, separate, bare | joined}
	for _, entry := range report {
		switch {
		case entry == "":
		case entry[0] == rt.GetoptLetters:
			for rest := strings.TrimLeft(entry[1:], "+-:"); rest != ""; {
				after := strings.TrimLeft(rest[1:], ":;")
				c.add(option{name: "-" + rest[:1], forms: forms[min(len(rest)-1-len(after), 2)]})
				rest = after
			}
		case entry[0]-rt.GetoptLong < byte(len(forms)):
			c.add(option{name: "--" + entry[1:], forms: forms[entry[0]-rt.GetoptLong], glue: "="})
		}
	}
}

// compared is a text that the program looks for.
type compared struct {
	word   string
	prefix bool // more may follow it
}

// comparedWith returns what a run with an option compares a marker in it with. The program
// may skip up to so many of the marker's first bytes.
func (l *learner) comparedWith(line, marker string, skips int) (found []compared) {
	isText := func(c analysis.Compare) bool { return c.Kind >= rt.CompareMem && c.Kind <= rt.CompareStrN }
	watched := slices.DeleteFunc(l.run(line), func(b analysis.BlockID) bool {
		return int(b) >= len(l.Program.Blocks) || !slices.ContainsFunc(l.Program.Blocks[b].Compares, isText)
	})
	_, log := l.Run([]string{line}, watched)
	for _, entry := range log {
		if int(entry.Block) >= len(l.Program.Blocks) {
			continue
		}
		sites := l.Program.Blocks[entry.Block].Compares
		if int(entry.Site) >= len(sites) || !isText(sites[entry.Site]) {
			continue
		}
		size := int(entry.Size)
		left, _, _ := bytes.Cut(entry.Left[:size], []byte{0})
		right, _, _ := bytes.Cut(entry.Right[:size], []byte{0})
		if token, _, _ := bytes.Cut(sites[entry.Site].Token, []byte{0}); len(token) > len(right) {
			right = token
		}
		for skip := 0; skip <= skips && (skip == 0 || marker[skip-1] == '-'); skip++ {
			own := marker[skip:min(skip+size, len(marker))]
			for _, sides := range [][2][]byte{{left, right}, {right, left}} {
				text := compared{marker[:skip] + string(sides[1]), len(sides[1]) == size && size != len(marker)-skip}
				if strings.EqualFold(string(sides[0]), own) && len(sides[1]) > 0 && !bytes.Equal(left, right) && !slices.Contains(found, text) {
					found = append(found, text)
				}
			}
		}
	}
	return found
}

// guess adds the likely names that run code of their own.
func (l *learner) guess() {
	seen := map[string]bool{fmt.Sprint([]analysis.BlockID{}): true}
	isNew := func(line string) (fresh, empty bool) {
		blocks := without(l.run(line), l.ordinary)
		key := fmt.Sprint(blocks)
		fresh, seen[key] = !seen[key], true
		return fresh, len(blocks) == 0
	}
	for _, o := range l.list {
		isNew(o.name)
	}
	for _, name := range likelyNames(l.Program) {
		if l.named(name) != nil || len(name) > len("-x") && l.Late() {
			continue
		}
		fresh, empty := isNew(name)
		if empty {
			fresh, _ = isNew(name + " 1")
		}
		if fresh {
			l.add(option{name: name, forms: map[bool]form{true: joined}[strings.HasSuffix(name, "=")]})
		}
	}
}

// formOf tells whether an option takes the next argument. If it does, the program does not
// refuse an unknown option there, and gets further with a value than without.
func (l *learner) formOf(o *option) form {
	switch {
	case strings.HasSuffix(o.name, "="):
		return joined
	case len(l.refusal) > 0 && len(without(l.refusal, l.run(o.name, "--"+unknownWord))) == 0:
		return bare
	}
	alone, valued := without(l.plain, l.run(o.name)), without(l.plain, l.run(o.name+" 1"))
	if len(valued) < len(alone) || len(l.refusal) > 0 && 2*len(alone) > len(l.plain) {
		return separate
	}
	return bare
}

// observe finds an option's values, and what it acts on.
func (l *learner) observe(o *option) {
	const mostValues, mostTried = 64, 4
	var lines []string
	if o.forms&bare != 0 {
		lines = append(lines, o.name)
	}
	if head := o.head(o.forms); o.forms != bare && !l.Late() {
		for _, text := range l.comparedWith(head+unknownWord, unknownWord, 0) {
			if len(o.values) < mostValues && !strings.ContainsAny(text.word, "\n") && !strings.HasPrefix(text.word, "-") {
				o.values = append(o.values, text.word)
			}
		}
		if len(o.values) == 0 {
			o.values = l.letters(head)
		}
		for _, value := range slices.Concat([]string{"1", "1:2", "1,1,2,2"}, o.values[:min(len(o.values), mostTried)]) {
			lines = append(lines, head+value)
		}
	} else if o.forms != bare {
		lines = append(lines, head+"1")
	}
	o.stops = true
	for _, line := range lines {
		blocks := l.run(line)
		o.acts = sorted.Set(slices.Concat(o.acts, without(blocks, l.ordinary)))
		o.stops = o.stops && 2*len(blocks) < len(l.plain)
	}
}

// letters returns the few letters that an option accepts as a value, if it refuses an unknown one.
// They are tried, since a compiler turns a small switch into arithmetic.
func (l *learner) letters(head string) (accepted []string) {
	const few = 12
	lost := len(without(l.plain, l.run(head+"~")))
	for c := 'a'; c <= 'z' && len(accepted) <= few && 4*lost > len(l.plain); c++ {
		if 2*len(without(l.plain, l.run(head+string(c)))) < lost {
			accepted = append(accepted, string(c))
		}
	}
	if len(accepted) > few {
		return nil
	}
	return accepted
}

// head returns what precedes a value in one of some forms.
func (o *option) head(forms form) string {
	if forms&separate != 0 {
		return o.name + " "
	}
	return o.name + o.glue
}
