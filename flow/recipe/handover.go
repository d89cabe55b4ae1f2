package recipe

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/tarai/tarai/flow/internal/journal"
	"github.com/tarai/tarai/internal/shared/delay"
	"github.com/tarai/tarai/internal/shared/remote"
	"github.com/tarai/tarai/sched"
)

// onClusterKey is in the journal from just before a run on a cluster submits its first command until its last
// has ended. If the next run finds the key, workers may still be running stages of the interrupted run,
// because their commands outlive the submitter. Stages work in the shared folder, so two runs must not
// overlap.
const onClusterKey = "recipe-on-cluster"

// handoverDelay is how long workers are given to learn that their run was replaced, and to end its commands.
const handoverDelay = 5 * time.Second

// A clusterRun is the value of onClusterKey.
type clusterRun struct {
	Run     string `json:"run"`               // see batch.where
	Refused bool   `json:"refused,omitempty"` // refuseIfElsewhere has already refused a later run
}

// where identifies this batch's run and its servers. It returns "" for a local run.
func (b *batch) where() string {
	var c remote.Config
	if b.opts.Cluster != nil {
		b.opts.Cluster(&c)
	}
	return c.Description
}

// refuseIfElsewhere returns an error if the last run was interrupted on a cluster, and this run cannot end
// its commands because it is local or uses another server or run name. It refuses only once, so that the user
// can stop the workers and try again.
func (b *batch) refuseIfElsewhere() error {
	switch interrupted, err := journal.Get[clusterRun](b.journal, onClusterKey); {
	case err != nil || interrupted == nil || interrupted.Run == b.where():
		return err
	case !interrupted.Refused:
		return errors.Join(fmt.Errorf("the last run here, %s, was cut short, so its workers may still be running stages: "+
			"resume it with the same --cluster and --run, or stop the workers and give this command again", interrupted.Run),
			b.journal.Put(map[string]any{onClusterKey: clusterRun{Run: interrupted.Run, Refused: true}}))
	case b.opts.Cluster != nil: // it may be the same server under another name, so keep the key and wait
		return nil
	default:
		return b.journal.Put(map[string]any{onClusterKey: nil})
	}
}

// takeOverCluster sets onClusterKey, and calls run. If this run replaces an interrupted one, it first waits
// for that run's commands to end. It deletes the key if run succeeds.
func (b *batch) takeOverCluster(ctx context.Context, run func() error) error {
	interrupted, err := journal.Get[clusterRun](b.journal, onClusterKey)
	if err != nil {
		return err
	}
	sched.Blocking(ctx, func() {
		err = b.journal.Put(map[string]any{onClusterKey: clusterRun{Run: b.where()}})
		if err == nil && interrupted != nil && !delay.For(ctx, handoverDelay) {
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
