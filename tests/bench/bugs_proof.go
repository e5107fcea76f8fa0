package main

import (
	"bytes"
	"context"
	"crypto/sha256"
	"embed"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"
)

//go:embed proofs
var proofs embed.FS

// A bug is in a package's upstream release, and one of Debian's patches fixes it.
type bug struct {
	name string
	target
	args    string
	patches string // in debian/patches; the fix is the last, and does not apply without the others
	proof   string // a script that prints the proving input, run in the patched tree; else that is proofs/NAME
	tuning  bool   // fgo was tried on it before the benchmark existed, so it cannot be held out
}

// heldOut returns the names of a third of the bugs: those with the lowest SHA-256 of the name.
func heldOut(bugs []bug) (names []string) {
	for _, g := range bugs {
		if !g.tuning {
			names = append(names, g.name)
		}
	}
	slices.SortFunc(names, func(a, b string) int {
		x, y := sha256.Sum256([]byte(a)), sha256.Sum256([]byte(b))
		return bytes.Compare(x[:], y[:])
	})
	return names[:min(len(names), (len(bugs)+1)/3)]
}

const (
	judgedVariant = "fgo-asan-O1"
	largestSeed   = 16 << 10
	crashStatus   = 99 // no subject exits with it
)

// A patchJudge tells whether an input shows the bug that a patch fixes.
type patchJudge struct{ upstream, fixed judge }

func newPatchJudge(upstream, fixed string, args []string, scratch string) patchJudge {
	const timeout = 10 * time.Second // far above a fuzzer's own
	return patchJudge{
		judge{program: upstream, args: args, timeout: timeout, scratch: scratch},
		judge{program: fixed, args: args, timeout: timeout, scratch: scratch},
	}
}

// asanStatus runs an ASan build, and symbolizes a crash only if there is a reader for the report.
func (j *judge) asanStatus(ctx context.Context, path string, report io.Writer) (int, error) {
	options := fmt.Sprintf("ASAN_OPTIONS=exitcode=%d:symbolize=%t:detect_leaks=0:handle_abort=1:handle_sigill=1:allocator_may_return_null=1", crashStatus, report != nil)
	return j.replay(ctx, path, []string{options}, report)
}

// shows reports whether an input crashes the upstream build, and the fixed build runs to its end.
// That must hold every time, because addresses can decide whether some other bug crashes.
func (j patchJudge) shows(ctx context.Context, path string) (bool, error) {
	for range 3 {
		if status, err := j.fixed.asanStatus(ctx, path, nil); err != nil || status == crashStatus || status < 0 {
			return false, err
		}
		if status, err := j.upstream.asanStatus(ctx, path, nil); err != nil || status != crashStatus {
			return false, err
		}
	}
	return true, nil
}

// A provenBug has its builds and the files that the arms start from.
type provenBug struct {
	bug
	upstream, fixed      string
	patch, report, seeds string
}

func (p provenBug) judge(scratch string) patchJudge {
	args := strings.Fields(p.args)
	if p.harness {
		args = []string{"@@"}
	}
	return newPatchJudge(p.upstream, p.fixed, args, scratch)
}

// prove builds both sides of a bug, checks its proof, and makes its report and its seeds.
func (b *bench) prove(g bug) (p provenBug, err error) {
	dir := filepath.Join(b.work, "bugs", g.name)
	p = provenBug{bug: g, patch: filepath.Join(dir, "fix.patch"), report: filepath.Join(dir, "report.txt"), seeds: filepath.Join(dir, "seeds")}
	source, err := b.source(g.from)
	if err != nil {
		return p, err
	}
	err = once(p.patch, func(partial string) error {
		return b.shell(filepath.Join(source, "debian", "patches"), "cat "+g.patches+` >"$OUT"`, "OUT="+partial)
	})
	if err != nil {
		return p, err
	}
	if p.upstream, err = b.upstream(g.target, judgedVariant); err != nil {
		return p, err
	}
	if p.fixed, err = b.patched(g.target, judgedVariant, g.name, p.patch); err != nil {
		return p, err
	}
	scratch, err := os.MkdirTemp(dir, "scratch")
	if err != nil {
		return p, err
	}
	defer func() { _ = os.RemoveAll(scratch) }()
	j, proof := p.judge(scratch), filepath.Join(dir, "proof")
	if err := b.writeProof(p, proof); err != nil {
		return p, err
	}
	if ok, err := j.shows(b.ctx, proof); err != nil {
		return p, err
	} else if !ok {
		return p, fmt.Errorf("%s must crash %s and not %s; leave this bug out with --bugs", proof, p.upstream, p.fixed)
	}
	if err := once(p.report, func(partial string) error { return b.writeReport(j.upstream, proof, partial) }); err != nil {
		return p, err
	}
	return p, once(p.seeds, func(partial string) error {
		if err := b.shell(source, `mkdir "$OUT"; `+g.from.samples, "OUT="+partial); err != nil {
			return err
		}
		return siftSeeds(b.ctx, j.upstream, partial)
	})
}

func (b *bench) writeProof(p provenBug, path string) error {
	if p.proof != "" {
		return b.shell(treeOf(p.fixed), `exec >"$OUT"; `+p.proof, "OUT="+path)
	}
	data, err := proofs.ReadFile("proofs/" + p.name)
	return errors.Join(err, os.WriteFile(path, data, 0o644))
}

var reportStart = regexp.MustCompile(`==\d+==ERROR: `)

// writeReport keeps only the sanitizer's words. The program's own may quote the proving input.
func (b *bench) writeReport(upstream judge, proof, path string) error {
	if err := b.need("llvm-symbolizer"); err != nil {
		return err
	}
	var output tail
	status, err := upstream.asanStatus(b.ctx, proof, &output)
	start := reportStart.FindIndex(output)
	if err != nil || start == nil {
		return errors.Join(err, errors.New(upstream.program+" printed no report, and ended with status "+strconv.Itoa(status)))
	}
	return os.WriteFile(path, output[start[0]:], 0o644)
}

// siftSeeds removes the samples that are empty or large, and those that crash or hang the upstream build.
func siftSeeds(ctx context.Context, upstream judge, dir string) error {
	entries, err := os.ReadDir(dir)
	if err != nil {
		return err
	}
	kept := 0
	for _, entry := range entries {
		path := filepath.Join(dir, entry.Name())
		info, err := entry.Info()
		status := -1
		if err == nil && info.Size() > 0 && info.Size() < largestSeed {
			status, err = upstream.asanStatus(ctx, path, nil)
		}
		if err != nil {
			return err
		}
		if status >= 0 && status != crashStatus {
			kept++
		} else if err := os.Remove(path); err != nil {
			return err
		}
	}
	if kept == 0 {
		return fmt.Errorf("no sample is fit to be a seed of %s", upstream.program)
	}
	return nil
}
