package executor

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"runtime"
	"strings"
	"sync"
	"time"

	"golang.org/x/sync/semaphore"

	"github.com/tarai/tarai/internal/shared/naming"
	"github.com/tarai/tarai/pool"
	"github.com/tarai/tarai/sched"
)

// Config says where and how jobs run.
type Config struct {
	Jobs           int // at once; zero for the default
	Retries        int
	Pool           pool.Option   // nil to run them here
	Replicate      time.Duration // after which a job that no worker has started is queued here too; zero for never
	Stdout, Stderr io.Writer
	NoWorker       func() // if not nil, is called when jobs have waited some seconds for a pool that has no worker
	// Manifest is where a submitter on a cluster run of format 1 listed the blobs that it had sent. If that was
	// killed the file is still there, and the next run on a pool frees them.
	Manifest string
	// Attempts is a folder in which to list the running attempts, so that if this process is killed the next
	// can end them. The list is a file whose name begins with "tarai-attempts-", made when the first job runs.
	Attempts string
}

// remoteJobs is enough to keep a few hundred workers busy.
const remoteJobs = 256

// Bound returns how many jobs may be running, or in a pool's queue, at once.
func (c Config) Bound() int {
	if c.Pool != nil {
		return cmp.Or(c.Jobs, remoteJobs)
	}
	return cmp.Or(c.Jobs, runtime.GOMAXPROCS(0))
}

// A Dispatcher gives jobs to sites.
type Dispatcher struct {
	config       Config
	local        Local
	slots, spare *semaphore.Weighted // for all jobs, and for replicas here
	shipped      shipped
	locks        func() string // see findLocks
	printing     sync.Mutex    // keeps together what one command printed on a worker
}

// With calls fn with a dispatcher, whose Run must be given contexts that are under fn's.
func With(ctx context.Context, c Config, scratch string, fn func(context.Context, *Dispatcher) error) error {
	if c.Jobs < 0 || c.Retries < 0 || c.Replicate < 0 {
		return errors.New("the jobs, the retries and the wait for a replica must not be negative")
	}
	stdout, stderr := shared(c.Stdout, c.Stderr)
	d := &Dispatcher{
		config: c, local: Local{Name: naming.HostName(), Scratch: scratch, Attempts: c.Attempts, Stdout: stdout, Stderr: stderr},
		slots: semaphore.NewWeighted(int64(c.Bound())), spare: semaphore.NewWeighted(int64(runtime.GOMAXPROCS(0))),
	}
	d.locks = sync.OnceValue(c.findLocks)
	defer d.local.Close()
	if c.Pool == nil {
		return fn(ctx, d)
	}
	return d.submit(ctx, fn)
}

// shared makes writers safe for all commands at once. A file is that already, and commands inherit it.
func shared(stdout, stderr io.Writer) (io.Writer, io.Writer) {
	mu := new(sync.Mutex)
	wrap := func(w io.Writer) io.Writer {
		if _, isFile := w.(*os.File); isFile || w == nil {
			return w
		}
		return lockedWriter{mu, w}
	}
	return wrap(stdout), wrap(stderr)
}

type lockedWriter struct {
	mu *sync.Mutex
	w  io.Writer
}

func (l lockedWriter) Write(p []byte) (int, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.w.Write(p)
}

// Run tries a job until it succeeds or its retries are spent, wherever they run, and returns
// the last result and how many there were. The error is only for ctx's end, or a fault of this machine's.
func (d *Dispatcher) Run(ctx context.Context, job *Job) (r Result, attempts int, err error) {
	sched.Blocking(ctx, func() {
		if d.slots.Acquire(ctx, 1) != nil {
			err = context.Cause(ctx)
			return
		}
		defer d.slots.Release(1)
		job := d.withLock(*job)
		for final := false; !final; {
			if attempts++; d.config.Pool == nil {
				r, err = d.local.Run(ctx, job)
			} else {
				r, final, err = d.runRemotely(ctx, job, attempts)
			}
			final = final || err != nil || r.Failure == "" || attempts > d.config.Retries
		}
	})
	return r, attempts, err
}

// Explain describes a failure, with the end of its standard error.
func (r Result) Explain(command string, attempts int) string {
	text := fmt.Sprintf("%s on %s", r.Failure, r.Site)
	if attempts > 1 {
		text += fmt.Sprintf(", in the last of %d attempts", attempts)
	}
	text += "\n  command: " + strings.TrimSpace(command)
	if stderr := strings.TrimSpace(r.Stderr); stderr != "" {
		lines := strings.Split(stderr, "\n")
		text += "\n  stderr: " + strings.Join(lines[max(len(lines)-10, 0):], "\n          ")
	}
	return text
}
