package cluster_test

import (
	"bufio"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/tarai/tarai/cluster"
	"github.com/tarai/tarai/pool"
)

// A process is a child process that a test has started.
type process struct {
	cmd   *exec.Cmd
	lines *bufio.Scanner
}

func (p *process) line() string {
	p.lines.Scan()
	return p.lines.Text()
}

func (p *process) kill() {
	_ = p.cmd.Process.Kill() // it may have ended
	_ = p.cmd.Wait()
}

// A processRun starts servers, workers and submitters on loopback, each in its own process.
type processRun struct {
	t                 testing.TB
	dir               string
	addresses, routes []string
	servers           []*process
}

func newProcessRun(t testing.TB, servers int) *processRun {
	r := &processRun{t: t, dir: t.TempDir(), servers: make([]*process, servers)}
	free := cluster.FreeAddresses(t, 2*servers)
	r.addresses, r.routes = free[:servers], free[servers:]
	for i := range servers {
		r.serve(i)
	}
	return r
}

func (r *processRun) spawn(role, address string, args ...string) *process {
	cmd := exec.Command(os.Args[0], append([]string{r.dir, address}, args...)...)
	cmd.Env, cmd.Stderr = append(os.Environ(), roleVariable+"="+role), os.Stderr
	_, err := cmd.StdinPipe()
	require.NoError(r.t, err)
	out, err := cmd.StdoutPipe()
	require.NoError(r.t, err)
	require.NoError(r.t, cmd.Start())
	p := &process{cmd, bufio.NewScanner(out)}
	r.t.Cleanup(p.kill)
	return p
}

func (r *processRun) serve(i int) {
	args := []string{strconv.Itoa(i)}
	if len(r.servers) > 1 {
		args = append(append(args, r.routes[i]), r.routes...)
	}
	r.servers[i] = r.spawn("server", r.addresses[i], args...)
	require.Equal(r.t, "serving", r.servers[i].line())
}

func (r *processRun) url() string { return "nats://" + strings.Join(r.addresses, ",nats://") }

func (r *processRun) worker(workers int) *process { return r.workerAt(r.url(), workers) }

func (r *processRun) workerAt(url string, workers int) *process {
	p := r.spawn("worker", url, strconv.Itoa(workers))
	require.Equal(r.t, "connected", p.line())
	return p
}

// submitter returns a pool in this process that does no work.
func (r *processRun) submitter() *pool.Pool[string] {
	c, err := cluster.Connect(r.t.Context(), r.url(), cluster.TokenFile(filepath.Join(r.dir, "credential")))
	require.NoError(r.t, err)
	r.t.Cleanup(func() { _ = c.Close() })
	p, err := workloadPool(c, r.dir, 0)
	require.NoError(r.t, err)
	return p
}

// ran returns how often each unit has run.
func (r *processRun) ran() map[int]int {
	text, _ := os.ReadFile(filepath.Join(r.dir, "ran")) // there is none at first
	counts := map[int]int{}
	for word := range strings.FieldsSeq(string(text)) {
		n, _ := strconv.Atoi(word)
		counts[n]++
	}
	return counts
}

// doubled returns the spans that have run with more than one timestamp, and so were put by more than one attempt.
func (r *processRun) doubled() (numbers []string) {
	text, err := os.ReadFile(filepath.Join(r.dir, "timestamps"))
	require.NoError(r.t, err)
	timestamps := map[string]string{}
	for line := range strings.Lines(string(text)) {
		number, timestamp, _ := strings.Cut(line, " ")
		if first, ran := timestamps[number]; ran && first != timestamp {
			numbers = append(numbers, number)
		}
		timestamps[number] = timestamp
	}
	return numbers
}

func (r *processRun) awaitRan(units int) {
	require.Eventually(r.t, func() bool { return len(r.ran()) >= units }, testTimeout, 40*time.Millisecond, "stalled before %d units", units)
}
