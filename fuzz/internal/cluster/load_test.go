package cluster

import (
	"bufio"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"fgo/fuzz/internal/status"
)

// serverVariable makes the test binary a server with its store in that folder,
// so that its load can be told from that of the nodes.
const serverVariable = "FGO_TEST_SERVER"

// serveUntilEOF prints the URL, then its processor time for each line that it reads.
func serveUntilEOF(dir string) error {
	s, err := StartServer(ServerOptions{Listen: "127.0.0.1:0", Dir: dir})
	if err != nil {
		return err
	}
	fmt.Println(s.URL())
	for lines := bufio.NewScanner(os.Stdin); lines.Scan(); {
		var usage syscall.Rusage
		if err := syscall.Getrusage(syscall.RUSAGE_SELF, &usage); err != nil {
			return err
		}
		fmt.Println(usage.Utime.Nano()+usage.Stime.Nano(), usage.Maxrss)
	}
	return s.Close()
}

// BenchmarkHundredNodes reports what fgo serve spends on 100 nodes that each
// update their status every second. In one operation each of them finds an
// input of 1 KiB and the 99 others receive it.
func BenchmarkHundredNodes(b *testing.B) {
	const fleet, size, idleTime = 100, 1 << 10, 10 * time.Second
	dir := b.TempDir()
	cmd := exec.Command(os.Args[0])
	cmd.Env, cmd.Stderr = append(os.Environ(), serverVariable+"="+dir), os.Stderr
	ask, err := cmd.StdinPipe()
	check(b, err)
	answers, err := cmd.StdoutPipe()
	check(b, err)
	check(b, cmd.Start())
	b.Cleanup(func() {
		check(b, ask.Close())
		check(b, cmd.Wait())
	})
	var url string
	must[int](b)(fmt.Fscanln(answers, &url))
	usage := func() (cpu time.Duration, peakKiB int) {
		must[int](b)(fmt.Fprintln(ask))
		must[int](b)(fmt.Fscanln(answers, &cpu, &peakKiB))
		return cpu, peakKiB
	}

	var nodes []*testNode
	for i := range fleet {
		nodes = append(nodes, join(b, url+"/load", fmt.Sprint("node", i)))
	}
	tick := func() {
		for _, n := range nodes {
			n.PublishStatus(status.Result{State: status.Running})
		}
	}
	for _, n := range nodes {
		n.flush()
	}
	joined, _ := usage()
	for range idleTime / time.Second {
		tick()
		time.Sleep(time.Second)
	}
	idled, _ := usage()

	rounds := 0
	for b.Loop() {
		rounds++
		tick()
		for i, n := range nodes {
			n.PublishInput(fmt.Appendf(noise(0, size-8), "%05d%03d", rounds, i))
		}
		for _, n := range nodes {
			n.await(Input, fleet-1)
			n.received = nil
		}
	}
	worked, peakKiB := usage()
	found := float64(rounds * fleet)
	b.ReportMetric(100*(idled-joined).Seconds()/idleTime.Seconds(), "idle-%core")
	b.ReportMetric((worked-idled).Seconds()*1000/found, "cpu-ms/input")
	b.ReportMetric(float64(peakKiB)/1024, "peak-MiB")
	b.ReportMetric(float64(storedBytes(b, dir))/found, "disk-B/input")
}

func storedBytes(b *testing.B, dir string) (total int64) {
	check(b, filepath.WalkDir(dir, func(path string, e fs.DirEntry, err error) error {
		if err != nil || e.IsDir() || !strings.Contains(path, "/FGO_load/") {
			return err
		}
		total += must[fs.FileInfo](b)(e.Info()).Size()
		return nil
	}))
	return total
}
