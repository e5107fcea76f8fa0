// Package ci holds the parts of fgo ci that run no campaign: it reads a folder of harnesses
// in OSS-Fuzz's layout, finds which can run the targets, weighs them, and keeps their corpora.
package ci

import (
	"debug/elf"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"fgo/fuzz/internal/launch"
	"fgo/fuzz/internal/libfuzzer"
	"fgo/internal/textfile"
)

// List returns the names of the harnesses in a folder, and those of its other executables.
// A harness that fgo-cc did not link, or that cannot be run, is listed too, so that it fails later.
func List(folder string) (harnesses, others []string, err error) {
	entries, err := os.ReadDir(folder)
	if err != nil {
		return nil, nil, fmt.Errorf("cannot read the folder of harnesses: %w", err)
	}
	for _, e := range entries {
		path := filepath.Join(folder, e.Name())
		info, err := os.Stat(path)
		switch {
		case err != nil || !info.Mode().IsRegular() || strings.HasSuffix(path, ".so") || strings.Contains(e.Name(), ".so."):
		case isHarness(path):
			harnesses = append(harnesses, e.Name())
		case info.Mode()&0o111 != 0 && e.Name() != "llvm-symbolizer" && !slices.Contains([]string{".zip", ".dict", ".options"}, filepath.Ext(path)):
			others = append(others, e.Name())
		}
	}
	if harnesses == nil {
		return nil, nil, fmt.Errorf("%s holds no harness; link each with fgo-cc -fsanitize=fuzzer, and put it there", folder)
	}
	return harnesses, others, nil
}

func isHarness(path string) bool {
	file, err := elf.Open(path)
	if err != nil {
		return errors.Is(err, fs.ErrPermission)
	}
	defer file.Close() //nolint:errcheck // only read
	if file.Type == elf.ET_REL {
		return false
	}
	if traits, err := launch.Inspect(path); err == nil && traits.Harness {
		return true
	}
	symbols, _ := file.Symbols() // a stripped file has none
	return slices.ContainsFunc(symbols, func(s elf.Symbol) bool { return s.Name == "LLVMFuzzerTestOneInput" && s.Section != elf.SHN_UNDEF })
}

// Companions is what the files beside a harness ask for.
type Companions struct {
	Seeds, Dictionaries []string
	Args                []string // libFuzzer's flags
	Env                 []string
	Warnings            []string
}

// ReadCompanions reads a harness's _seed_corpus.zip, .dict and .options, where it has them.
func ReadCompanions(harness string) (c Companions, err error) {
	const longest = 1 << 20
	has := func(suffix string) bool {
		_, err := os.Lstat(harness + suffix)
		return err == nil
	}
	if has(".options") {
		text, err := textfile.ReadFile(harness+".options", longest)
		if err != nil {
			return c, err
		}
		if c, err = parseOptions(text, filepath.Dir(harness)); err != nil {
			return c, fmt.Errorf("%s.options: %w", harness, err)
		}
	}
	if has("_seed_corpus.zip") {
		c.Seeds = []string{harness + "_seed_corpus.zip"}
	}
	if has(".dict") && c.Dictionaries == nil {
		c.Dictionaries = []string{harness + ".dict"}
	}
	return c, nil
}

// parseOptions reads ClusterFuzz's INI format. The budget and the cores are not a harness's to set.
func parseOptions(text, folder string) (c Companions, err error) {
	section, sanitizers := "", map[string]string{}
	for n, line := range strings.Split(text, "\n") {
		line = strings.TrimSpace(line)
		at := strings.IndexAny(line, "=:")
		switch {
		case line == "" || line[0] == '#' || line[0] == ';':
			continue
		case line[0] == '[' && line[len(line)-1] == ']':
			section = strings.ToLower(strings.TrimSpace(line[1 : len(line)-1]))
			continue
		case at < 1 || section == "" || strings.ContainsRune(line, 0):
			return c, fmt.Errorf("line %d: expected a section such as [libfuzzer], and then name = value", n+1)
		}
		name, value := strings.TrimSpace(line[:at]), strings.TrimSpace(line[at+1:])
		switch flag := "-" + name + "=" + value; {
		case section == "env":
			c.Env = append(c.Env, name+"="+value)
		case section == "asan" || section == "msan" || section == "ubsan":
			sanitizers[section] += name + "=" + value + ":"
		case section != "libfuzzer": // another engine's
		case name == "dict" && filepath.IsAbs(value):
			c.Dictionaries = []string{value}
		case name == "dict":
			c.Dictionaries = []string{filepath.Join(folder, value)}
		case slices.Contains([]string{"runs", "max_total_time", "fork"}, name) || !libfuzzer.Parse([]string{flag}).Has(name):
			c.Warnings = append(c.Warnings, fmt.Sprintf("%s in its .options file has no effect", name))
		default:
			c.Args = append(c.Args, flag)
		}
	}
	for _, section := range []string{"asan", "msan", "ubsan"} {
		if name := strings.ToUpper(section) + "_OPTIONS"; sanitizers[section] != "" {
			c.Env = append(c.Env, name+"="+sanitizers[section]+launch.Spec{Env: c.Env}.Getenv(name))
		}
	}
	return c, nil
}
