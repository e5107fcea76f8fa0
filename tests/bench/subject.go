package main

import (
	"bytes"
	"context"
	"crypto/sha256"
	"embed"
	"errors"
	"flag"
	"fmt"
	"image"
	"image/color"
	"image/png"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"time"
)

//go:embed programs
var programs embed.FS

const (
	binutilsName    = "binutils-2.40"
	binutilsArchive = "/usr/src/binutils/" + binutilsName + ".tar.xz"
)

// A subject is a program with its seeds and targets.
type subject struct {
	name       string
	args       []string
	seed       string // the kind of seed to generate
	binutils   bool   // one of binutils' programs; else programs/NAME.c
	easy, hard []string
	upstream   *target // for a program of the bug benchmark, whose seeds are its package's samples

	// Only for a program that is already built, such as a user's own.
	builds map[string]string // by variant
	seeds  string
}

var mainSubjects = []string{"readelf", "cxxfilt", "stb_image"}

var subjects = map[string]subject{
	"readelf": {
		name: "readelf", args: []string{"-a", "-w", "@@"}, seed: "object", binutils: true,
		easy: []string{"binutils/dwarf.c:9652", "readelf.c:1513"},
		hard: []string{"binutils/dwarf.c:8416", "readelf.c:6252", "readelf.c:10257"},
	},
	"cxxfilt": {
		name: "cxxfilt", seed: "symbol", binutils: true,
		easy: []string{"cp-demangle.c:2585", "cp-demangle.c:3705"},
		hard: []string{"cp-demangle.c:2054", "cp-demangle.c:5678", "rust-demangle.c:1062"},
	},
	"stb_image": {
		name: "stb_image", args: []string{"@@"}, seed: "png",
		hard: []string{"stb_image.h:3339", "stb_image.h:4799", "stb_image.h:5902"},
	},
	"objdump":          {name: "objdump", binutils: true},
	"stb_harness":      {name: "stb_harness", seed: "png"},
	"demangle_harness": {name: "demangle_harness", seed: "bare-symbol"},
	"dead_tail":        {name: "dead_tail", seed: "symbol", easy: []string{"goal"}},
	"many_paths":       {name: "many_paths", seed: "many"},
	"slow_start":       {name: "slow_start", args: []string{"@@"}, seed: "png"},

	tiffcp.name:        {name: tiffcp.name, args: []string{"-i", "@@", "copy.tif"}, upstream: &tiffcp},
	xmllint.name:       {name: xmllint.name, args: []string{"--nonet", "--valid", "--noout", "@@"}, upstream: &xmllint},
	archiveFuzzer.name: {name: archiveFuzzer.name, upstream: &archiveFuzzer},
	pngRGB.name:        {name: pngRGB.name, upstream: &pngRGB},
}

// A variant is one way to compile.
type variant struct {
	cc, flags string
	env       []string
}

var variants = map[string]variant{
	"clang":     {cc: "clang", flags: "-g -O2"},
	"afl":       {cc: "afl-clang-fast", flags: "-g -O2"},
	"cmplog":    {cc: "afl-clang-fast", flags: "-g -O2", env: []string{"AFL_LLVM_CMPLOG=1"}},
	"afl-asan":  {cc: "afl-clang-fast", flags: "-g -O2 -fsanitize=address"},
	"fgo":       {cc: "fgo-cc", flags: "-g -O2"},
	"fgo-asan":  {cc: "fgo-cc", flags: "-g -O2 -fsanitize=address"},
	"libfuzzer": {cc: "clang", flags: "-g -O2 -fsanitize=fuzzer-no-link"},
	"coverage":  {cc: "gcc", flags: "-g -O0 --coverage"},

	judgedVariant:  {cc: "fgo-cc", flags: "-g -O1 -fsanitize=address"},
	"afl-asan-O1":  {cc: "afl-clang-fast", flags: "-g -O1 -fsanitize=address"},
	"cmplog-O1":    {cc: "afl-clang-fast", flags: "-g -O1", env: []string{"AFL_LLVM_CMPLOG=1"}},
	"libfuzzer-O1": {cc: "clang", flags: "-g -O1 -fsanitize=address,fuzzer-no-link"},
}

// tool returns the path of one of fgo's commands, and any other name as it is.
func (b *bench) tool(name string) string {
	if b.bin != "" && strings.HasPrefix(name, "fgo") {
		return filepath.Join(b.bin, name)
	}
	return name
}

// debianPackages maps a command or a file to the package that has it.
var debianPackages = map[string]string{
	"afl-clang-fast": "afl++", "afl-fuzz": "afl++", "clang": "clang", "gcc": "gcc", "gcov": "gcc",
	"make": "make", "xz": "xz-utils", "bison": "bison", "flex": "flex", "llvm-symbolizer": "llvm",
	binutilsArchive: "binutils-source", "/usr/include/stb/stb_image.h": "libstb-dev",
	"bzip2": "bzip2", "cmake": "cmake", "g++": "g++", "patch": "patch", "pkg-config": "pkg-config", "uudecode": "sharutils", zlib: "zlib1g-dev",
}

// need installs the packages of the commands and files that are missing.
func (b *bench) need(things ...string) error {
	for _, thing := range things {
		if _, err := exec.LookPath(b.tool(thing)); err == nil || filepath.IsAbs(thing) && exists(thing) {
			continue
		}
		pkg, ok := debianPackages[thing]
		if !ok {
			return fmt.Errorf("%s is missing; run ./build.sh bench, or give its folder with --bin", thing)
		}
		note("installing %s", pkg)
		apt := []string{"apt-get", "-y", "-o", "DPkg::Lock::Timeout=300"}
		if os.Geteuid() != 0 {
			apt = append([]string{"sudo"}, apt...)
		}
		for _, verb := range [][]string{{"update"}, {"install", pkg}} {
			if err := execute(command(b.ctx, "", []string{"DEBIAN_FRONTEND=noninteractive"}, slices.Concat(apt, verb)...)); err != nil {
				return fmt.Errorf("%s is missing; install Debian's %s: %w", thing, pkg, err)
			}
		}
	}
	return nil
}

func exists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}

// once makes path unless it exists. An interrupted attempt leaves nothing under that name.
func once(path string, create func(partial string) error) error {
	if exists(path) {
		return nil
	}
	partial := path + ".partial"
	if err := errors.Join(os.RemoveAll(partial), os.MkdirAll(filepath.Dir(path), 0o755)); err != nil {
		return err
	}
	if err := create(partial); err != nil {
		return err
	}
	return os.Rename(partial, path)
}

func (b *bench) binutilsSource() (string, error) {
	dir := filepath.Join(b.work, "src", binutilsName)
	return dir, once(dir, func(partial string) error {
		if err := errors.Join(b.need(binutilsArchive, "xz"), os.Mkdir(partial, 0o755)); err != nil {
			return err
		}
		return execute(command(b.ctx, partial, nil, "tar", "xf", binutilsArchive, "--strip-components=1"))
	})
}

// binutilsSteps returns the commands that configure binutils in dir and make the goals.
func (b *bench) binutilsSteps(ctx context.Context, v variant, dir string, jobs int, goals ...string) ([]*exec.Cmd, error) {
	source, err := b.binutilsSource()
	if err = errors.Join(err, b.need(v.cc, "make", "bison", "flex"), os.MkdirAll(dir, 0o755)); err != nil {
		return nil, err
	}
	// Leak reports would fail configure's test programs.
	env := append([]string{"CC=" + b.tool(v.cc), "CFLAGS=" + v.flags, "ASAN_OPTIONS=detect_leaks=0"}, v.env...)
	configure := append([]string{filepath.Join(source, "configure")}, strings.Fields(`--disable-gdb --disable-gprofng
		--disable-gold --disable-ld --disable-gas --disable-gprof --disable-nls --disable-werror --without-zstd --without-debuginfod`)...)
	return []*exec.Cmd{
		command(ctx, dir, env, configure...),
		command(ctx, dir, env, append([]string{"make", "-j" + strconv.Itoa(jobs), "MAKEINFO=true"}, goals...)...),
	}, nil
}

// binutilsFile returns a file of a variant's binutils tree, and builds the tree if the file is missing.
func (b *bench) binutilsFile(variantName, file string) (string, error) {
	dir := filepath.Join(b.work, "build", variantName, "binutils")
	path := filepath.Join(dir, file)
	if exists(path) {
		return path, nil
	}
	note("building binutils (%s); this takes minutes", variantName)
	steps, err := b.binutilsSteps(b.ctx, variants[variantName], dir, runtime.NumCPU(), "all-binutils", "TARGET-binutils=readelf cxxfilt objdump")
	for i := 0; i < len(steps) && err == nil; i++ {
		err = execute(steps[i])
	}
	return path, err
}

// compile builds programs/NAME.c into path, unless that exists.
func (b *bench) compile(v variant, name, path string, extra ...string) error {
	return once(path, func(partial string) error {
		note("building %s", path)
		text, err := programs.ReadFile("programs/" + name + ".c")
		source := filepath.Join(b.work, "src", name+".c")
		if err = errors.Join(err, b.need(v.cc), os.MkdirAll(filepath.Dir(source), 0o755), os.WriteFile(source, text, 0o644)); err != nil {
			return err
		}
		args := slices.Concat([]string{b.tool(v.cc)}, strings.Fields(v.flags), []string{source, "-o", partial}, extra, []string{"-lm"})
		return execute(command(b.ctx, filepath.Dir(path), v.env, args...))
	})
}

// program returns a variant of s, built if need be. For a user's subject it is empty if none was named.
func (b *bench) program(s subject, variantName string) (string, error) {
	if s.builds != nil {
		return s.builds[variantName], nil
	}
	if s.upstream != nil {
		return b.upstream(*s.upstream, variantName)
	}
	if s.binutils {
		return b.binutilsFile(variantName, "binutils/"+s.name)
	}
	var extra []string
	if strings.HasSuffix(s.name, "_harness") {
		extra = append(extra, "-fsanitize=fuzzer")
	}
	if s.seed == "png" {
		if err := b.need("/usr/include/stb/stb_image.h"); err != nil {
			return "", err
		}
	}
	if s.name == "demangle_harness" {
		source, err := b.binutilsSource()
		if err != nil {
			return "", err
		}
		library, err := b.binutilsFile(variantName, "libiberty/libiberty.a")
		if err != nil {
			return "", err
		}
		extra = append(extra, "-I", filepath.Join(source, "include"), library)
	}
	path := filepath.Join(b.work, "build", variantName, s.name)
	return path, b.compile(variants[variantName], s.name, path, extra...)
}

// seedFolder returns the seeds of s, generated if need be.
func (b *bench) seedFolder(s subject) (string, error) {
	if s.builds != nil {
		return s.seeds, nil
	}
	if s.upstream != nil {
		return b.samples(s)
	}
	dir := filepath.Join(b.work, "seeds", s.seed)
	return dir, once(dir, func(partial string) error {
		if err := os.Mkdir(partial, 0o755); err != nil {
			return err
		}
		file := filepath.Join(partial, "seed")
		switch s.seed {
		case "object":
			if err := b.need("gcc"); err != nil {
				return err
			}
			cmd := command(b.ctx, partial, nil, "gcc", "-c", "-x", "c", "-", "-o", file)
			cmd.Stdin = strings.NewReader("int x = 1;\nint f(void) { return x; }\n")
			return execute(cmd)
		case "png":
			return writePNG(file, 0)
		case "pngs":
			return writeManyPNGs(partial)
		case "many":
			return writeManySeeds(partial)
		case "bare-symbol":
			return os.WriteFile(file, []byte("_Z1fv"), 0o644)
		}
		return os.WriteFile(file, []byte("_Z1fv\n"), 0o644)
	})
}

// samples returns the seeds of an upstream program: those of its bugs, less the slow ones.
func (b *bench) samples(s subject) (string, error) {
	dir := filepath.Join(b.work, "seeds", s.name)
	return dir, once(dir, func(partial string) error {
		program, err := b.program(s, judgedVariant)
		if err != nil {
			return err
		}
		source, err := b.source(s.upstream.from)
		if err != nil {
			return err
		}
		scratch, err := os.MkdirTemp(b.work, "scratch")
		if err != nil {
			return err
		}
		defer func() { _ = os.RemoveAll(scratch) }()
		p := provenBug{bug: bug{target: *s.upstream, args: strings.Join(s.args, " ")}, upstream: program}
		if err := b.shell(source, `mkdir "$OUT"; `+p.from.samples, "OUT="+partial); err != nil {
			return err
		}
		j := p.judge(scratch).upstream
		j.timeout = 250 * time.Millisecond // a seed near the peers' time-out of a second can keep them from starting
		return siftSeeds(b.ctx, j, partial)
	})
}

// writeManyPNGs writes small images that all differ, as those of a corpus that was never pruned do.
func writeManyPNGs(dir string) error {
	for n := range manySeeds {
		if err := writePNG(filepath.Join(dir, strconv.Itoa(n)), n); err != nil {
			return err
		}
	}
	return nil
}

// writePNG writes the nth 4x4 image, which is encoded as RGB because it is opaque.
func writePNG(path string, n int) error {
	picture := image.NewRGBA(image.Rect(0, 0, 4, 4))
	for i := range 16 {
		picture.Set(i%4, i/4, color.RGBA{R: uint8(16*i + n), G: uint8(255 - 9*i + n>>8), B: uint8(i * i), A: 255})
	}
	var data bytes.Buffer
	if err := png.Encode(&data, picture); err != nil {
		return err
	}
	return os.WriteFile(path, data.Bytes(), 0o644)
}

// subjectFlags declares --subjects and the flags that name a user's own
// program, one per variant. The result gives the chosen subjects.
func (b *bench) subjectFlags(flags *flag.FlagSet, builds map[string]string) func() ([]subject, error) {
	flags.Var(&b.subjects, "subjects", "only these `names`: "+strings.Join(mainSubjects, ", "))
	seeds := flags.String("seeds", "", "the seed `folder` of your own program")
	paths := map[string]*string{"fgo": flags.String("fgo", "", "your own `program`, built with fgo-cc; its arguments follow --")}
	for name, help := range builds {
		paths[name] = flags.String(name, "", help)
	}
	return func() (chosen []subject, err error) {
		own := subject{args: b.args, seeds: *seeds, builds: map[string]string{}}
		for name, path := range paths {
			if *path == "" {
				continue
			}
			if !exists(*path) {
				return nil, fmt.Errorf("--%s: %s does not exist", name, *path)
			}
			if own.builds[name], err = filepath.Abs(*path); err != nil {
				return nil, err
			}
		}
		if len(own.builds) == 0 && *seeds == "" {
			names, err := b.subjects.choose("subject", mainSubjects, mainSubjects)
			for _, name := range names {
				chosen = append(chosen, subjects[name])
			}
			return chosen, err
		}
		if own.builds["fgo"] == "" || *seeds == "" || len(b.subjects) > 0 {
			return nil, errors.New("your own program needs --fgo PROGRAM and --seeds FOLDER, and no --subjects")
		}
		err = absolute(&own.seeds)
		// The sum keeps apart the results of one program under other arguments or seeds.
		sum := sha256.Sum256(fmt.Append(nil, own.builds["fgo"], own.args, own.seeds))
		own.name = fmt.Sprintf("%s-%x", filepath.Base(own.builds["fgo"]), sum[:3])
		return []subject{own}, err
	}
}
