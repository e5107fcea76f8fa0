package parts

import (
	"bytes"
	"fmt"
	"strings"
	"testing"
)

func TestCommand(t *testing.T) {
	long := "a" + OptionsHead + strings.Repeat("-", 4097)
	for input, want := range map[string]string{
		"plain\n": `"plain\n" []`,
		"a" + OptionsHead + "-v\n\n-o two words\n--x=1\n-e \n": `"a" ["-v" "-o" "two words" "--x=1" "-e" ""]`,
		OptionsHead + "-a\n" + OptionsHead + "-b\x00c":         `"--fgo1 options\n-a\n" ["-b"]`,
		long: fmt.Sprintf("%q []", long),
	} {
		if file, arguments := Command([]byte(input)); fmt.Sprintf("%q %q", file, arguments) != want {
			t.Errorf("%q gives %q and %q, want %s", input, file, arguments, want)
		}
	}
}

func FuzzSplit(f *testing.F) {
	f.Add([]byte("a" + OptionsHead + "-b c\n" + OptionsHead))
	f.Fuzz(func(t *testing.T, input []byte) {
		file, options := Split(input)
		if again, same := Split(Join(nil, file, options)); !bytes.Equal(file, again) || !bytes.Equal(options, same) {
			t.Errorf("%q and %q became %q and %q", file, options, again, same)
		}
		for word := range Arguments(options) {
			if bytes.ContainsAny(word, "\n\x00") {
				t.Errorf("%q is no argument", word)
			}
		}
	})
}
