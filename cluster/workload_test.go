package cluster_test

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"sync/atomic"
	"time"

	"github.com/tarai/tarai/cluster"
	"github.com/tarai/tarai/future"
	"github.com/tarai/tarai/pool"
)

// This file is the program that the child processes run.

// A span is a unit that stands for the numbers from Lo up to Hi. Its own number is Lo, and its descendants
// have the rest.
type span struct {
	Lo, Hi int
	Made   time.Time // differs in each attempt at its parent
}

var (
	fanOutTree  = pool.NewKind[span]("fanOutTree")   // puts up to fanOut children, each with a timestamp
	tree        = pool.NewKind[span]("tree")         // puts up to two children
	total       = pool.NewQuery[span, int]("total")  // answers with the sum of the span's numbers
	sleepOrExit = pool.NewKind[int]("sleepOrExit")   // sleeps for n milliseconds, or kills its process if n is negative
	stopper     = pool.NewQuery[int, int]("stopper") // stops the run with n as the result
	slowParent  = pool.NewKind[int]("slowParent")    // puts n children, and pauses at the third until the file "go on" exists
	busyWork    = pool.NewKind[int]("busyWork")      // computes for n steps
)

// fanOut is enough for some children to share a batch.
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

// seedWorkload leads to the given number of units. A fifth of them are asked, and it returns the sum of their
// numbers.
func seedWorkload(ctx context.Context, units int) (int, error) {
	if err := fanOutTree.Put(ctx, span{Lo: units / 5, Hi: units}, 0); err != nil {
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

// workloadPool returns a pool in which each unit appends its number to the file "ran", and each span its
// number and time to the file "timestamps".
func workloadPool(c *cluster.Cluster, dir string, workers int) (*pool.Pool[string], error) {
	ran, err := os.OpenFile(filepath.Join(dir, "ran"), os.O_CREATE|os.O_APPEND|os.O_WRONLY, 0o600)
	timestamps, errTimestamps := os.OpenFile(filepath.Join(dir, "timestamps"), os.O_CREATE|os.O_APPEND|os.O_WRONLY, 0o600)
	recordRun := func(n int) error {
		time.Sleep(5 * time.Millisecond)
		_, err := fmt.Fprintln(ran, n)
		return err
	}
	opts := []cluster.RunOption{cluster.Lease(shortLease)}
	if workers == 0 {
		opts, workers = append(opts, cluster.SubmitOnly()), 1
	}
	p := pool.New[string](pool.Workers(workers), c.Pool("workload", opts...))
	pool.Handle(p, fanOutTree, func(ctx context.Context, s span) error {
		_, err := fmt.Fprintln(timestamps, s.Lo, s.Made.UnixNano())
		for part := range s.parts(fanOut) {
			part.Made = time.Now()
			err = errors.Join(err, fanOutTree.Put(ctx, part, 0))
			time.Sleep(time.Millisecond) // so that kills and stalls come between the puts
		}
		return errors.Join(err, recordRun(s.Lo))
	})
	pool.Answer(p, total, func(ctx context.Context, s span) (int, error) {
		var parts []*future.Future[int]
		for half := range s.parts(2) {
			parts = append(parts, total.Ask(ctx, half, 0))
		}
		sum, err := s.Lo, recordRun(s.Lo)
		for _, part := range parts {
			n, failed := part.Read(ctx)
			sum, err = sum+n, errors.Join(err, failed)
		}
		return sum, err
	})
	pool.Handle(p, tree, growTree)
	pool.Handle(p, sleepOrExit, func(_ context.Context, n int) error {
		err := recordRun(n)
		if n < 0 {
			os.Exit(3)
		}
		time.Sleep(time.Duration(n) * time.Millisecond)
		return err
	})
	pool.Answer(p, stopper, func(ctx context.Context, n int) (int, error) { p.Stop(ctx, strconv.Itoa(n)); return 0, nil })
	pool.Handle(p, slowParent, func(ctx context.Context, n int) (err error) {
		for i := 0; i < n && err == nil; i++ {
			err = errors.Join(busyWork.Put(ctx, int(time.Now().UnixNano()%100_000), 0), recordRun(i))
			time.Sleep(50 * time.Millisecond)
			for i == 2 && ctx.Err() == nil && !exists(filepath.Join(dir, "go on")) {
				time.Sleep(10 * time.Millisecond)
			}
		}
		return err
	})
	pool.Handle(p, busyWork, func(_ context.Context, steps int) error {
		spin(steps)
		time.Sleep(time.Duration(-steps)) // negative steps are nanoseconds to sleep
		return nil
	})
	return p, errors.Join(err, errTimestamps)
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
