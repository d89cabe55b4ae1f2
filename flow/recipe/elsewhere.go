package recipe

import (
	"context"
	"errors"
	"fmt"

	"github.com/tarai/tarai/flow/internal/journal"
	"github.com/tarai/tarai/internal/shared/remote"
)

// onClusterKey is in the journal from just before a run on a cluster submits its first command until its last
// has ended. If the next run finds the key, workers may still be running stages of the interrupted run,
// because their commands outlive the submitter. Stages work in the shared folder, so two runs must not
// overlap. A run on the same cluster picks those stages up or ends them (pickup.go), and any other is refused.
const onClusterKey = "recipe-on-cluster"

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
	default:
		return b.journal.Put(map[string]any{onClusterKey: nil})
	}
}

// markedIfOnCluster calls run. On a cluster, it sets onClusterKey first, and deletes the key if run succeeds.
func (b *batch) markedIfOnCluster(ctx context.Context, run func() error) error {
	if b.opts.Cluster == nil {
		return run()
	}
	if err := b.put(ctx, map[string]any{onClusterKey: clusterRun{Run: b.where()}}); err != nil {
		return err
	}
	if err := run(); err != nil {
		return err
	}
	return b.put(ctx, map[string]any{onClusterKey: nil})
}
