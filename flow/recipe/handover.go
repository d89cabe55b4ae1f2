package recipe

import (
	"context"
	"errors"
	"time"

	"github.com/tarai/tarai/internal/delay"
	"github.com/tarai/tarai/internal/journal"
	"github.com/tarai/tarai/sched"
)

// Stages work in place, and a worker's outlive a submitter that is stopped. So the journal has
// this key from before a run on a cluster orders anything until all that it ordered has ended.
const onClusterKey = "recipe-on-cluster"

// handover is how long workers have to learn that their run was replaced, and to end its commands.
const handover = 5 * time.Second

var errWorkersMayGoOn = errors.New("the last run here was on a cluster and was cut short, so its workers may still be running stages: " +
	"resume it with --cluster, or stop the workers and give this command again")

// refuseAfterCluster refuses one local run, since that has no way to end the workers' commands.
func (b *batch) refuseAfterCluster() error {
	if cut, err := journal.Get[bool](b.journal, onClusterKey); err != nil || cut == nil {
		return err
	}
	return errors.Join(errWorkersMayGoOn, b.journal.Put(map[string]any{onClusterKey: nil}))
}

// takeOverCluster calls run once the commands of the run that this one has replaced are over.
func (b *batch) takeOverCluster(ctx context.Context, run func() error) error {
	cut, err := journal.Get[bool](b.journal, onClusterKey)
	if err != nil {
		return err
	}
	sched.Blocking(ctx, func() {
		if cut == nil {
			err = b.journal.Put(map[string]any{onClusterKey: true})
		} else if !delay.For(ctx, handover) {
			err = context.Cause(ctx)
		}
	})
	if err == nil {
		err = run()
	}
	if err == nil {
		sched.Blocking(ctx, func() { err = b.journal.Put(map[string]any{onClusterKey: nil}) })
	}
	return err
}
