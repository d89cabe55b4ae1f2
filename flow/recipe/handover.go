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

// Stages work in place, and a worker's outlive a submitter that is stopped. So the journal has
// this key from before a run on a cluster orders anything until all that it ordered has ended.
const onClusterKey = "recipe-on-cluster"

// handover is how long workers have to learn that their run was replaced, and to end its commands.
const handover = 5 * time.Second

// An engagement is the value of that key.
type engagement struct {
	Run     string `json:"run"`
	Refused bool   `json:"refused,omitempty"` // a run elsewhere has been, since
}

// where names this batch's run and its servers. It is empty for a local one.
func (b *batch) where() string {
	var c remote.Config
	if b.opts.Cluster != nil {
		b.opts.Cluster(&c)
	}
	return c.Description
}

// refuseIfElsewhere refuses one run that has no way to end the commands of the last.
func (b *batch) refuseIfElsewhere() error {
	switch cut, err := journal.Get[engagement](b.journal, onClusterKey); {
	case err != nil || cut == nil || cut.Run == b.where():
		return err
	case !cut.Refused:
		return errors.Join(fmt.Errorf("the last run here, %s, was cut short, so its workers may still be running stages: "+
			"resume it with the same --cluster and --run, or stop the workers and give this command again", cut.Run),
			b.journal.Put(map[string]any{onClusterKey: engagement{Run: cut.Run, Refused: true}}))
	case b.opts.Cluster != nil: // it may be the same one by another name, so it still waits
		return nil
	default:
		return b.journal.Put(map[string]any{onClusterKey: nil})
	}
}

// takeOverCluster calls run once the commands of the run that this one has replaced are over.
func (b *batch) takeOverCluster(ctx context.Context, run func() error) error {
	cut, err := journal.Get[engagement](b.journal, onClusterKey)
	if err != nil {
		return err
	}
	sched.Blocking(ctx, func() {
		err = b.journal.Put(map[string]any{onClusterKey: engagement{Run: b.where()}})
		if err == nil && cut != nil && !delay.For(ctx, handover) {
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
