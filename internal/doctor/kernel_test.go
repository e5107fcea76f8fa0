package doctor

import (
	"strings"
	"testing"
)

func TestKernelSettings(t *testing.T) {
	for i, c := range []struct {
		got    finding
		want   level
		remedy string
	}{
		{judgeCorePattern("core", 0), passed, ""},
		{judgeCorePattern("|/usr/share/apport/apport %p", 1), passed, ""},
		{judgeCorePattern("|/usr/share/apport/apport %p", 0), warning, "kernel.core_pattern=core"},
		{judgeRandomBits("28", 14), passed, ""},
		{judgeRandomBits("", 14), passed, ""},
		{judgeRandomBits("32", 19), passed, ""},
		{judgeRandomBits("32", 14), warning, "vm.mmap_rnd_bits=28"},
	} {
		if c.got.level != c.want || !strings.Contains(c.got.remedy, c.remedy) {
			t.Errorf("case %d: %+v", i, c.got)
		}
	}
}
