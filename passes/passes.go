// Package passes instruments LLVM IR: text in, text out.
//
// The passes read the program from llir's types, fill in the unit's summary,
// and have probes spliced into clang's own text. They never read that text:
// package project alone stands between it and them. docs/passes.md has the design.
//
// A basic block is LLVM's. A block, without "basic", is a summary.Block: the
// code from one probe up to the next ones. A probe is inline assembly, so no
// basic block is split.
//
// A line that the optimiser has left without code is in no block. That happens
// even with FrontendFlags, as when both arms of an if store to one address.
package passes

import (
	"cmp"
	"errors"
	"fmt"

	"fgo/internal/summary"
	"fgo/passes/internal/model"
	"fgo/passes/internal/project"
)

// Options describe the module.
type Options struct {
	Source     string // the main source file; the module's own record of it if empty
	ClangMajor int    // the version that printed the IR, for error messages
}

// Result is an instrumented module.
type Result struct {
	IR   []byte        // to be compiled with -disable-llvm-passes
	Unit *summary.Unit // the summary that IR carries
}

// FrontendFlags returns the cc1 flags with which the IR must be made. A
// precompiled header needs the same ones.
func FrontendFlags(clangMajor int) []string {
	flags := []string{
		// SanitizerCoverage's calls show which basic blocks are the program's, not a sanitizer's.
		"-fsanitize-coverage-type=3", "-fsanitize-coverage-trace-pc-guard", "-fsanitize-coverage-no-prune",
		// Given to cc1, not to the driver, this only adds the attribute optforfuzzing.
		// With it a conditional assignment stays a branch, and so keeps its line.
		"-fsanitize=fuzzer-no-link",
		// Otherwise "if (c) f(1); else f(2);" becomes one call that has no line.
		"-mllvm", "-simplifycfg-sink-common=false", "-mllvm", "-simplifycfg-hoist-common=false",
	}
	if clangMajor >= 16 {
		// Gives functions and indirect calls a hash of their source type. The
		// checks are made by the code generator, which never sees the hashes.
		flags = append(flags, "-fsanitize=kcfi")
	}
	return flags
}

// Instrument adds probes and the unit's summary to IR that clang made with
// FrontendFlags. Equal inputs give equal outputs.
func Instrument(text []byte, opts Options) (Result, error) {
	result, err := instrument(text, opts.Source, pipeline())
	if err != nil {
		return Result{}, fmt.Errorf("%s: cannot instrument the IR of clang %d: %w", opts.Source, opts.ClangMajor, err)
	}
	return result, nil
}

// errInternal is the error for IR that is parsed but breaks an assumption of the passes.
var errInternal = errors.New("internal error")

func instrument(text []byte, source string, passes []pass) (_ Result, err error) {
	var current *function
	defer func() {
		if e := recover(); e != nil {
			where := "the module"
			if current != nil {
				where = "function " + current.GlobalName
			}
			err = fmt.Errorf("%s: %w: %v", where, errInternal, e)
		}
	}()
	var requests []project.Request
	for _, p := range passes {
		requests = append(requests, p.needs)
	}
	projection, err := project.Project(text, requests)
	if err != nil {
		return Result{}, err
	}
	m, err := model.Parse(projection)
	if err != nil {
		return Result{}, err
	}
	u := newUnit(projection, m, cmp.Or(source, projection.SourceFile))
	for _, p := range passes {
		if current = nil; p.module != nil {
			p.module(u)
			continue
		}
		for _, current = range u.funcs {
			p.function(u, current)
		}
	}
	out, err := u.editor.Bytes()
	return Result{IR: out, Unit: u.summary}, err
}
