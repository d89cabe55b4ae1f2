package cluster_test

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"strconv"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tarai/tarai/cluster"
	"github.com/tarai/tarai/pool"
)

var long = flag.Bool("long", false, "kill workers twenty times in 10,000 units")

func TestNoUnitIsLostOrCountedTwiceWhileProcessesAreKilledAndConnectionsStall(t *testing.T) {
	t.Parallel()
	units, kills := cluster.Size(400, 100), 4
	if *long {
		units, kills = 10_000, 20
	}
	for _, servers := range []int{1, 3} {
		t.Run(fmt.Sprint(servers, " servers"), func(t *testing.T) {
			if servers > 1 && strconv.IntSize < 64 {
				t.Skip("replicated servers need 64 bits")
			}
			t.Parallel()
			r := newProcessRun(t, servers)
			// If the first submitter could end the run, the second would rightly begin it again.
			submitter := r.spawn("submitter", r.url(), "0", strconv.Itoa(units), "until killed")
			workers := []*process{r.worker(3), r.worker(3)}
			slow := newStallingProxy(t, r.addresses[servers-1])
			r.workerAt(slow.address, 3)
			for k := range kills {
				r.awaitRan(units * (k + 1) / (kills + 2))
				if k%2 == 0 { // for long enough that other processes take this worker's units
					time.AfterFunc(2*shortLease, slow.stall())
				}
				workers[k%2].kill()
				workers[k%2] = r.worker(3)
				switch k {
				case kills / 4:
					if r.servers[0].kill(); servers == 1 {
						r.serve(0)
					}
				case kills / 2:
					submitter.kill()
					submitter = r.spawn("submitter", r.url(), "0", strconv.Itoa(units))
				}
			}
			r.awaitRan(units)
			asked := units / 5
			assert.Equal(t, fmt.Sprint("drained ", units, " ", asked*(asked-1)/2), submitter.line())
			again := -units
			for _, runs := range r.ran() {
				again += runs
			}
			t.Logf("%d units, of which %d were run again", len(r.ran()), again)
			assert.Len(t, r.ran(), units)
			assert.Empty(t, r.doubled())
		})
	}
}

func TestAUnitThatKillsItsWorkersIsSetAside(t *testing.T) {
	t.Parallel()
	r := newProcessRun(t, 1)
	ended := make(chan struct{})
	var outcome pool.Outcome[string]
	var err error
	p := r.submitter()
	go func() {
		defer close(ended)
		outcome, err = p.Run(deadline(t), func(ctx context.Context) error {
			// The other two units are long enough to be killed with it whenever they start beside it.
			return errors.Join(sleepOrExit.Put(ctx, 300, 0), sleepOrExit.Put(ctx, -1, 0), sleepOrExit.Put(ctx, 301, 0))
		})
	}()
	for running := true; running; {
		worker, died := r.worker(3), make(chan string)
		go func() { died <- worker.line() }()
		select {
		case <-ended:
			running = false
			worker.kill()
			<-died
		case <-died:
			worker.kill()
			select { // the worker may have exited because the run has ended
			case <-ended:
				running = false
			case <-time.After(shortLease / 2):
			}
		}
	}
	<-ended
	assert.Equal(t, pool.Stuck, outcome.End)
	require.ErrorContains(t, err, `1 of kind "sleepOrExit", as it was set aside when its workers kept dying`)
	assert.Equal(t, pool.Counts{Done: 2, Dropped: 1}, outcome.Stats.Kinds["sleepOrExit"])
	assert.Contains(t, []int{4, 5}, r.ran()[-1], "a first delivery is a try even if it never starts")
}

func TestALiveWorkerKeepsItsUnitThroughAnOutage(t *testing.T) {
	t.Parallel()
	const length = 5000 // milliseconds
	r := newProcessRun(t, 1)
	r.worker(1)
	r.worker(1)
	_, err := r.submitter().Run(deadline(t), func(ctx context.Context) error {
		err := sleepOrExit.Put(ctx, length, 0)
		r.awaitRan(1)
		r.servers[0].kill()
		time.Sleep(2 * shortLease)
		r.serve(0)
		return err
	})
	require.NoError(t, err)
	assert.Equal(t, map[int]int{length: 1}, r.ran())
}

func TestARunIsNotResumedWithOtherInput(t *testing.T) {
	t.Parallel()
	r := newProcessRun(t, 1)
	first := r.spawn("submitter", r.url(), "1", "100")
	r.awaitRan(1)
	first.kill()
	_, err := r.submitter().Run(deadline(t), func(ctx context.Context) error { return sleepOrExit.Put(ctx, 0, 0) })
	require.ErrorContains(t, err, "was begun with 1 units that this seed does not put")
	assert.Equal(t, "drained 100 190", r.spawn("submitter", r.url(), "4", "100").line())
}

func TestAResultThatCameWithNoSubmitterGoesOnlyToTheSameSeed(t *testing.T) {
	t.Parallel()
	r := newProcessRun(t, 1)
	for _, input := range []int{1, 7} {
		first := r.spawn("submitter", r.url(), "0", "-1")
		require.Equal(t, "asked", first.line())
		first.kill()
		require.NoError(t, r.worker(1).cmd.Wait())
		outcome, err := r.submitter().Run(deadline(t), func(ctx context.Context) error { return askToStop(ctx, input) })
		if input == 1 {
			require.NoError(t, err)
			assert.Equal(t, "1", outcome.Result)
		} else {
			assert.ErrorContains(t, err, "was begun with other input")
		}
	}
}
