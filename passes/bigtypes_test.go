package passes

import (
	"bytes"
	"fmt"
	"os/exec"
	"strings"
	"testing"
)

func TestBigTypesGetNames(t *testing.T) {
	source := "struct row { const char *name; unsigned a : 3, b : 9; int rest[12]; };\nstatic const struct row rows[] = {"
	var uses string
	for i := range 200 {
		source += fmt.Sprintf(`{"{r%d", 1, %d, {%d, [%d] = 1}},`, i, i, i+1, 1+i%2)
		uses += fmt.Sprintf("rows + %d,", i)
	}
	source += "};\nconst struct row *sets[] = {" + uses + "};\nint main(int n, char **v) { return sets[n + 40]->b + rows[n].rest[0]; }"
	clang := func(input []byte, args ...string) []byte {
		command := exec.Command("clang-14", append(args, "-")...)
		command.Stdin = bytes.NewReader(input)
		output, err := command.CombinedOutput()
		if err != nil {
			t.Fatalf("%v\n%.2000s", err, output)
		}
		return output
	}
	ir := clang([]byte(source), "-S", "-emit-llvm", "-o", "-", "-x", "c")
	padding := []byte("; " + strings.Repeat("-", 32<<20) + "\n") // only a big module's types are named
	result, err := Instrument(append(ir, padding...), Options{Source: "rows.c", ClangMajor: 14})
	if err != nil {
		t.Fatal(err)
	}
	named := bytes.Replace(result.IR, padding, nil, 1)
	if len(named) > len(ir)/10 {
		t.Errorf("%d bytes became %d", len(ir), len(named))
	}
	program := t.TempDir() + "/rows"
	clang(named, "-o", program, "-x", "ir")
	if err := exec.Command(program).Run(); err == nil || !strings.HasSuffix(err.Error(), "status 43") {
		t.Errorf("the program ended with %v, want status 43", err)
	}
}
