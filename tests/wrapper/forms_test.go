package wrapper

import (
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
)

// A form is a shell script that must behave alike with clang and with the wrapper.
type form struct {
	name, script string
	probed       string // outputs that must be instrumented, between commas
	fails        bool
}

var forms = slices.Concat(queryForms, modeForms, inputForms, sideOutputForms, diagnosticForms, linkForms)

var queryForms = []form{
	{name: "no arguments", script: `$CC`, fails: true},
	{name: "version", script: `$CC --version; $CXX --version; $CC -v; $CC -dumpversion; $CC -dumpmachine`},
	{name: "paths", script: `$CC -print-prog-name=ld; $CC -print-search-dirs; $CC -print-libgcc-file-name; $CC -print-resource-dir`},
	{name: "-V", script: `$CC -V`, fails: true},
	{name: "-qversion", script: `$CC -qversion`, fails: true},
	{name: "linker version", script: `$CC -Wl,--version`},
	{name: "dry run", script: `$CC -### -c util.c 2>&1 | grep -c -e -cc1`},
	{name: "cc1", script: `$CC -cc1 -E util.c`},
	{name: "preprocess", script: `$CC -E util.c; $CC -E -P -C util.c -o x.o; cat x.o; $CC -M util.c; $CC -MM main.c`},
	{name: "macros", script: `$CC -O2 -dM -E util.c | grep -v -e AFL -e FUZZING -e FGO`},
	{name: "syntax only", script: `$CC -fsyntax-only -Wall warn.c`},
	{name: "analyze", script: `$CC --analyze warn.c`},
	{name: "other target without code", script: `$CC -m32 -E util.c; $CC -m32 -c plain.s`},
}

var modeForms = []form{
	{name: "-c", script: `$CC -c util.c; $CC -c main.c -o m.o; $CC -c one.c -oo.o`, probed: "util.o,m.o,o.o"},
	{name: "-S", script: `$CC -S util.c; $CC -c util.s; $CC main.c util.o; ./a.out`, probed: "util.o,a.out"},
	{name: "-emit-llvm", script: `$CC -O1 -c -emit-llvm util.c; $CC -S -emit-llvm main.c; $CC -c util.bc main.ll; $CC util.o main.o; ./a.out`, probed: "util.o,main.o"},
	{name: "several sources", script: `$CC -c main.c util.c; $CC main.c util.o -o p; ./p`, probed: "main.o,util.o,p"},
	{name: "-o with several", script: `$CC -c main.c util.c -o x.o`, fails: true},
	{name: "-o -", script: `$CC -c util.c -o - >x.o; $CC -S util.c -o - | grep -c '^twice:'`, probed: "x.o"},
	{name: "-o /dev/null", script: `$CC -c util.c -o /dev/null; $CC one.c -o /dev/null; test -c /dev/null`},
	{name: "failure to a pipe", script: `mkfifo out; $CC -c bad.c -o out 3<>out || test -p out`},
	{name: "-o in a missing folder", script: `$CC -c util.c -o no/such.o`, fails: true},
	{name: "-v", script: `$CC -v -c util.c 2>&1 | grep -v -e ' -cc1 ' -e in-process; $CC -v util.o main.c 2>&1 | tail -1`, probed: "a.out"},
	{name: "C++", script: `$CXX -O2 throw.cpp; ./a.out`, probed: "a.out"},
	{name: "C driver for C++", script: `$CC throw.cpp -lstdc++; ./a.out`, probed: "a.out"},
	{name: "C++ driver for C", script: `$CXX -c util.c`, probed: "util.o"},
	{name: "levels", script: `$CC -O3 -Oz -march=x86-64-v2 main.c util.c; ./a.out`, probed: "a.out"},
	{name: "lto", script: `$CC -O2 -flto -c util.c; $CC -O2 -flto=thin -c main.c; $CC -flto util.o main.o; ./a.out`, probed: "util.o,main.o,a.out"},
	{name: "sanitizer lists", script: `$CC -fsanitize=address,fuzzer-no-link,undefined -fno-sanitize=shift -c util.c`, probed: "util.o"},
	{name: "sanitizer coverage", script: `$CC -fsanitize-coverage=inline-8bit-counters,pc-table,trace-cmp -c util.c`, probed: "util.o"},
	{name: "precompiled header", script: `$CC -O1 -x c-header util.h; $CC -O1 -include util.h -c main.c; $CC -O1 -include util.h -fsyntax-only main.c`, probed: "main.o"},
	{name: "precompiled header as CMake makes it", script: `$CXX -Xclang -emit-pch -x c++-header -c util.h -o u.pch; $CXX -Xclang -include-pch -Xclang u.pch -c util.cpp`, probed: "util.o"},
	{name: "C++ module", script: `$CXX -std=c++20 --precompile module.cppm -o numbers.pcm; $CXX -std=c++20 -c numbers.pcm; $CXX -std=c++20 -fprebuilt-module-path=. import.cpp numbers.o; ./a.out`, probed: "numbers.o,a.out"},
}

var inputForms = []form{
	{name: "standard input", script: `$CC -xc - -o p <one.c; ./p`, probed: "p"},
	{name: "standard input with a backend error", script: `$CC -xc -c - -o x.o <badasm.c`, fails: true},
	{name: "standard input without a language", script: `$CC -c - <one.c`, fails: true},
	{name: "empty", script: `$CC -x c -c /dev/null; $CC -c empty.c; $CC one.c null.o empty.o`, probed: "a.out"},
	{name: "-x by position", script: `cp util.c u.txt; $CC -x c u.txt -x none macro.S -x c main.c; ./a.out`, probed: "a.out"},
	{name: "extensions", script: `$CC -E util.c -o a.i; $CXX -E util.cpp -o b.ii; cp util.cpp c.C; cp util.cpp d.cxx; $CC -c a.i b.ii c.C d.cxx; rm a.i b.ii`, probed: "a.o,b.o,c.o,d.o"},
	{name: "odd objects", script: `$CC -c util.c -o u.lo; $CC -shared -fPIC x/util.c -o libx.so.2; $CC main.c u.lo ./libx.so.2; ./a.out`, probed: "a.out,libx.so.2"},
	{name: "odd names", script: `$CC -c 'with space.c'; cp util.c $'"$x\\\n.c'; $CC -c ./\"*.c -o '$é.o'; $CC -c util.c -o -E; $CC -c -- util.c || true`, probed: "with space.o,$é.o"},
	{name: "same names", script: `$CC main.c util.c util.cpp x/util.c; ./a.out`, probed: "a.out"},
	{name: "missing input", script: `$CC -c nothing.c util.c`, fails: true},
	{name: "assembly", script: `$CC -c plain.s macro.S util.c -Wa,--noexecstack; $CC one.c macro.S -Xassembler --noexecstack`, probed: "util.o,a.out"},
	{name: "bad assembly", script: `$CC one.c bad.s`, fails: true},
	{name: "system assembler", script: `$CC -no-integrated-as -O1 main.c util.c; ./a.out; $CXX -fno-integrated-as throw.cpp -o t; ./t`, probed: "a.out,t"},
	{name: "system assembler fails", script: `$CC -no-integrated-as one.c bad.s`, fails: true},
	{name: "Intel syntax", script: `$CC -masm=intel main.c util.c; ./a.out; $CC -masm=intel -S util.c; $CC -c util.s; $CC -masm=intel -no-integrated-as main.c util.o -o p; ./p`, probed: "a.out,p"},
	{name: "options that the wrapper also sets", script: `$CC -O2 -mllvm --enable-tail-merge=true -mllvm -simplifycfg-sink-common -c util.c`, probed: "util.o"},
	{name: "values that look like modes", script: `$CC -D A -U B -I -E -L -c -isystem -S -iquote x -idirafter x -include util.h -imacros util.h -Xlinker -E -z now -u puts --param ssp-buffer-size=4 --sysroot / -mllvm -inline-threshold=9 -Xpreprocessor -DC one.c -l m; ./a.out`, probed: "a.out"},
	{name: "values that look like actions", script: `$CC -c util.c -MD -MT -S -MF -emit-obj -I -o; cat ./-emit-obj`, probed: "util.o"},
	{name: "explicit target", script: `$CC -target x86_64-linux-gnu one.c; ./a.out`, probed: "a.out"},
	{name: "configuration file", script: `echo -c >my.cfg; $CC --config ./my.cfg util.c`, probed: "util.o"},
	{name: "missing values", script: `for flag in -o -x -MF -Xclang -include -target; do $CC -c util.c $flag || echo $?; done`},
	{name: "response files", script: `echo '-c "with space.c" @inner' >outer; printf -- "-flto\r\n-o 'a b.o'\r\n" >inner; $CC @outer`, probed: "a b.o"},
	{name: "response file in UTF-16", script: `echo -flto -c util.c | iconv -t UTF-16 >args; $CC @args`, probed: "util.o"},
	{name: "missing response file", script: `$CC @nothing util.c`, fails: true},
	{name: "huge response file", script: `seq -f '-L/no/such/folder/with/a/rather/long/name/%0200g' 9000 >args; $CC -flto one.c @args; ./a.out`, probed: "a.out"},
	{name: "response file for the linker", script: `$CC -c util.c; echo util.o >args; $CC main.c -Wl,@args; ./a.out`, probed: "a.out"},
}

var sideOutputForms = []form{
	{name: "dependencies", script: `$CC -MD -c main.c; mkdir o; $CC -MMD -MP -c util.c -o o/u.o; $CC -MD one.c -o p`, probed: "main.o,o/u.o,p"},
	{name: "named dependencies", script: `$CC -MD -MF a.d -MT t -c main.c; $CC -MD -MFb.d -MQ'$q' -c util.c; $CC -Wp,-MD,c.d -c one.c; $CC -MD -MF - -c util.c`},
	{name: "dependencies by variable", script: `DEPENDENCIES_OUTPUT=e.d $CC -c util.c`},
	{name: "compilation database", script: `$CC -MJ db.json -c util.c; grep -c '"file": "util.c"' db.json`, probed: "util.o"},
	{name: "included headers", script: `$CC -H -c util.c`},
	{name: "debug levels", script: `$CC -g0 -c util.c; $CC -gline-tables-only -c main.c; $CC -g3 -s -ffile-prefix-map=$PWD=/src one.c`, probed: "util.o,main.o,a.out"},
	{name: "split DWARF", script: `mkdir o; $CC -gsplit-dwarf -g -c util.c -o o/u.o; strings o/u.o | grep 'dwo$'; $CC -g -gsplit-dwarf main.c o/u.o; $CC -gsplit-dwarf -g0 -c one.c`, probed: "o/u.o,a.out"},
	{name: "-save-temps", script: `$CC -O1 -save-temps main.c util.c; ./a.out`, probed: "util.o,a.out"},
	{name: "reports", script: `$CC -O1 -fstack-usage -fsave-optimization-record --serialize-diagnostics w.dia -c warn.c`, probed: "warn.o"},
	{name: "time trace", script: `$CC -ftime-trace -c util.c 2>/dev/null`, probed: "util.o"},
	{name: "gcov", script: `$CC --coverage -c util.c; $CC -fprofile-arcs main.c util.o; ./a.out`, probed: "a.out"},
	{name: "source-based coverage", script: `$CC -fprofile-instr-generate -fcoverage-mapping one.c; ./a.out`, probed: "a.out"},
}

var diagnosticForms = []form{
	{name: "warnings", script: `$CC -Wall -c warn.c; $CC -w -c warn.c; $CC -W -c warn.c`, probed: "warn.o"},
	{name: "-Werror", script: `$CC -Wall -Werror -c warn.c`, fails: true},
	{name: "no new warnings", script: `$CC -Weverything -Werror -pedantic-errors -std=c89 -c util.c; $CC -Werror -c plain.s; $CC -Werror main.c util.o; $CC -Werror -shared plain.o`},
	{name: "unknown warning", script: `$CC -Wno-such-warning -c util.c; $CC -Wsuch-warning -Werror=unknown-warning-option -c util.c`, fails: true},
	{name: "unused argument", script: `$CC -c util.c -lm; $CC -Werror=unused-command-line-argument -c one.c -lm`, fails: true},
	{name: "unknown argument", script: `$CC -c util.c --no-such-flag`, fails: true},
	{name: "colours", script: `$CC -fcolor-diagnostics -c warn.c -lm; $CC -fcolor-diagnostics -c util.c -fno-such-flag`, fails: true},
	{name: "stale output goes", script: `touch bad.o; $CC -MD -c bad.c`, fails: true},
	{name: "other sources go on", script: `$CC -c bad.c util.c`, fails: true, probed: "util.o"},
	{name: "no link after an error", script: `$CC bad.c warn.c one.c`, fails: true},
	{name: "inline assembly error", script: `$CC -c badasm.c`, fails: true},
	{name: "inline assembly warning", script: `$CC -Wall -MD -c warnasm.c`, probed: "warnasm.o"},
	{name: "forbidden call", script: `$CC -c forbidden.c`, fails: true},
	{name: "frame size", script: `$CC -Werror -Wframe-larger-than=100 -c frame.c`, fails: true},
	{name: "undefined symbol", script: `touch a.out; $CC undefined.c 2>&1 | grep -o -e 'undefined reference.*' -e '^clang.*'`, fails: true},
}

var linkForms = []form{
	{name: "shared", script: `$CC -shared -fPIC util.c -o a.so; $CC --shared -fPIC util.c -o b.so; $CC main.c ./a.so; ./a.out`, probed: "a.so,b.so,a.out"},
	{name: "no undefined", script: `$CC -fPIC -c util.c; for flags in -Wl,-z,defs '-z defs' '-Wl,-z -Wl,defs' -Wl,--no-undefined -Wl,-no-undefined '-Xlinker --no-undefined'; do $CC -shared util.o $flags -o a.so; done`, probed: "a.so"},
	{name: "no undefined still fails", script: `$CC -shared -fPIC -z defs undefined.c 2>/dev/null`, fails: true},
	{name: "hidden", script: `$CC -shared -fPIC util.c -Wl,--version-script=hide.map,--gc-sections -o a.so; $CC -shared -fPIC -fvisibility=hidden util.c -o b.so; nm -Dj --defined-only a.so b.so`, probed: "a.so"},
	{name: "static", script: `$CC -static main.c util.c -o s; ./s; $CC -static-pie one.c -o sp; ./sp`, probed: "s,sp"},
	{name: "position", script: `$CC -fPIE -pie one.c -o p; ./p; $CC -fno-pie -no-pie one.c -o n; ./n`, probed: "p,n"},
	{name: "partial", script: `$CC -c main.c util.c; $CC -r main.o util.o -o r.o; for flag in -Wl,-r -Wl,-i; do $CC -nostdlib -no-pie $flag r.o -o w.o; $CC w.o; ./a.out; done`, probed: "r.o,w.o,a.out"},
	{name: "freestanding", script: `$CC -nostdlib -static start.c; ./a.out || echo $?`},
	{name: "own libraries", script: `$CC -c util.c; $CC -nodefaultlibs main.c -lc util.o; ./a.out`, probed: "a.out"},
	{name: "as libtool links C++", script: `$CXX -fPIC -shared -nostdlib $($CC -print-file-name=crti.o) $($CC -print-file-name=crtbeginS.o) util.cpp -lstdc++ -lm -lc -lgcc_s $($CC -print-file-name=crtendS.o) $($CC -print-file-name=crtn.o) -z defs -o a.so`, probed: "a.so"},
	{name: "linkers", script: `$CC -c main.c util.c; for flag in -fuse-ld=bfd -fuse-ld=gold -fuse-ld=lld --ld-path=$(command -v ld.lld); do $CC $flag -Wl,--gc-sections main.o util.o; ./a.out; done`, probed: "a.out"},
	{name: "archives", script: `$CC -c main.c util.c; ar rc m.a main.o; ar rcT u.a util.o; $CC -Wl,--start-group u.a m.a -Wl,--end-group; ./a.out; $CC -Wl,--whole-archive u.a m.a -Wl,--no-whole-archive; ./a.out`, probed: "a.out"},
	{name: "large code model", script: `$CC -mcmodel=large -fno-plt -ffunction-sections main.c util.c; ./a.out`, probed: "a.out"},
}

func TestFormsBehaveAsWithClang(t *testing.T) {
	t.Parallel()
	for _, clang := range []string{oldestClang, newestClang} {
		for _, form := range forms {
			t.Run(clang+"/"+form.name, func(t *testing.T) {
				t.Parallel()
				form.check(t, clang)
			})
		}
	}
}

func (f form) check(t *testing.T, clang string) {
	plain, wrapped := newPlainWorkspace(t, "forms", clang), newWorkspace(t, "forms", clang)
	want, got := plain.observe(f.script), wrapped.observe(f.script)
	if (want.status != 0) != f.fails {
		t.Fatalf("the form is wrong: with clang, %s gives %+v", f.script, want)
	}
	if got != want {
		t.Fatalf("%s\nwrapper: %+v\nclang:   %+v", f.script, got, want)
	}
	names := files(t, plain.dir)
	if got := files(t, wrapped.dir); !slices.Equal(got, names) {
		t.Fatalf("%s\nwrapper leaves %q\nclang leaves   %q", f.script, got, names)
	}
	for _, name := range names {
		if filepath.Ext(name) == ".d" && wrapped.read(name) != plain.read(name) {
			t.Errorf("%s is %q, want %q", name, wrapped.read(name), plain.read(name))
		}
	}
	if left := files(t, wrapped.tmp); len(left) > 0 {
		t.Errorf("temporary files are left: %q", left)
	}
	for name := range strings.FieldsFuncSeq(f.probed, func(r rune) bool { return r == ',' }) {
		wrapped.requireProbes(name)
	}
}

var temporaryName = regexp.MustCompile(`TMP/(fgo-cc-\d+/)?(\w+)-[0-9a-f]{6}`)

// observe runs a script and hides what differs between any two runs.
func (w *workspace) observe(script string) outcome {
	result := w.try(script)
	for _, text := range []*string{&result.stdout, &result.stderr} {
		*text = strings.NewReplacer(w.dir, "DIR", w.tmp, "TMP").Replace(*text)
		*text = temporaryName.ReplaceAllString(*text, "TMP/$2")
	}
	return result
}
