package executor

import (
	"bytes"
	"hash/crc32"
	"image"
	"image/gif"
	"image/jpeg"
	"image/png"
	"math/bits"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"fgo/fuzz/internal/rng"
	"fgo/internal/testkit"
)

// outcome is what the two modes must agree on.
type outcome struct {
	Result
	counters uint32
}

// compareModes runs a corpus in restoring children, one input after another, and
// then in forks. An input is set aside if it times out or if forks disagree among
// themselves. It returns how many inputs were restored and agreed.
func compareModes(t *testing.T, e *Executor, inputs []string) (restored int) {
	observe := func(input string, mode Mode) (outcome, bool) {
		r := run(t, e, input, Options{Mode: mode, Timeout: 5 * time.Second})
		return outcome{Result{Status: r.Status, Signal: r.Signal, ExitCode: r.ExitCode}, crc32.ChecksumIEEE(e.Counters())}, r.Restored
	}
	fast, stayed := make([]outcome, len(inputs)), make([]bool, len(inputs))
	for i, input := range inputs {
		fast[i], stayed[i] = observe(input, Restore)
	}
	var same, slow, unsteady, different int
	for i, input := range inputs {
		switch forked, _ := observe(input, Fork); {
		case forked.Status == TimedOut || fast[i].Status == TimedOut:
			slow++
		case forked == fast[i]:
			if same++; stayed[i] {
				restored++
			}
		default:
			if again, _ := observe(input, Fork); again != forked {
				unsteady++
				continue
			}
			different++
			t.Errorf("input %d: a fork gave %+v and restoring %+v", i, forked, fast[i])
		}
	}
	t.Logf("%d inputs: %d the same (%d restored), %d different, %d unsteady under fork, %d timed out. %s",
		len(inputs), same, restored, different, unsteady, slow, e.Obstacle())
	return restored
}

// growCorpus is a small campaign: it keeps each mutant that has a new count.
func growCorpus(t *testing.T, e *Executor, inputs []string, runs int) []string {
	r, seen := rng.New(1), make([]uint16, len(e.Counters()))
	for range runs {
		input := []byte(inputs[r.Intn(len(inputs))])
		for range 1 + r.Intn(3) {
			input[r.Intn(len(input))] = byte(r.Intn(1 << r.Between(1, 8)))
		}
		if run(t, e, string(input), Options{Mode: Restore}).Status != Exited {
			continue
		}
		news := false
		for b, count := range e.Counters() {
			class := uint16(1) << bits.Len8(count)
			news, seen[b] = news || seen[b]&class == 0, seen[b]|class
		}
		if news {
			inputs = append(inputs, string(input))
		}
	}
	return inputs
}

func pictures(t *testing.T) []string {
	picture := image.NewNRGBA(image.Rect(0, 0, 9, 7))
	rng.New(1).Fill(picture.Pix)
	var a, b, c bytes.Buffer
	for _, err := range []error{png.Encode(&a, picture), jpeg.Encode(&b, picture, nil), gif.Encode(&c, picture, &gif.Options{NumColors: 8})} {
		if err != nil {
			t.Fatal(err)
		}
	}
	const targa = "\x00\x00\x0a\x00\x00\x00\x00\x00\x00\x00\x00\x00\x02\x00\x02\x00\x18\x00\x83abc"
	return []string{a.String(), b.String(), c.String(), targa, "P6 2 2 255\nabcdefghijkl"}
}

// FGO_TEST_COMMAND ("program arguments @@") and FGO_TEST_QUEUE (a folder of
// inputs) point this test at another program than stb_image.
func TestRestoringAgreesWithForkOverACorpus(t *testing.T) {
	if command := strings.Fields(os.Getenv("FGO_TEST_COMMAND")); len(command) > 0 {
		e, _ := start(t, command[0], command[1:]...)
		if compareModes(t, e, readQueue(t, os.Getenv("FGO_TEST_QUEUE"))) == 0 {
			t.Error("no run was restored")
		}
		return
	}
	const source = `#define STB_IMAGE_IMPLEMENTATION
#define STBI_MAX_DIMENSIONS 256
#include <stb/stb_image.h>
int main(int argc, char **argv) { int x, y, n; return !stbi_load(argv[1], &x, &y, &n, 0); }`
	e, _ := start(t, testkit.Compile(t, "stb.c", source, "-w", "-lm"), "@@")
	inputs := growCorpus(t, e, pictures(t), 6000)
	slices.Reverse(inputs) // each now follows other runs than when it was found
	if restored := compareModes(t, e, inputs); len(inputs) < 100 || restored < len(inputs)*9/10 {
		t.Errorf("%d of %d inputs were restored", restored, len(inputs))
	}
}

func readQueue(t *testing.T, dir string) (inputs []string) {
	entries, err := os.ReadDir(dir)
	if err != nil {
		t.Fatal("FGO_TEST_QUEUE: ", err)
	}
	for _, entry := range entries {
		if !entry.Type().IsRegular() {
			continue
		}
		data, err := os.ReadFile(filepath.Join(dir, entry.Name()))
		if err != nil {
			t.Fatal(err)
		}
		inputs = append(inputs, string(data))
	}
	return inputs
}
