package executor

import (
	"context"
	"os"
	"strings"
	"sync"
	"time"

	"github.com/tarai/tarai/internal/shared/delay"
)

// A preemptionGuard keeps a worker from believing a command that was stopped together with it.
//
// A batch system that takes an allocation back signals all its processes, one after another. A command may get the
// signal first, and then die, or catch it and exit with any status and half its output. That is neither a failure
// nor a success, but only the worker's own signal shows it. So after a command has ended, the worker waits a
// moment for that signal. The wait is long only if there is a sign of pre-emption.
type preemptionGuard struct {
	inBatchJob bool

	mu          sync.Mutex
	continuedAt time.Time
}

const (
	// signalSpread is the longest that a batch system may take to signal all of a job's processes.
	signalSpread = 2 * time.Second
	// usualSignalSpread is what it takes on a busy machine.
	usualSignalSpread = 100 * time.Millisecond
)

// watch notes each SIGCONT, until ctx ends. Slurm sends it to all of a job's processes just before SIGTERM.
func (g *preemptionGuard) watch(ctx context.Context) {
	continued := make(chan os.Signal, 1)
	stop := notifyOfContinue(continued)
	go func() {
		defer stop()
		for {
			select {
			case <-continued:
				g.mu.Lock()
				g.continuedAt = time.Now()
				g.mu.Unlock()
			case <-ctx.Done():
				return
			}
		}
	}()
}

func (g *preemptionGuard) wasWarned() bool {
	g.mu.Lock()
	defer g.mu.Unlock()
	return !g.continuedAt.IsZero() && time.Since(g.continuedAt) < signalSpread
}

// trusts reports whether r is the command's own doing. It is not if ctx ends while trusts waits.
func (g *preemptionGuard) trusts(ctx context.Context, r Result) bool {
	// Outside a batch job, the wait is a share of the work that is at stake, so that short jobs stay quick.
	wait := min(r.Took/50, usualSignalSpread)
	if g.inBatchJob {
		wait = usualSignalSpread
	}
	if wait >= time.Millisecond && !delay.For(ctx, wait) {
		return false
	}
	if g.wasWarned() || wasSignalled(r) {
		delay.For(ctx, signalSpread)
	}
	return ctx.Err() == nil
}

// wasSignalled reports whether a signal that asks a process to end has killed the command, or a child of a shell.
func wasSignalled(r Result) bool {
	const bySignal, hangUp, interrupt, kill, terminate = 128, 1, 2, 9, 15
	switch r.ExitStatus {
	case bySignal + hangUp, bySignal + interrupt, bySignal + kill, bySignal + terminate:
		return !r.TimedOut
	}
	for _, signal := range []string{"hangup", "interrupt", "killed", "terminated"} {
		if strings.HasPrefix(r.Failure, "signal: "+signal) {
			return !r.TimedOut
		}
	}
	return false
}
