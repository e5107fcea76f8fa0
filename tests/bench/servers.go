package main

import (
	"bytes"
	"context"
	"errors"
	"flag"
	"fmt"
	"io"
	"net"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"fgo/rt"
)

// A server is an unmodified program that fgo fuzzes with --socket.
type server struct {
	target
	network string // tcp or udp
	args    string
	setup   string // a script that writes its files into the current folder, given $PORT
	seed    string
	goals   []serverGoal
}

type serverGoal struct{ line, needs string }

// serversPart measures each server's speed undirected, and the time to each of its goals.
func serversPart(b *bench, flags *flag.FlagSet) func() error {
	var known, lines []string
	var only list
	for _, s := range allServers {
		known = append(known, s.name)
		for _, goal := range s.goals {
			lines = append(lines, goal.line)
		}
	}
	flags.Var(&b.subjects, "subjects", "only these `names`: "+strings.Join(known, ", "))
	flags.Var(&only, "target", "only these `goals`, as file:line")
	return func() error {
		wanted, err := only.choose("target", lines, lines)
		if err != nil {
			return err
		}
		names, err := b.subjects.choose("subject", known, known)
		if err != nil {
			return err
		}
		chosen := slices.DeleteFunc(slices.Clone(allServers), func(s server) bool { return !slices.Contains(names, s.name) })
		var trials []trial
		for n := 1; n <= b.trials; n++ {
			for _, s := range chosen {
				for _, goal := range append([]serverGoal{{}}, s.goals...) {
					k := b.serverKey(s, goal, n)
					if !b.due(k) || goal.line != "" && !slices.Contains(wanted, goal.line) {
						continue
					}
					fuzzed, j, err := b.buildServer(s)
					if err != nil {
						return err
					}
					trials = append(trials, trial{k, func(ctx context.Context, dir string) (record, error) { return b.fuzzServer(ctx, dir, s, fuzzed, j, k) }})
				}
			}
		}
		if err := b.runTrials(trials, b.cores, 1); err != nil {
			return err
		}
		return b.reportServers(chosen)
	}
}

func (b *bench) serverKey(s server, goal serverGoal, trial int) key {
	const longest = 20 // seconds of an undirected trial
	k := b.key(s.name, "fgo", trial)
	if k.Target = goal.line; goal.line == "" {
		k.Arm, k.Seconds = "undirected", min(b.seconds, longest)
	}
	return k
}

func (b *bench) buildServer(s server) (fuzzed string, j judge, err error) {
	if fuzzed, err = b.upstream(s.target, "fgo"); err != nil {
		return "", j, err
	}
	covered, err := b.upstream(s.target, "coverage")
	if err != nil {
		return "", j, err
	}
	j, err = b.newJudge(subject{args: strings.Fields(s.args), builds: map[string]string{"coverage": covered}}, false)
	j.timeout = time.Minute
	return fuzzed, j, err
}

// fuzzServer holds the server's port meanwhile, so one that really bound it would not start.
func (b *bench) fuzzServer(ctx context.Context, dir string, s server, program string, j judge, k key) (record, error) {
	address, release, err := holdPort()
	if err != nil {
		return record{}, err
	}
	defer release()
	_, port, _ := net.SplitHostPort(address)
	seed := input{path: filepath.Join(dir, "seed")}
	if err := errors.Join(b.shell(dir, s.setup, "PORT="+port), os.WriteFile(seed.path, []byte(s.seed), 0o644)); err != nil {
		return record{}, err
	}
	args := []string{b.tool("fgo"), "fuzz", "--socket", "--port", s.network, "-i", seed.path, "-o", "out", "-V", strconv.Itoa(k.Seconds), "-s", strconv.Itoa(k.Trial)}
	if k.Target != "" {
		args = append(args, "--target", k.Target, "--until", "reached")
	}
	o, err := campaign{args: slices.Concat(args, []string{"--", program}, j.args), seconds: k.Seconds}.run(ctx, dir)
	r := record{Rate: o.rate, Executor: o.Executor, Edges: o.Edges, Time: float64(k.Seconds)}
	if err != nil || len(o.Targets) == 0 || o.Targets[0].ReachedInput == "" {
		return r, err
	}
	release()
	j.scratch, j.client = dir, func(ctx context.Context, input []byte) error { return send(ctx, s.network, address, input) }
	claim := input{filepath.Join(o.folder, o.Targets[0].ReachedInput), o.Targets[0].Reached + o.startup}
	times, err := j.first(ctx, []input{seed, claim}, []string{k.Target})
	switch at, ok := times[k.Target]; {
	case err != nil:
	case !ok:
		note("the judge does not confirm %s for %s", claim.path, k.Target)
		r.Unconfirmed = true
		r.Folder, err = filepath.Rel(b.work, o.folder)
	case at == 0:
		err = fmt.Errorf("the seed itself reaches %s; choose a deeper goal", k.Target)
	case at <= r.Time:
		r.Found, r.Time = true, at
	}
	return r, err
}

// holdPort binds a free port of loopback for both TCP and UDP. release may be called twice.
func holdPort() (address string, release func(), err error) {
	for range 10 {
		var stream net.Listener
		if stream, err = net.Listen("tcp4", "127.0.0.1:0"); err != nil {
			break
		}
		var datagrams net.PacketConn
		if datagrams, err = net.ListenPacket("udp4", stream.Addr().String()); err == nil {
			return stream.Addr().String(), func() { _, _ = stream.Close(), datagrams.Close() }, nil
		}
		_ = stream.Close()
	}
	return "", nil, err
}

// send gives a real server an input's messages, once it accepts connections. Both subjects listen on TCP.
func send(ctx context.Context, network, address string, input []byte) error {
	const pause = 20 * time.Millisecond
	client, err := net.Dial("tcp4", address)
	for ; err != nil && ctx.Err() == nil; client, err = net.Dial("tcp4", address) {
		time.Sleep(pause)
	}
	if err == nil && network == "udp" {
		_ = client.Close()
		client, err = net.Dial("udp4", address)
	}
	if err != nil {
		return err
	}
	go func() { _, _ = io.Copy(io.Discard, client) }()
	for _, message := range messagesOf(input, network == "tcp") {
		_, _ = client.Write(message) // the server may have hung up
		time.Sleep(pause)
	}
	err = client.Close()
	time.Sleep(10 * pause)
	return err
}

// messagesOf follows docs/socket.md, and shares no code with what it judges.
func messagesOf(input []byte, stream bool) [][]byte {
	head := []byte(rt.MessageHead)
	first, _, _ := bytes.Cut(input, []byte("\n"))
	if stream && !bytes.Contains(input, head) && !bytes.ContainsFunc(first, func(c rune) bool { return c > '~' || c < ' ' && c != '\t' && c != '\r' }) {
		return slices.Collect(bytes.Lines(input))
	}
	return bytes.Split(bytes.TrimPrefix(input, head), head)
}

func (b *bench) reportServers(servers []server) error {
	speeds := table{{"server", "over", "executor", "runs/s (range)", "edges"}}
	times := table{{"goal", "needs", "trials", "median, s (range)", "time-outs", "of those unconfirmed"}}
	for _, s := range servers {
		if records := b.recorded(b.serverKey(s, serverGoal{}, 0)); len(records) > 0 {
			speeds.add(s.name, s.network, records[0].Executor, spread(column(records, rateOf), 0), spread(column(records, edgesOf), 0))
		}
		for _, goal := range s.goals {
			if records := b.recorded(b.serverKey(s, goal, 0)); len(records) > 0 {
				times.add(append([]string{s.name + " " + goal.line, goal.needs}, timeCells(records)...)...)
			}
		}
	}
	return errors.Join(b.print("Servers under --socket, undirected", speeds),
		b.print(fmt.Sprintf("Time until reached, from one request (a time-out counts as %d s)", b.seconds), times))
}
