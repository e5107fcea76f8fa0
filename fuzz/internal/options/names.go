package options

import (
	"bytes"
	"debug/elf"
	"regexp"
	"slices"

	"fgo/analysis"
)

var (
	dashedName = regexp.MustCompile(`(?:^|[\s\[(|,'"])(--?[A-Za-z0-9][A-Za-z0-9_-]{1,40}=?)`)
	tableName  = regexp.MustCompile(`^[a-z][a-z0-9-]{2,30}$`)
	// tableParsers look up names without their dashes, in code that has no probes.
	tableParsers = []string{"argp_parse", "poptGetContext", "g_option_context_parse", "g_option_context_parse_strv"}
)

// likelyNames returns every letter as an option, and then what looks like one among the
// executable's strings, such as in its help.
func likelyNames(p *analysis.Program) (names []string) {
	const most = 2000
	for _, c := range "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789?" {
		names = append(names, "-"+string(c))
	}
	file, err := elf.Open(p.Path)
	if err != nil {
		return names
	}
	defer file.Close() //nolint:errcheck // only read
	var text []byte
	if section := file.Section(".rodata"); section != nil && section.Type == elf.SHT_PROGBITS {
		text, _ = section.Data() // the letters remain
	}
	imported, _ := file.ImportedSymbols()
	names = append(names, namesIn(text, slices.ContainsFunc(imported, func(s elf.ImportedSymbol) bool { return slices.Contains(tableParsers, s.Name) }))...)
	return names[:min(len(names), most)]
}

func namesIn(data []byte, undashed bool) (names []string) {
	seen := map[string]bool{}
	add := func(name string) {
		if !seen[name] {
			names, seen[name] = append(names, name), true
		}
	}
	for text := range bytes.SplitSeq(data, []byte{0}) {
		if undashed && tableName.Match(text) {
			add("--" + string(text))
		}
		if bytes.IndexByte(text, '-') >= 0 {
			for _, m := range dashedName.FindAllSubmatch(text, -1) {
				add(string(m[1]))
			}
		}
	}
	return names
}
