package mutate

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"

	"fgo/internal/textfile"
)

// maxDictionarySize is far above any dictionary that AFL++ ships, which have tens of kilobytes.
const maxDictionarySize = 16 << 20

// LoadDictionary returns the distinct tokens that the value of -x names: those of a
// dictionary file up to a level, 0 unless given as in "path@2", or a folder's files,
// each taken whole. It is an error if there are none.
func LoadDictionary(spec string) ([][]byte, error) {
	path, level := spec, 0
	info, err := os.Stat(path)
	if at := strings.LastIndexByte(spec, '@'); err != nil && at > 0 {
		if n, err := strconv.ParseUint(spec[at+1:], 10, 31); err == nil {
			path, level = spec[:at], int(n)
			info, _ = os.Stat(path) // reading the file reports the error
		}
	}
	name := textfile.Printable(path)
	if info != nil && info.IsDir() {
		return loadFolder(path, name)
	}
	text, err := textfile.ReadFile(path, maxDictionarySize)
	if err != nil {
		return nil, fmt.Errorf("dictionary: %w", err)
	}
	return parseDictionary(text, name, level)
}

// tokenList keeps tokens in order and without repeats.
type tokenList struct {
	tokens [][]byte
	known  map[string]bool
}

func (l *tokenList) add(token []byte) {
	if l.known == nil {
		l.known = map[string]bool{"": true}
	}
	if !l.known[string(token)] {
		l.known[string(token)] = true
		l.tokens = append(l.tokens, token)
	}
}

func loadFolder(path, name string) ([][]byte, error) {
	entries, err := os.ReadDir(path)
	if err != nil {
		return nil, fmt.Errorf("cannot list the dictionary folder %s: %w", name, errors.Unwrap(err))
	}
	var list tokenList
	for _, entry := range entries {
		file := filepath.Join(path, entry.Name())
		if info, err := os.Stat(file); strings.HasPrefix(entry.Name(), ".") || err == nil && !info.Mode().IsRegular() {
			continue
		}
		token, err := readToken(file)
		if err != nil {
			return nil, err
		}
		list.add(token)
	}
	if len(list.tokens) == 0 {
		return nil, fmt.Errorf("the dictionary folder %s has no tokens; put each token in a file of its own", name)
	}
	return list.tokens, nil
}

func readToken(file string) ([]byte, error) {
	f, err := os.Open(file)
	if err != nil {
		return nil, fmt.Errorf("cannot read the token %s: %w", textfile.Printable(file), errors.Unwrap(err))
	}
	defer func() { _ = f.Close() }()
	token, err := textfile.ReadBytes(f, file, MaxTokenLen)
	if errors.Is(err, textfile.ErrTooLarge) {
		return nil, fmt.Errorf("%s has more than %d bytes, but each file of a dictionary folder is one token; "+
			"if it is a dictionary, give -x the file itself", textfile.Printable(file), MaxTokenLen)
	}
	return token, err
}

const lineForm = `write each token as "text" or name="text"`

// parseDictionary reads AFL's and libFuzzer's format. A first line without quotes is a title.
func parseDictionary(text, name string, maxLevel int) ([][]byte, error) {
	if textfile.IsBinary(text) {
		return nil, fmt.Errorf("%s is not a text file; in a dictionary, %s", name, lineForm)
	}
	var list tokenList
	number, lowest, first := 0, -1, true
	for line := range strings.Lines(text) {
		number++
		line = strings.TrimSpace(line)
		if line == "" || line[0] == '#' {
			continue
		}
		title := first && !strings.ContainsAny(line, `"=“”`)
		if first = false; title {
			continue
		}
		token, level, err := parseEntry(line)
		switch {
		case err != nil:
			return nil, fmt.Errorf("%s:%d: %w", name, number, err)
		case level <= maxLevel:
			list.add(token)
		case lowest < 0 || level < lowest:
			lowest = level
		}
	}
	switch {
	case len(list.tokens) > 0:
		return list.tokens, nil
	case lowest >= 0:
		return nil, fmt.Errorf("%s has no tokens up to level %d; use -x %[1]s@%[3]d", name, maxLevel, lowest)
	}
	return nil, fmt.Errorf("%s has no tokens; %s", name, lineForm)
}

// parseEntry reads [name][@level][=]"value" and an optional comment. The value runs
// to the line's last quote.
func parseEntry(line string) (token []byte, level int, err error) {
	open, end := strings.IndexByte(line, '"'), strings.LastIndexByte(line, '"')
	switch rest := strings.TrimSpace(line[end+1:]); {
	case open < 0:
		return nil, 0, errors.New("the line has no token in straight double quotes; " + lineForm)
	case open == end:
		return nil, 0, errors.New("the closing quote is missing")
	case rest != "" && rest[0] != '#':
		return nil, 0, errors.New("text follows the closing quote; remove it, or start it with #")
	}
	if _, after, ok := strings.Cut(line[:open], "@"); ok {
		digits, _, _ := strings.Cut(strings.TrimRight(after, "= \t"), "[")
		n, err := strconv.ParseUint(digits, 10, 31)
		if err != nil {
			return nil, 0, errors.New(`the level after @ must be a number, as in name@1="text"`)
		}
		level = int(n)
	}
	token, err = unescape(line[open+1 : end])
	return token, level, err
}

// escapes has AFL's two, and three of C's, which AFL++'s own csv.dict relies on.
var escapes = map[byte]byte{'\\': '\\', '"': '"', 'n': '\n', 'r': '\r', 't': '\t'}

// unescape decodes a value. Characters beyond ASCII stand for their UTF-8 bytes.
func unescape(value string) (token []byte, err error) {
	for i := 0; i < len(value); i++ {
		c := value[i]
		switch rest := value[i+1:]; {
		case len(token) == MaxTokenLen:
			return nil, fmt.Errorf("the token has more than %d bytes; shorten it, or make it a seed", MaxTokenLen)
		case c < ' ' && c != '\t':
			return nil, fmt.Errorf(`the token holds a control character; write it as \x%02x`, c)
		case c != '\\':
		case rest != "" && escapes[rest[0]] != 0:
			c = escapes[rest[0]]
			i++
		case strings.HasPrefix(rest, "x"):
			n, err := strconv.ParseUint(rest[1:min(3, len(rest))], 16, 8)
			if err != nil || len(rest) < 3 {
				return nil, errors.New(`\x must be followed by two hexadecimal digits`)
			}
			c = byte(n)
			i += 3
		default:
			return nil, errors.New(`a backslash starts an unknown escape; use \\, \", \n, \r, \t or \xHH`)
		}
		token = append(token, c)
	}
	return token, nil
}
