package cluster_test

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/tarai/tarai/cluster"
	"github.com/tarai/tarai/future"
	"github.com/tarai/tarai/pool"
)

// The test binary is also the server, worker and submitter of the tests that kill those.
const roleVariable = "TARAI_TEST_ROLE"

func TestMain(m *testing.M) {
	role := os.Getenv(roleVariable)
	if role == "" {
		os.Exit(m.Run())
	}
	go func() { // so that it does not outlive the test
		_, _ = io.Copy(io.Discard, os.Stdin)
		os.Exit(1)
	}()
	if err := play(role, os.Args[1], os.Args[2], os.Args[3:]); err != nil {
		fmt.Println("error:", err)
		os.Exit(1)
	}
}

func play(role, dir, address string, args []string) error {
	ctx, credential := context.Background(), filepath.Join(dir, "credential")
	if role == "server" {
		config := cluster.ServerConfig{Listen: address, Dir: filepath.Join(dir, "server"+args[0]), CredentialFile: credential}
		if len(args) > 1 {
			config.Name, config.Route, config.Peers = "server"+args[0], args[1], args[2:]
		}
		if _, err := cluster.Serve(ctx, config); err != nil {
			return err
		}
		fmt.Println("serving")
		select {}
	}
	c, err := cluster.Connect(ctx, address, cluster.TokenFile(credential))
	if err != nil {
		return err
	}
	seats, _ := strconv.Atoi(args[0])
	p, err := trialPool(c, dir, seats)
	if err != nil {
		return err
	}
	if role == "worker" {
		fmt.Println("connected")
		return p.Work(ctx)
	}
	units, _ := strconv.Atoi(args[1])
	if units < 0 {
		_, err = p.Run(ctx, func(ctx context.Context) error { return askToStop(ctx, -units) })
		return err
	}
	var sum int
	outcome, err := p.Run(ctx, func(ctx context.Context) (err error) {
		if sum, err = sowTrial(ctx, units); err == nil && slices.Contains(args, "until killed") {
			<-ctx.Done()
		}
		return err
	})
	fmt.Println(outcome.End, outcome.Stats.Done, sum)
	return err
}

// A span is the units from Lo up to Hi: itself, and those that it makes.
type span struct {
	Lo, Hi int
	Made   time.Time // differs each time that its parent is tried
}

var (
	spread  = pool.NewKind[span]("spread")
	tree    = pool.NewKind[span]("tree")
	total   = pool.NewQuery[span, int]("total")
	poison  = pool.NewKind[int]("poison")
	stopper = pool.NewQuery[int, int]("stopper")
	litter  = pool.NewKind[int]("litter")
	burn    = pool.NewKind[int]("burn")
)

// fanOut is enough for some children to share a parcel.
const fanOut = 20

// parts divides the units that s makes into at most n spans. They come in another order each time.
func (s span) parts(n int) map[span]bool {
	parts := map[span]bool{}
	size := (s.Hi - s.Lo - 1 + n - 1) / n
	for lo := s.Lo + 1; lo < s.Hi; lo += size {
		parts[span{Lo: lo, Hi: min(lo+size, s.Hi)}] = true
	}
	return parts
}

func growTree(ctx context.Context, s span) (err error) {
	for half := range s.parts(2) {
		err = errors.Join(err, tree.Put(ctx, half, 0))
	}
	return err
}

// sowTrial makes the given number of units. A fifth are asked for, and it returns the sum of their numbers.
func sowTrial(ctx context.Context, units int) (int, error) {
	if err := spread.Put(ctx, span{Lo: units / 5, Hi: units}, 0); err != nil {
		return 0, err
	}
	return total.Ask(ctx, span{Hi: units / 5}, 0).Read(ctx)
}

func askToStop(ctx context.Context, n int) error {
	answer := stopper.Ask(ctx, n, 0)
	fmt.Println("asked")
	_, err := answer.Read(ctx)
	return err
}

// trialPool has each unit note its number in the file "ran", and each span its number and time in "stamps".
func trialPool(c *cluster.Cluster, dir string, seats int) (*pool.Pool[string], error) {
	ran, err := os.OpenFile(filepath.Join(dir, "ran"), os.O_CREATE|os.O_APPEND|os.O_WRONLY, 0o600)
	stamps, errStamps := os.OpenFile(filepath.Join(dir, "stamps"), os.O_CREATE|os.O_APPEND|os.O_WRONLY, 0o600)
	note := func(n int) error {
		time.Sleep(5 * time.Millisecond)
		_, err := fmt.Fprintln(ran, n)
		return err
	}
	opts := []cluster.RunOption{cluster.Lease(shortLease)}
	if seats == 0 {
		opts, seats = append(opts, cluster.SubmitOnly()), 1
	}
	p := pool.New[string](pool.Workers(seats), c.Pool("trial", opts...))
	pool.Handle(p, spread, func(ctx context.Context, s span) error {
		_, err := fmt.Fprintln(stamps, s.Lo, s.Made.UnixNano())
		for part := range s.parts(fanOut) {
			part.Made = time.Now()
			err = errors.Join(err, spread.Put(ctx, part, 0))
			time.Sleep(time.Millisecond) // so that kills and stalls come between the puts
		}
		return errors.Join(err, note(s.Lo))
	})
	pool.Answer(p, total, func(ctx context.Context, s span) (int, error) {
		var parts []*future.Future[int]
		for half := range s.parts(2) {
			parts = append(parts, total.Ask(ctx, half, 0))
		}
		sum, err := s.Lo, note(s.Lo)
		for _, part := range parts {
			n, failed := part.Read(ctx)
			sum, err = sum+n, errors.Join(err, failed)
		}
		return sum, err
	})
	pool.Handle(p, tree, growTree)
	pool.Handle(p, poison, func(_ context.Context, n int) error {
		err := note(n)
		if n < 0 {
			os.Exit(3)
		}
		time.Sleep(time.Duration(n) * time.Millisecond)
		return err
	})
	pool.Answer(p, stopper, func(ctx context.Context, n int) (int, error) { p.Stop(ctx, strconv.Itoa(n)); return 0, nil })
	pool.Handle(p, litter, func(ctx context.Context, n int) (err error) {
		for i := 0; i < n && err == nil; i++ {
			err = errors.Join(burn.Put(ctx, int(time.Now().UnixNano()%100_000), 0), note(i))
			time.Sleep(50 * time.Millisecond)
			for i == 2 && ctx.Err() == nil && !exists(filepath.Join(dir, "go on")) {
				time.Sleep(10 * time.Millisecond)
			}
		}
		return err
	})
	pool.Handle(p, burn, func(_ context.Context, steps int) error {
		spin(steps)
		time.Sleep(time.Duration(-steps)) // which is no time, unless it is negative
		return nil
	})
	return p, errors.Join(err, errStamps)
}

func exists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}

var spun atomic.Int64

func spin(steps int) {
	x := 0
	for i := range steps {
		x = x*31 + i
	}
	spun.Store(int64(x))
}

// A process is one that a test has started.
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

// A rig is servers on loopback, each in a process.
type rig struct {
	t                 testing.TB
	dir               string
	addresses, routes []string
	servers           []*process
}

func newRig(t testing.TB, servers int) *rig {
	r := &rig{t: t, dir: t.TempDir(), servers: make([]*process, servers)}
	free := cluster.FreeAddresses(t, 2*servers)
	r.addresses, r.routes = free[:servers], free[servers:]
	for i := range servers {
		r.serve(i)
	}
	return r
}

func (r *rig) spawn(role, address string, args ...string) *process {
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

func (r *rig) serve(i int) {
	args := []string{strconv.Itoa(i)}
	if len(r.servers) > 1 {
		args = append(append(args, r.routes[i]), r.routes...)
	}
	r.servers[i] = r.spawn("server", r.addresses[i], args...)
	require.Equal(r.t, "serving", r.servers[i].line())
}

func (r *rig) url() string { return "nats://" + strings.Join(r.addresses, ",nats://") }

func (r *rig) worker(seats int) *process { return r.workerAt(r.url(), seats) }

func (r *rig) workerAt(url string, seats int) *process {
	p := r.spawn("worker", url, strconv.Itoa(seats))
	require.Equal(r.t, "connected", p.line())
	return p
}

// submitter returns a pool in this process that does no work.
func (r *rig) submitter() *pool.Pool[string] {
	c, err := cluster.Connect(r.t.Context(), r.url(), cluster.TokenFile(filepath.Join(r.dir, "credential")))
	require.NoError(r.t, err)
	r.t.Cleanup(func() { _ = c.Close() })
	p, err := trialPool(c, r.dir, 0)
	require.NoError(r.t, err)
	return p
}

// ran returns how often each unit has run.
func (r *rig) ran() map[int]int {
	text, _ := os.ReadFile(filepath.Join(r.dir, "ran")) // there is none at first
	counts := map[int]int{}
	for word := range strings.FieldsSeq(string(text)) {
		n, _ := strconv.Atoi(word)
		counts[n]++
	}
	return counts
}

// doubled returns the spans that have run with more than one time, and so were put by more than one attempt.
func (r *rig) doubled() (numbers []string) {
	text, err := os.ReadFile(filepath.Join(r.dir, "stamps"))
	require.NoError(r.t, err)
	stamps := map[string]string{}
	for line := range strings.Lines(string(text)) {
		number, stamp, _ := strings.Cut(line, " ")
		if first, ran := stamps[number]; ran && first != stamp {
			numbers = append(numbers, number)
		}
		stamps[number] = stamp
	}
	return numbers
}

func (r *rig) awaitRan(units int) {
	require.Eventually(r.t, func() bool { return len(r.ran()) >= units }, 2*time.Minute, 20*time.Millisecond, "stalled before %d units", units)
}
