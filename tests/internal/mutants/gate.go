package mutants

import (
	"context"
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"fgo/internal/testkit"
)

const (
	header = "stb_image.h"
	driver = `#define STB_IMAGE_IMPLEMENTATION
#define STB_IMAGE_STATIC
#define STBI_ONLY_PNG
#define STBI_NO_LINEAR
#include "stb_image.h"
int main(int argc, char **argv) {
    int width, height, channels;
    stbi_image_free(stbi_load(argv[1], &width, &height, &channels, 4));
}
`
	// gate is the manual's, with a budget that lets every seed run.
	gate = `git diff | fgo fuzz --targets - --fail-on-crash --baseline ./before --allow-no-targets -E 300 -s 1 -i seeds -o out -- ./after @@`
)

// Tally counts the changes of one kind.
type Tally struct {
	Made     int // those that compile
	Aimed    int // those that gave a goal
	Crashing int // those with which a seed crashes the new build and not the old
	Caught   int // those of the crashing ones for which the gate gave 3
	Hanging  int // those left out because a seed hangs and none crashes; the gate would wait long for it
}

type project struct {
	t     *testing.T
	dir   string
	env   []string
	level string
	clean []string // the seeds that the old build survives
}

// Run makes n changes to the program's code, of each kind in turn, and some to its
// comments. It builds each at an optimisation level and checks the gate's status.
func Run(t *testing.T, level string, seed uint64, n int) map[string]*Tally {
	original, err := os.ReadFile("/usr/include/stb/" + header)
	if err != nil {
		t.Fatalf("this test needs libstb-dev; ./build.sh test installs it: %v", err)
	}
	p := newProject(t, level, original)
	lines, random := strings.Split(string(original), "\n"), rand.New(rand.NewPCG(seed, 0))
	compiled := compiledLines(p.must(`fgo-cc -E -dD main.c`), header)

	p.must(`cp before after`)
	if status, result := p.gate(); status != 0 || result.Execs != 0 {
		t.Errorf("for the unchanged program the gate gives %d after %d runs", status, result.Execs)
	}
	tallies, tried := map[string]*Tally{}, map[string]bool{}
	for turn, made := 0, 0; made < n || kinds[turn%len(kinds)].harmless; {
		k := kinds[turn%len(kinds)]
		text := k.apply(lines, compiled, random)
		p.write(header, []byte(text))
		if tried[text] || !p.build("after") {
			continue
		}
		if tallies[k.name] == nil {
			tallies[k.name] = &Tally{}
		}
		p.judge(k, tallies[k.name])
		if turn, tried[text] = turn+1, true; !k.harmless {
			made++
		}
	}
	return tallies
}

func newProject(t *testing.T, level string, original []byte) *project {
	p := &project{t: t, dir: t.TempDir(), level: level, env: append(os.Environ(),
		"PATH="+testkit.Bin(t)+":"+os.Getenv("PATH"), "FGO_CACHE="+testkit.RuntimeCache(t), "GIT_CONFIG_GLOBAL=/dev/null")}
	p.write("main.c", []byte(driver))
	p.write(header, original)
	p.must(`git init -q; git add .; mkdir seeds`)
	if !p.build("before") {
		t.Fatal("the unchanged program does not compile")
	}
	for i, data := range seeds(t) {
		name := fmt.Sprintf("seeds/%02d", i)
		if p.write(name, data); p.try("./before", name) == exits {
			p.clean = append(p.clean, name)
		}
	}
	return p
}

func (p *project) judge(k kind, tally *Tally) {
	crashing, hanging := "", false
	for i := 0; i < len(p.clean) && crashing == "" && !k.harmless; i++ {
		end := p.try("./after", p.clean[i])
		// A crash that depends on addresses or on stale memory may not come again.
		if hanging = hanging || end == hangs; end == crashes && p.try("./after", p.clean[i]) == crashes {
			crashing = p.clean[i]
		}
	}
	if tally.Made++; hanging && crashing == "" {
		tally.Hanging++
		return
	}
	status, result := p.gate()
	for _, target := range result.Targets {
		if target.Resolution != "unresolved" {
			tally.Aimed++
			break
		}
	}
	if crashing != "" {
		if tally.Crashing++; status == 3 {
			tally.Caught++
		}
	}
	if k.harmless != (result.Execs == 0) || k.harmless && status != 0 || crashing != "" && status != 3 || status != 0 && status != 3 {
		p.t.Errorf("%s, crashing seed %q: the gate gives %d after %d runs\n%s%s", k.name, crashing, status, result.Execs, p.must(`git diff`), result.log)
	}
}

type result struct {
	Execs   int
	Targets []struct{ Resolution string }
	log     string
}

func (p *project) gate() (status int, r result) {
	status, r.log = p.run(`rm -rf out; ` + gate)
	if data, err := os.ReadFile(filepath.Join(p.dir, "out", "result.json")); err != nil || json.Unmarshal(data, &r) != nil {
		p.t.Errorf("the gate leaves no result: %v\n%s", err, r.log)
	}
	return status, r
}

func (p *project) build(program string) bool {
	status, _ := p.run(`fgo-cc -w -fsanitize=address ` + p.level + ` main.c -o ` + program)
	return status == 0
}

type ending int

const (
	exits ending = iota
	crashes
	hangs
)

// try runs a program without fgo.
func (p *project) try(program, seed string) ending {
	ctx, cancel := context.WithTimeout(p.t.Context(), time.Second)
	defer cancel()
	command := exec.CommandContext(ctx, program, seed)
	command.Dir, command.Env = p.dir, []string{"ASAN_OPTIONS=detect_leaks=0:symbolize=0:allocator_may_return_null=1"}
	switch {
	case command.Run() == nil:
		return exits
	case ctx.Err() != nil:
		return hangs
	}
	return crashes
}

func (p *project) run(script string) (status int, output string) {
	command := exec.Command("bash", "-e", "-o", "pipefail", "-c", script)
	command.Dir, command.Env = p.dir, p.env
	text, _ := command.CombinedOutput() // the status says the same
	return command.ProcessState.ExitCode(), string(text)
}

func (p *project) must(script string) string {
	status, output := p.run(script)
	if status != 0 {
		p.t.Fatalf("%s: status %d\n%s", script, status, output)
	}
	return output
}

func (p *project) write(name string, data []byte) {
	if err := os.WriteFile(filepath.Join(p.dir, name), data, 0o666); err != nil {
		p.t.Fatal(err)
	}
}
