package main

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"
)

// A sourcePackage is one of Debian 12's. Its own build system only writes the
// headers, once; programs/package.mk then compiles each variant.
type sourcePackage struct {
	name      string
	sum       string   // SHA-256 of the upstream tarball
	needs     []string // for bench.need
	configure string   // a script
	library   string   // the library's sources, in make's language
	cppflags  string
	libs      string
	samples   string // a script that copies the package's sample inputs to $OUT
}

// A target is a program of a source package.
type target struct {
	from    *sourcePackage
	name    string
	sources string // beside the library; bench/ holds the files of programs/
	harness bool
}

// shell runs a script that stops at its first failure.
func (b *bench) shell(dir, script string, env ...string) error {
	return execute(command(b.ctx, dir, env, "sh", "-ec", script))
}

// downloadScript asks the system's own mirror, and leaves the system's package lists alone.
const downloadScript = `mkdir -p "$LISTS/partial"
	apt-get indextargets --format 'deb-src $(REPO_URI) $(RELEASE) $(COMPONENT)' \
		'Created-By: Packages' 'Origin: Debian' 'Codename: bookworm' 'Component: main' | sort -u >"$LISTS.list"
	test -s "$LISTS.list" || { echo 'apt has no lists of Debian 12; run this on Debian 12, after apt-get update'; exit 1; }
	set -- -o "Dir::Etc::SourceList=$LISTS.list" -o Dir::Etc::SourceParts=/dev/null -o "Dir::State::Lists=$LISTS" -o Dir::Cache=/dev/null
	apt-get "$@" update
	apt-get "$@" source --download-only "$PACKAGE"
	mv ./*.orig.tar.*[z2] upstream.tar
	mv ./*.debian.tar.* debian.tar`

// source returns the upstream tree of p, configured, with Debian's patches beside it and not applied.
func (b *bench) source(p *sourcePackage) (string, error) {
	download, tree := filepath.Join(b.work, "download", p.name), filepath.Join(b.work, "src", p.name)
	return tree, once(tree, func(partial string) error {
		if err := b.need(append([]string{"gcc", "make", "xz", "bzip2", "patch"}, p.needs...)...); err != nil {
			return err
		}
		err := once(download, func(partial string) error {
			note("downloading %s", p.name)
			if err := os.Mkdir(partial, 0o755); err != nil {
				return err
			}
			if err := b.shell(partial, downloadScript, "PACKAGE="+p.name, "LISTS="+filepath.Join(b.work, "download", "lists")); err != nil {
				return err
			}
			return checkSum(filepath.Join(partial, "upstream.tar"), p.sum)
		})
		if err = errors.Join(err, os.Mkdir(partial, 0o755)); err != nil {
			return err
		}
		note("configuring %s", p.name)
		return b.shell(partial, `tar xf "$FROM/upstream.tar" --strip-components=1; tar xf "$FROM/debian.tar"; `+p.configure,
			"FROM="+download, "CC=gcc", "CFLAGS=-O0")
	})
}

func checkSum(path, want string) error {
	data, err := os.ReadFile(path)
	if got := fmt.Sprintf("%x", sha256.Sum256(data)); err == nil && got != want {
		return fmt.Errorf("%s has the SHA-256 %s, not %s; Debian 12 now has another upstream release, so its bugs must be proven again", path, got, want)
	}
	return err
}

// upstream returns a variant of t, built if need be. The programs of one package share a tree.
func (b *bench) upstream(t target, variantName string) (string, error) {
	tree := filepath.Join(b.work, "build", variantName, t.from.name)
	err := once(tree, func(partial string) error {
		source, err := b.source(t.from)
		if err != nil {
			return err
		}
		return execute(command(b.ctx, "", nil, "cp", "-a", source, partial))
	})
	if err != nil {
		return "", err
	}
	return b.makeTarget(t, variantName, tree)
}

// patched builds t in a copy of its upstream tree, so that only what the patch changes is compiled.
func (b *bench) patched(t target, variantName, name, patch string) (string, error) {
	tree := filepath.Join(b.work, "build", variantName, name)
	err := once(tree, func(partial string) error {
		program, err := b.upstream(t, variantName)
		if err != nil {
			return err
		}
		return b.shell("", `cp -a "$FROM" "$TO"; cd "$TO"; rm -r bin; patch -p1 -f --no-backup-if-mismatch -i "$PATCH"`,
			"FROM="+treeOf(program), "TO="+partial, "PATCH="+patch)
	})
	if err != nil {
		return "", err
	}
	return b.makeTarget(t, variantName, tree)
}

func treeOf(program string) string { return filepath.Dir(filepath.Dir(program)) }

// makeTarget builds bin/NAME in a tree, unless that exists.
func (b *bench) makeTarget(t target, variantName, tree string) (string, error) {
	v, goal := variants[variantName], "bin/"+t.name
	path := filepath.Join(tree, goal)
	if exists(path) {
		return path, nil
	}
	note("building %s", path)
	if err := errors.Join(b.need(v.cc, "make"), os.MkdirAll(filepath.Join(tree, "bench"), 0o755)); err != nil {
		return "", err
	}
	for _, file := range append(strings.Fields(t.sources), "bench/package.mk") {
		if name, ours := strings.CutPrefix(file, "bench/"); ours {
			text, err := programs.ReadFile("programs/" + name)
			if err = errors.Join(err, os.WriteFile(filepath.Join(tree, file), text, 0o644)); err != nil {
				return "", err
			}
		}
	}
	libs := t.from.libs
	if t.harness {
		libs += " -fsanitize=fuzzer"
	}
	return path, execute(command(b.ctx, tree, v.env, "make", "-f", "bench/package.mk", "-j"+strconv.Itoa(b.cores), goal,
		"CC="+b.tool(v.cc), "CFLAGS="+v.flags, "CPPFLAGS="+t.from.cppflags, "LIBRARY="+t.from.library, "SOURCES="+t.sources, "LIBS="+libs))
}
