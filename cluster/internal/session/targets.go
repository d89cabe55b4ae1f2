package session

import (
	"slices"

	"github.com/nats-io/nats.go"

	"github.com/tarai/tarai/cluster/internal/codec"
	"github.com/tarai/tarai/cluster/internal/runlog"
)

// A targetNotice is a live message that names workers which have units targeted at them. The submitter repeats
// it every tick, so it does not matter if one is lost. Its field names are part of the wire format.
type targetNotice struct {
	Workers []int
	Dead    []int // the Workers that have gone silent, whose units any worker may take
	Whole   bool  // the notice is the submitter's complete list, so no other worker counts as dead
}

// A targetRouter opens the queues of targeted workers. Each such queue costs a consumer on the server, so it is
// not opened until there is a unit for it.
type targetRouter struct {
	log           *runlog.Log
	fetcher       *fetcher
	workerNumbers []int // of this process
}

// onStored notifies the target of a batch that has just been stored, if the batch has a target.
func (t *targetRouter) onStored(r *runlog.Record) {
	switch number, targeted := r.Target(); {
	case !targeted || number < 0:
	case slices.Contains(t.workerNumbers, number):
		t.apply(targetNotice{Workers: []int{number}})
	default:
		t.log.Broadcast(runlog.TargetsSubject, targetNotice{Workers: []int{number}})
	}
}

func (t *targetRouter) onNotice(m *nats.Msg) {
	var n targetNotice
	if codec.Decode(m.Data, &n) == nil && len(t.workerNumbers) > 0 {
		t.apply(n)
	}
}

// apply opens the queues of this process's workers, and those of dead workers. It closes the queue of a worker
// that has ceased to count as dead.
func (t *targetRouter) apply(n targetNotice) {
	for _, number := range n.Workers {
		if worker := slices.Index(t.workerNumbers, number); worker >= 0 {
			t.fetcher.open(runlog.WorkerQueue(number), worker)
		} else if slices.Contains(n.Dead, number) {
			t.fetcher.open(runlog.WorkerQueue(number), anyWorker)
		}
	}
	if !n.Whole {
		return
	}
	for _, q := range t.fetcher.intake.allQueues() {
		ownsQueue := func(number int) bool { return runlog.WorkerQueue(number) == q.name }
		if runlog.IsWorkerQueue(q.name) && q.worker == anyWorker && !slices.ContainsFunc(n.Dead, ownsQueue) {
			q.stop()
		}
	}
}
