package confine

import (
	"strings"
	"testing"

	"golang.org/x/sys/unix"
)

func TestAKernelThatCannotConfineIsNamed(t *testing.T) {
	for _, c := range []struct {
		abi   int
		errno unix.Errno
		want  string
	}{{-1, unix.ENOSYS, "has no Landlock"}, {-1, unix.EOPNOTSUPP, "switched off"}, {2, 0, "Linux 6.2"}} {
		if err := judge(c.abi, c.errno); err == nil || !strings.Contains(err.Error(), c.want) {
			t.Errorf("ABI %d, %v: %v", c.abi, c.errno, err)
		}
	}
	if err := judge(3, 0); err != nil || !strings.Contains(leftOpen(3), "signals") || leftOpen(9) != "" {
		t.Errorf("%v; ABI 3 leaves %q open, and 9 %q", err, leftOpen(3), leftOpen(9))
	}
}
