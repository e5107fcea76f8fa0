// Package ci checks the GitHub action and the GitLab job, and runs their shell steps.
package ci

import (
	"errors"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/rhysd/actionlint"
	"go.yaml.in/yaml/v4"

	"fgo/internal/testkit"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func read(t *testing.T, path ...string) string {
	t.Helper()
	data, err := os.ReadFile(filepath.Join(path...))
	must(t, err)
	return string(data)
}

// manual returns the examples of docs/ci.md.
func manual(t *testing.T) (github, gitlab string) {
	blocks := regexp.MustCompile("(?s)```yaml\n(.*?)```").FindAllStringSubmatch(read(t, testkit.Root(t), "docs/ci.md"), -1)
	if len(blocks) != 2 {
		t.Fatalf("the manual has %d examples", len(blocks))
	}
	return blocks[0][1], blocks[1][1]
}

type action[Step any] struct {
	Inputs map[string]struct{ Default string }
	Runs   struct{ Steps []Step }
}

func loadAction[Step any](t *testing.T) (a action[Step]) {
	must(t, yaml.Unmarshal([]byte(read(t, testkit.Root(t), "ci/action.yml")), &a))
	return a
}

func TestActionlint(t *testing.T) {
	root := testkit.Root(t)
	lint := func(workflow string) []*actionlint.Error {
		linter, err := actionlint.NewLinter(io.Discard, &actionlint.LinterOptions{Shellcheck: testkit.Need(t, "shellcheck")})
		must(t, err)
		project, err := actionlint.NewProject(root)
		must(t, err)
		problems, err := linter.Lint(filepath.Join(root, "workflow.yml"), []byte(workflow), project)
		must(t, err)
		return problems
	}
	example, _ := manual(t)
	example = strings.Replace(example, "OWNER/fgo/ci@main", "./ci", 1)
	// actionlint looks at steps only in a workflow.
	a, inputs := loadAction[map[string]any](t), map[string]any{}
	for name := range a.Inputs {
		inputs[name] = map[string]string{"type": "string"}
	}
	steps, err := yaml.Marshal(map[string]any{"on": map[string]any{"workflow_call": map[string]any{"inputs": inputs}},
		"jobs": map[string]any{"fgo": map[string]any{"runs-on": "ubuntu-latest", "steps": a.Runs.Steps}}})
	must(t, err)
	if problems := append(lint(example), lint(string(steps))...); len(problems) > 0 {
		t.Error(problems)
	}
	if len(lint(strings.Replace(example, "build:", "built:", 1))) == 0 || len(lint(strings.Replace(string(steps), "inputs.base", "inputs.bass", 1))) == 0 {
		t.Error("a wrong input goes unseen")
	}
}

// odd is a name that a shell would act on.
const odd = `x$(touch${IFS}ran)";touch${IFS}ran`

// project makes a repository with the branches odd, harmless and harmful, each a commit after the last.
const project = `git init -q -b "$ODD" origin; cd origin; mkdir fuzz
echo 'volatile int sink;
int LLVMFuzzerTestOneInput(const char *data, unsigned long size) {
	sink = 1;
	return 0;
}' >"a $ODD.c"
echo '$CC $CFLAGS $LIB_FUZZING_ENGINE ./*.c -o "$OUT/fuzzer"' >fuzz/build.sh; chmod +x fuzz/build.sh
git add .; git commit -qm "$ODD"
git checkout -qb harmless; sed -i 's/sink = 1/sink = 2/' ./*.c; git commit -qam "$ODD"
git checkout -qb harmful; sed -i 's/sink = 2/sink = data[size]/' ./*.c; git commit -qam "$ODD"
cd ..; git init -q -b main fgo; cp -r "$ROOT/ci" fgo; git -C fgo add .; git -C fgo commit -qm fgo`

type runner struct {
	t   *testing.T
	dir string
	env []string
}

func (r runner) run(script string, env ...string) (status int, output string) {
	shell := exec.CommandContext(r.t.Context(), "bash", "-e", "-o", "pipefail", "-c", script)
	shell.Dir, shell.Env = r.dir, append(r.env[:len(r.env):len(r.env)], env...)
	out, err := shell.CombinedOutput()
	if _, exited := errors.AsType[*exec.ExitError](err); !exited {
		must(r.t, err)
	}
	return shell.ProcessState.ExitCode(), string(out)
}

func (r runner) must(script string) string {
	status, output := r.run(script)
	if status != 0 {
		r.t.Fatalf("%s: status %d\n%s", script, status, output)
	}
	return strings.TrimSpace(output)
}

// github runs the action's shell steps, and returns the first status that is not 0.
func github(r runner, base string) (status int, log string) {
	a := loadAction[struct {
		Run string
		Env map[string]string
	}](r.t)
	given, temp := map[string]string{"build": "./fuzz/build.sh", "seconds": "2", "base": base}, r.t.TempDir()
	for _, step := range a.Runs.Steps {
		if strings.Contains(step.Run, "${{") {
			r.t.Errorf("a value becomes a part of this script: %s", step.Run)
		}
		env := []string{"GITHUB_ACTION_PATH=" + filepath.Join(testkit.Root(r.t), "ci"), "GITHUB_STEP_SUMMARY=" + temp + "/summary", "RUNNER_TEMP=" + temp}
		for name, expression := range step.Env {
			input := strings.TrimSuffix(strings.TrimPrefix(expression, "${{ inputs."), " }}")
			value, ok := given[input]
			if !ok {
				value = a.Inputs[input].Default
			}
			env = append(env, name+"="+value)
		}
		s, output := r.run(step.Run, env...)
		if log += output; status == 0 {
			status = s
		}
	}
	if status != 2 && (read(r.t, temp, "summary") != read(r.t, r.dir, ".fgo/out/comment.md") || read(r.t, temp, "fgo.tar.gz") == "") {
		r.t.Error("the summary is not the comment, or the artifact is empty")
	}
	return status, log
}

func gitlab(r runner, base string) (status int, log string) {
	type job struct {
		Extends   string
		Variables map[string]string
		Script    []string
	}
	var template, user map[string]job
	_, example := manual(r.t)
	must(r.t, yaml.Unmarshal([]byte(read(r.t, testkit.Root(r.t), "ci/gitlab.yml")), &template))
	must(r.t, yaml.Unmarshal([]byte(example), &user))
	extended := template[user["fuzz"].Extends]
	var env []string
	for _, j := range []job{extended, user["fuzz"]} {
		for name, value := range j.Variables {
			env = append(env, name+"="+value)
		}
	}
	return r.run(strings.Join(extended.Script, "\n"),
		append(env, "FGO_CI_REPOSITORY="+filepath.Join(r.dir, "../fgo"), "FGO_CI_SECONDS=2", "CI_MERGE_REQUEST_DIFF_BASE_SHA="+base)...)
}

func TestShellSteps(t *testing.T) {
	top := runner{t, t.TempDir(), append(os.Environ(), "PATH="+testkit.Bin(t)+":"+os.Getenv("PATH"), "FGO_CACHE="+testkit.RuntimeCache(t),
		"ROOT="+testkit.Root(t), "ODD="+odd, "TMPDIR="+t.TempDir(), "GIT_CONFIG_GLOBAL=/dev/null",
		"GIT_AUTHOR_NAME=test", "GIT_AUTHOR_EMAIL=test@localhost", "GIT_COMMITTER_NAME=test", "GIT_COMMITTER_EMAIL=test@localhost")}
	top.must(project)
	commit := top.must(`git -C origin rev-parse "$ODD"`)
	for _, c := range []struct {
		name, branch, base string
		job                func(runner, string) (int, string)
		status             int
		comment            string
	}{
		{"pull", "harmless", odd, github, 0, "Ran 1 of 1 goal"},
		{"bug", "harmful", commit, github, 3, "**heap-buffer-overflow**"},
		{"merge", "harmful", commit, gitlab, 3, "**heap-buffer-overflow**"},
		{"nightly", "harmless", "", gitlab, 0, "Fuzzed 1 of 1"},
	} {
		t.Run(c.name, func(t *testing.T) {
			r := runner{t, top.dir, top.env}
			r.must(`git clone -q --depth=1 -b ` + c.branch + ` "file://$PWD/origin" "` + c.name + ` $ODD"`)
			r.dir = filepath.Join(r.dir, c.name+" "+odd)
			status, log := c.job(r, c.base)
			if status != c.status || strings.Contains(log, "does not build") {
				t.Fatalf("status %d, want %d:\n%s", status, c.status, log)
			}
			if comment := read(t, r.dir, ".fgo/out/comment.md"); !strings.Contains(comment, c.comment) {
				t.Errorf("no %q in:\n%s", c.comment, comment)
			}
			if kept := r.must(`ls .fgo/corpus/fuzzer`); (kept != "") != (c.status == 0) {
				t.Errorf("the corpus has %q", kept)
			}
			if ran := r.must(`find .. "$TMPDIR" -name ran`); ran != "" {
				t.Errorf("a name ran as a command, and made %s", ran)
			}
		})
	}
}
