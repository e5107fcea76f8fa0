//go:build slow

package slow

import (
	"strings"
	"testing"
)

// TestCIOverLZ4 gates three changes with lz4's own ten harnesses and its own OSS-Fuzz script.
func TestCIOverLZ4(t *testing.T) {
	b := newTree(t, clangs[0])
	b.env = append(b.env, "CFLAGS=-O1 -fsanitize=address", "CXXFLAGS=-O1 -fsanitize=address", "LIB_FUZZING_ENGINE=-fsanitize=fuzzer")
	b.run(fetchSource("lz4") + `; mv lz4-*/ lz4; cd lz4; git init -q; git add -A`)
	// The makefile of the harnesses does not know that the library has sources.
	const build = `cd lz4; rm -f lib/liblz4.a; mkdir ../$name; OUT=$PWD/../$name bash -eu ossfuzz/ossfuzz.sh >../$name.log 2>&1 || { cat ../$name.log; false; }; `
	t.Log(b.run(`name=old; ` + build + `fgo ci --corpus ../corpus -s 1 -j 1 -E 10000 -o ../nightly ../old 2>/dev/null
		test "$(find ../corpus -type f -printf '%h\n' | sort -u | wc -l)" = 10`))

	for _, c := range []struct {
		name, edit string
		want       []string
	}{
		{"harmless", `s/dctx->tmpInTarget = frameHeaderSize;/dctx->tmpInTarget = MIN(frameHeaderSize, maxFHSize);/`,
			[]string{"status 0\n", "## fgo: passed\n", "Ran 1 of 1 goal", "  compress_fuzzer: dropped", "  decompress_frame_fuzzer: passed"}},
		// The other harnesses decode only frames that they have made, and none that is skippable.
		// This one keeps the input's last 8 bytes for itself, so only a read past those overflows.
		{"planted", `s/dctx->frameInfo.frameType = LZ4F_skippableFrame;/& if (srcPtr[4] == 0x5a) dctx->tmpInSize = srcPtr[srcSize + 8];/`,
			[]string{"status 3\n", "## fgo: failed\n", "**heap-buffer-overflow** at `lz4frame.c:", "  decompress_frame_fuzzer: failed"}},
		{"far", `s/unsigned LZ4F_getVersion(void) { return LZ4F_VERSION/& + 1/`,
			[]string{"status 0\n", "## fgo: passed, but untested\n", "Fuzzed 0 of 10", "no harness can reach**\n- `lib/lz4frame.c:"}},
	} {
		t.Run(c.name, func(t *testing.T) {
			output := tree{t, b.dir, b.env}.run(`name=` + c.name + `; git -C lz4 checkout -q lib/lz4frame.c; sed -i '` + c.edit + `' lz4/lib/lz4frame.c; ` + build +
				`status=0; git diff lib | fgo ci --targets - --baseline ../old --corpus ../corpus -s 1 -j 1 -E 60000 -o ../out-$name ../$name 2>/dev/null || status=$?
				echo status $status; cat ../out-$name/comment.md`)
			t.Log(output)
			for _, want := range c.want {
				if !strings.Contains(output, want) {
					t.Errorf("%q is missing", want)
				}
			}
		})
	}
}
