package screen

import (
	"bufio"
	"fmt"
	"io"
	"os"
	"regexp"
	"strings"
	"testing"

	"golang.org/x/sys/unix"

	"fgo/fuzz/internal/status/statustest"
)

var (
	ownStyles = regexp.MustCompile(`\x1b\[[0-9;]*m`)
	// drawing matches what leaves no trace: moving, erasing, inserting, styling,
	// and hiding the cursor for the length of one write.
	drawing = regexp.MustCompile(`\x1b\[[0-9;]*[A-Mbd@PXm]|\x1bM|\x1b\[\?25[lh]|\x1b\[\?7[lh]`)
)

func openTerminal(t *testing.T) (master, terminal *os.File) {
	master, err := os.OpenFile("/dev/ptmx", os.O_RDWR|unix.O_NOCTTY, 0)
	must(t, err)
	t.Cleanup(func() { _ = master.Close() })
	must(t, unix.IoctlSetPointerInt(int(master.Fd()), unix.TIOCSPTLCK, 0))
	n, err := unix.IoctlGetInt(int(master.Fd()), unix.TIOCGPTN)
	must(t, err)
	terminal, err = os.OpenFile(fmt.Sprintf("/dev/pts/%d", n), os.O_RDWR|unix.O_NOCTTY, 0)
	must(t, err)
	must(t, unix.IoctlSetWinsize(int(terminal.Fd()), unix.TIOCSWINSZ, &unix.Winsize{Row: 30, Col: 100}))
	return master, terminal
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func TestLiveScreenChangesNoMode(t *testing.T) {
	master, terminal := openTerminal(t)
	before, err := unix.IoctlGetTermios(int(terminal.Fd()), unix.TCGETS)
	must(t, err)
	screen := openLive(terminal, []string{"TERM=xterm-256color"}, func() bool { return true })
	screen.Update(statustest.Result(""))

	var seen strings.Builder
	reader := bufio.NewReader(master)
	for !strings.Contains(seen.String(), "runs/s") {
		line, err := reader.ReadString('\n')
		must(t, err)
		seen.WriteString(line)
	}
	during, err := unix.IoctlGetTermios(int(terminal.Fd()), unix.TCGETS)
	must(t, err)
	if *during != *before {
		t.Errorf("the terminal's mode changed from %+v to %+v", before, during)
	}
	go func() {
		screen.Event("last words")
		screen.Close()
		screen.Close()
		screen.Event("after the end")
		_ = terminal.Close()
	}()
	_, _ = io.Copy(&seen, reader) // ends with EIO when the terminal closes

	out := seen.String()
	for _, want := range []string{"fuzzing prog", "not reached", "last words", "after the end"} {
		if !strings.Contains(out, want) {
			t.Errorf("the terminal never showed %q: %q", want, out)
		}
	}
	if rest := drawing.ReplaceAllString(out, ""); strings.Contains(rest, "\x1b") {
		t.Errorf("a sequence may outlast the process: %q", rest)
	}
	if strings.LastIndex(out, "\x1b[?25l") > strings.LastIndex(out, "\x1b[?25h") {
		t.Error("the cursor stays hidden")
	}
}

func TestBackgroundJobDrawsNoFrame(t *testing.T) {
	master, terminal := openTerminal(t)
	go func() {
		screen := openLive(terminal, []string{"TERM=xterm-256color"}, func() bool { return false })
		screen.Update(statustest.Result(""))
		screen.Close()
		_ = terminal.Close()
	}()
	out, _ := io.ReadAll(master) // ends with EIO when the terminal closes
	if !strings.Contains(string(out), "bug: SEGV") || strings.Contains(string(out), "runs/s") {
		t.Errorf("want the findings and no frame, got %q", out)
	}
}

func TestOnlyOurOwnTerminalGetsTheLiveScreen(t *testing.T) {
	t.Setenv("TERM", "xterm")
	_, foreign := openTerminal(t)
	file, err := os.Create(t.TempDir() + "/log")
	must(t, err)
	for _, out := range []*os.File{foreign, file} {
		if _, ok := Open(out).(*plain); !ok {
			t.Errorf("%s got the live screen", out.Name())
		}
		must(t, out.Close())
	}
}
