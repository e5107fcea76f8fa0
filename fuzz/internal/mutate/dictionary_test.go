package mutate

import (
	"bytes"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"unicode/utf16"
)

const sampleDictionary = `# keywords
kw_if="if"
"\x00\xFF\r\n\\\""
  spaced = "a b"   # why
list[3]="say "hi""
again="if"
none=""
deep@2="deep"
`

const sampleTokens = "if|\x00\xff\r\n\\\"|a b|say \"hi\""

func write(t *testing.T, path, content string) string {
	t.Helper()
	if err := os.WriteFile(path, []byte(content), 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

func checkDictionary(t *testing.T, spec, want string) {
	t.Helper()
	tokens, err := LoadDictionary(spec)
	if got := bytes.Join(tokens, []byte("|")); err != nil || string(got) != want {
		t.Errorf("%s: got %q, %v, want %q", filepath.Base(spec), got, err, want)
	}
}

func TestDictionaryFiles(t *testing.T) {
	dir, wide := t.TempDir(), []byte{0xff, 0xfe}
	for _, unit := range utf16.Encode([]rune(sampleDictionary)) {
		wide = append(wide, byte(unit), byte(unit>>8))
	}
	for name, content := range map[string]string{
		"plain":      sampleDictionary,
		"named@9":    sampleDictionary,
		"windows":    "\ufeff" + strings.ReplaceAll(sampleDictionary, "\n", "\r\n\r\n"),
		"utf-16":     string(wide),
		"titled":     "Tokens of the parser\n\n" + sampleDictionary,
		"unfinished": strings.TrimSpace(sampleDictionary),
	} {
		path := write(t, filepath.Join(dir, name), content)
		checkDictionary(t, path, sampleTokens)
		checkDictionary(t, path+"@1", sampleTokens)
		checkDictionary(t, path+"@2", sampleTokens+"|deep")
	}
}

func TestDictionaryFolder(t *testing.T) {
	dir := t.TempDir()
	for name, content := range map[string]string{"a": "\xff\xfe\r\n", "b": `"raw"`, "empty": "", ".DS_Store": strings.Repeat("x", 999)} {
		write(t, filepath.Join(dir, name), content)
	}
	if err := os.Mkdir(filepath.Join(dir, "sub"), 0o700); err != nil {
		t.Fatal(err)
	}
	checkDictionary(t, dir, "\xff\xfe\r\n|\"raw\"")
	write(t, filepath.Join(dir, "big.dict"), strings.Repeat("x", MaxTokenLen+1))
	for spec, want := range map[string]string{dir: "big.dict has more than 128 bytes", dir + "/sub": "has no tokens", dir + "/gone@1": "gone: no such file"} {
		if _, err := LoadDictionary(spec); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

var badDictionaries = map[string]string{
	"\"a\"\n\nword\n":                    "d:3: the line has no token in straight double quotes",
	"k=“a”":                              "d:1: the line has no token in straight double quotes",
	`k="a`:                               "d:1: the closing quote is missing",
	`"a", b`:                             "d:1: text follows the closing quote",
	`k@x="a"`:                            "d:1: the level after @ must be a number",
	`"a\d"`:                              "d:1: a backslash starts an unknown escape",
	`"a\"`:                               "d:1: a backslash starts an unknown escape",
	`"\x4"`:                              `d:1: \x must be followed by two`,
	`"\x+4"`:                             `d:1: \x must be followed by two`,
	"\"\x1b[2J\"":                        `d:1: the token holds a control character; write it as \x1b`,
	`"` + strings.Repeat("a", 129) + `"`: "d:1: the token has more than 128 bytes",
	"# nothing\n":                        "d has no tokens",
	`k@3="a"`:                            "use -x d@3",
	"\x7fELF\x02\x01\x01\x00":            "d is not a text file",
}

func TestDictionaryErrors(t *testing.T) {
	for text, want := range badDictionaries {
		if _, err := parseDictionary(text, "d", 0); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q: got %v, want %q", text, err, want)
		}
	}
}

func FuzzDictionary(f *testing.F) {
	f.Add(sampleDictionary)
	for text := range badDictionaries {
		f.Add(text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		tokens, err := parseDictionary(text, "d", 1)
		if (err == nil) == (len(tokens) == 0) {
			t.Fatalf("%d tokens and error %v", len(tokens), err)
		}
		for _, token := range tokens {
			var escaped strings.Builder
			for _, b := range token {
				fmt.Fprintf(&escaped, `\x%02x`, b)
			}
			if again, err := parseDictionary(`"`+escaped.String()+`"`, "d", 0); err != nil || !bytes.Equal(again[0], token) {
				t.Fatalf("%q reads back as %q, %v", token, again, err)
			}
		}
	})
}
