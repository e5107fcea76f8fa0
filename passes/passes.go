// Package passes instruments LLVM IR: text in, text out.
//
// The text is scanned, projected onto what llir can parse, and handed to the
// passes. They fill in the unit's summary and splice probes into clang's own
// text, whose other bytes stay as they were.
//
// A mark is a call that clang's coverage instrumentation left at the head of a
// basic block; it shows that the program, not a sanitizer, made the block. A
// block, without "basic", is a summary.Block: the code from one probe up to the
// next ones. A probe is inline assembly, so no basic block is split.
//
// A line that the optimiser has left without code is in no block. That happens
// even with FrontendFlags, as when both arms of an if store to one address.
package passes

import (
	"errors"
	"fmt"
	"strings"

	"github.com/llir/llvm/ir"
	"github.com/llir/llvm/ir/value"

	"fgo/internal/summary"
	"fgo/passes/internal/place"
	"fgo/passes/internal/project"
	"fgo/passes/internal/scan"
	"fgo/passes/internal/splice"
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
		"-fsanitize-coverage-type=3", "-fsanitize-coverage-trace-pc-guard", "-fsanitize-coverage-no-prune",
		// To cc1 this means only the attribute optforfuzzing, which keeps a guarded
		// assignment a branch, and so keeps its line. The driver would add more.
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

// unit is the state of the passes over one module.
type unit struct {
	*project.Module
	summary *summary.Unit
	edits   *splice.Editor
	debug   *debugInfo
	funcs   []*function
	isCXX   bool                           // it has mangled names
	flows   *flowSet                       // of the unit as a whole
	entries map[*scan.Global][]place.Entry // the addresses in each initialiser
	columns map[place.Place]bool           // the parts of tables whose flows are listed
}

// function is the state of the passes over one function.
type function struct {
	*project.Func
	label   string // for an error message
	index   int    // in summary.Unit.Funcs
	summary *summary.Func
	basic   []basicBlock
	order   []int   // the basic blocks in reverse postorder, then the unreachable ones
	blockOf []int32 // for each instruction, the block that holds it, or noBlock
	heads   []int32 // for each block, the instruction that its probe precedes
	sites   []site  // the comparisons that get a probe

	stored   map[value.Value][]value.Value // by local variable
	branchOn map[value.Value]*ir.TermCondBr
}

// pass is one step, over the module or over each function.
type pass struct {
	module   func(*unit)
	function func(*unit, *function)
}

// pipeline lists the passes. Each may use what the earlier ones found.
func pipeline() []pass {
	return []pass{
		{module: removeMarks},
		{module: removeTypeHashes},
		{module: listSymbols},
		{function: linkBasicBlocks},
		{function: classifyBasicBlocks},
		{function: findBlocks},
		{function: listLines},
		{function: indexValues},
		{function: listCalls},
		{function: listCompares},
		{module: listInitialisers},
		{function: listFlows},
		{function: keepFrames},
		{function: insertProbes},
		{module: appendSummary},
	}
}

// Instrument adds probes and the unit's summary to IR that clang made with
// FrontendFlags. Equal inputs give equal outputs.
func Instrument(text []byte, opts Options) (Result, error) {
	if len(text) > bigModule {
		text = nameBigTypes(text)
	}
	result, err := instrument(string(text), opts)
	if err != nil {
		return Result{}, fmt.Errorf("%s: cannot instrument the IR of clang %d: %w", opts.Source, opts.ClangMajor, err)
	}
	return result, nil
}

// errInternal marks IR that scans but breaks an assumption of the passes.
var errInternal = errors.New("internal error")

func instrument(text string, opts Options) (_ Result, err error) {
	where := "the module"
	defer func() {
		if e := recover(); e != nil {
			err = fmt.Errorf("%s: %w: %v", where, errInternal, e)
		}
	}()
	src, err := scan.Parse(text)
	if err != nil {
		return Result{}, err
	}
	if err := check(src); err != nil {
		return Result{}, err
	}
	projected, err := project.Project(src, project.Options{Body: isEmitted, Call: isProgramCode})
	if err != nil {
		return Result{}, err
	}
	u := &unit{Module: projected, summary: &summary.Unit{Source: opts.Source}, edits: splice.New(text)}
	if opts.Source == "" {
		u.summary.Source = src.Source
	}
	u.debug = newDebugInfo(src, u.summary)
	for _, p := range pipeline() {
		if where = "the module"; p.module != nil {
			p.module(u)
			continue
		}
		for _, f := range u.funcs {
			where = f.label
			p.function(u, f)
		}
	}
	out, err := u.edits.Bytes()
	return Result{IR: out, Unit: u.summary}, err
}

// check refuses modules that probes would break.
func check(src *scan.Module) error {
	if !strings.HasPrefix(src.Triple, "x86_64-") || !strings.Contains(src.Triple, "-linux") || strings.HasSuffix(src.Triple, "x32") {
		return fmt.Errorf("its target is %q, and fgo supports only Linux on x86-64", src.Triple)
	}
	for _, line := range src.Asm {
		if strings.Contains(src.Text[line.Start:line.End], summary.GuardLabel(0)+":") {
			return errors.New("it is instrumented already; compile it with plain clang and -Xclang -disable-llvm-passes")
		}
	}
	return nil
}
