// Package tests drives the built commands as a user does.
package tests

import (
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"

	"fgo/internal/testkit"
)

// TestScripts runs each scenario in scripts/. The commands are in PATH, $ROOT is
// the source tree, and besides testscript's own commands there are:
//
//	status N PROGRAM ARGS...   run a program and require exit status N
//	json FILE PATH REGEXP      require that a value, such as targets.0.status, matches in full
//
// One scenario runs with: go test ./tests -run TestScripts/NAME
func TestScripts(t *testing.T) {
	t.Parallel()
	bin, root, cache := testkit.Bin(t), testkit.Root(t), testkit.RuntimeCache(t)
	testscript.Run(t, testscript.Params{
		Dir:                 "scripts",
		RequireExplicitExec: true,
		RequireUniqueNames:  true,
		Setup: func(env *testscript.Env) error {
			env.Setenv("PATH", bin+string(filepath.ListSeparator)+env.Getenv("PATH"))
			env.Setenv("ROOT", root)
			env.Setenv("FGO_CACHE", cache)
			env.Setenv("FGO_CLANG", os.Getenv("FGO_CLANG"))
			return nil
		},
		Cmds: map[string]func(*testscript.TestScript, bool, []string){
			"status": requireStatus,
			"json":   requireJSON,
		},
	})
}

func requireStatus(ts *testscript.TestScript, negated bool, args []string) {
	if len(args) < 2 {
		ts.Fatalf("usage: status N PROGRAM ARGS...")
	}
	want, err := strconv.Atoi(args[0])
	ts.Check(err)
	got := 0
	var exit *exec.ExitError
	if err := ts.Exec(args[1], args[2:]...); errors.As(err, &exit) {
		got = exit.ExitCode()
	} else {
		ts.Check(err)
	}
	if (got == want) == negated {
		ts.Fatalf("exit status is %d", got)
	}
}

func requireJSON(ts *testscript.TestScript, negated bool, args []string) {
	if len(args) != 3 {
		ts.Fatalf("usage: json FILE PATH REGEXP")
	}
	var value any
	ts.Check(json.Unmarshal([]byte(ts.ReadFile(args[0])), &value))
	for key := range strings.SplitSeq(args[1], ".") {
		var err error
		value, err = member(value, key)
		ts.Check(err)
	}
	text, isString := value.(string)
	if !isString {
		encoded, err := json.Marshal(value)
		ts.Check(err)
		text = string(encoded)
	}
	matched, err := regexp.MatchString("^(?s:"+args[2]+")$", text)
	ts.Check(err)
	if matched == negated {
		ts.Fatalf("%s is %s", args[1], text)
	}
}

// member selects from a JSON object or array. The key "length" counts an array.
func member(value any, key string) (any, error) {
	switch value := value.(type) {
	case map[string]any:
		if element, ok := value[key]; ok {
			return element, nil
		}
	case []any:
		if key == "length" {
			return len(value), nil
		}
		if i, err := strconv.Atoi(key); err == nil && i >= 0 && i < len(value) {
			return value[i], nil
		}
	}
	return nil, fmt.Errorf("there is no %q in %v", key, value)
}
