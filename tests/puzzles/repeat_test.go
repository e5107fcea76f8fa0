package puzzles

import (
	"bytes"
	"image"
	"image/png"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"fgo/internal/testkit"
)

// Three campaigns at once keep the machine busy. Their folders' names differ in length, and so
// do the program's arguments.
func TestRepeatableCampaignsOnARealProgram(t *testing.T) {
	source, err := os.ReadFile(filepath.Join(testkit.Root(t), "tests/bench/programs/stb_image.c"))
	if err != nil {
		t.Fatal(err)
	}
	program, dir, fgo := testkit.Compile(t, "stb_image.c", string(source), "-O2", "-lm"), t.TempDir(), filepath.Join(testkit.Bin(t), "fgo")
	var seed bytes.Buffer
	if err := png.Encode(&seed, image.NewGray(image.Rect(0, 0, 4, 4))); err != nil {
		t.Fatal(err)
	}
	if err := os.WriteFile(filepath.Join(dir, "seed"), seed.Bytes(), 0o600); err != nil {
		t.Fatal(err)
	}
	var queues [3]map[string]string
	var group sync.WaitGroup
	for i := range queues {
		group.Go(func() {
			out := filepath.Join(dir, strings.Repeat("o", 1+20*i))
			command := exec.Command(fgo, "fuzz", "--repeatable", "-s", "1", "-E", "100000", "-i", filepath.Join(dir, "seed"), "-o", out, "--", program, "@@")
			if output, err := command.CombinedOutput(); err != nil {
				t.Errorf("%v\n%s", err, output)
			}
			queues[i] = map[string]string{}
			paths, _ := filepath.Glob(filepath.Join(out, "queue", "id:*"))
			for _, path := range paths {
				data, _ := os.ReadFile(path)
				queues[i][filepath.Base(path)] = string(data)
			}
		})
	}
	group.Wait()
	if len(queues[0]) < 100 || !maps.Equal(queues[0], queues[1]) || !maps.Equal(queues[0], queues[2]) {
		t.Errorf("the queues, of %d, %d and %d entries, differ or are too short", len(queues[0]), len(queues[1]), len(queues[2]))
	}
}
