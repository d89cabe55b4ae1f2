package slurm

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strconv"
	"time"

	"github.com/tarai/tarai/internal/shared/remote"
	"github.com/tarai/tarai/internal/shared/resources"
)

// A simulation is both Slurm and a workflow's run. It has no goroutine: each call first catches up with the
// bubble's clock. It ends the provider's context when the last job has ended.
type simulation struct {
	node      resources.Amount // sbatch rejects a larger worker
	queueTime time.Duration    // how long a worker is pending
	maxCores  int
	dir       string
	// These hooks are optional.
	reject   func(remote.JobSize) error
	onSubmit func(*simulatedWorker)
	onStep   func()
	down     bool // every command fails

	began   time.Time
	end     context.CancelFunc
	jobs    []*simulatedJob
	workers []*simulatedWorker

	notices            []string
	listings, mostLive int
	jobsCutShort       int // by the provider
}

type simulatedJob struct {
	size        remote.JobSize
	ready, take time.Duration // ready is since the simulation began

	worker  *simulatedWorker
	started time.Time
	done    bool
	refusal string
}

type simulatedWorker struct {
	queueEntry
	capacity  resources.Amount
	spareTime time.Duration
	starts    time.Time
	crashes   bool // it fails as it starts
	silent    bool // it never joins
	retired   bool
}

func cores(n int) remote.JobSize { return remote.JobSize{Needs: resources.Amount{Cores: n}} }

func newSimulation(dir string) *simulation {
	return &simulation{dir: dir, queueTime: time.Second, node: resources.Amount{Cores: 16, Memory: 64 << 30, Named: map[string]int{"gpu": 2}}}
}

func (s *simulation) add(n int, size remote.JobSize, ready, take time.Duration) []*simulatedJob {
	for range n {
		s.jobs = append(s.jobs, &simulatedJob{size: size, ready: ready, take: take})
	}
	return s.jobs[len(s.jobs)-n:]
}

var errNeverEnded = errors.New("the run did not end")

// provide runs a provider until the jobs have ended.
func (s *simulation) provide(config Config) error {
	ctx, cancel := context.WithTimeout(context.Background(), 2*time.Hour)
	defer cancel()
	s.began, s.end = time.Now(), cancel
	config.Idle, config.Notify = defaultIdle, func(message string) { s.notices = append(s.notices, message) }
	p, err := newProvider(config, s, s)
	if err == nil {
		err = p.provide(ctx)
	}
	if errors.Is(ctx.Err(), context.DeadlineExceeded) {
		return errNeverEnded
	}
	return err
}

func (s *simulation) live() []*simulatedWorker {
	return slices.DeleteFunc(slices.Clone(s.workers), func(w *simulatedWorker) bool { return w.ended() })
}

func (s *simulation) advance() {
	for _, w := range s.workers {
		if w.pending() && w.reason == "Priority" && !time.Now().Before(w.starts) {
			if w.state = "RUNNING"; w.crashes {
				w.state = "FAILED"
			}
		}
	}
	for _, j := range s.jobs {
		if j.worker != nil && time.Since(j.started) >= j.take {
			j.worker, j.done = nil, true
		} else if j.worker != nil && j.worker.state != "RUNNING" {
			j.worker = nil
		}
	}
}

func (s *simulation) waiting(j *simulatedJob) bool {
	return !j.done && j.worker == nil && time.Since(s.began) >= j.ready
}

func (s *simulation) Demand() remote.Demand {
	if s.onStep != nil {
		s.onStep()
	}
	s.advance()
	demand, inUse := remote.Demand{MaxCores: s.maxCores}, 0
	for _, j := range s.jobs {
		if j.worker != nil {
			inUse += j.size.Needs.Cores
		}
	}
	for _, w := range s.workers {
		if w.state != "RUNNING" || w.silent {
			continue
		}
		free := w.capacity
		for _, j := range s.jobs {
			if j.worker == w {
				free = free.Minus(j.size.Needs)
			}
		}
		for _, j := range s.jobs {
			if s.waiting(j) && !w.retired && j.size.Needs.Fits(free) && (s.maxCores == 0 || inUse+j.size.Needs.Cores <= s.maxCores) {
				j.worker, j.started, free, inUse = w, time.Now(), free.Minus(j.size.Needs), inUse+j.size.Needs.Cores
			}
		}
		demand.Workers = append(demand.Workers, remote.WorkerState{SlurmJob: w.id, Capacity: w.capacity, Busy: free.Cores < w.capacity.Cores})
	}
	for _, j := range s.jobs {
		if !s.waiting(j) {
			continue
		}
		if i := slices.IndexFunc(demand.Waiting, func(w remote.WaitingJobs) bool { return sameSize(w.JobSize, j.size) }); i >= 0 {
			demand.Waiting[i].Count++
		} else {
			demand.Waiting = append(demand.Waiting, remote.WaitingJobs{JobSize: j.size, Count: 1})
		}
	}
	if !slices.ContainsFunc(s.jobs, func(j *simulatedJob) bool { return !j.done }) {
		s.end()
	}
	return demand
}

func sameSize(a, b remote.JobSize) bool {
	return a.TimeLimit == b.TimeLimit && a.Needs.Fits(b.Needs) && b.Needs.Fits(a.Needs)
}

func (s *simulation) worker(id string) *simulatedWorker {
	i, _ := strconv.Atoi(id)
	return s.workers[i]
}

func (s *simulation) Retire(id string) { s.worker(id).retired = true }

func (s *simulation) Refuse(size remote.JobSize, reason string) {
	for _, j := range s.jobs {
		if s.waiting(j) && sameSize(j.size, size) {
			j.done, j.refusal = true, reason
		}
	}
}

var errDown = errors.New("Unable to contact slurm controller (connect failure)") //nolint:staticcheck // Slurm's words

func (s *simulation) enqueue(size remote.JobSize) *simulatedWorker {
	w := &simulatedWorker{
		queueEntry: queueEntry{id: fmt.Sprint(len(s.workers)), state: "PENDING", reason: "Priority", size: size},
		capacity:   size.Needs, starts: time.Now().Add(s.queueTime),
	}
	s.workers = append(s.workers, w)
	s.mostLive = max(s.mostLive, len(s.live()))
	return w
}

func (s *simulation) submit(size remote.JobSize, spareTime time.Duration) (string, error) {
	switch {
	case s.down:
		return "", errDown
	case !size.Needs.Fits(s.node):
		return "", errors.New("sbatch: Requested node configuration is not available")
	case s.reject != nil:
		if err := s.reject(size); err != nil {
			return "", err
		}
	}
	w := s.enqueue(size)
	w.spareTime = spareTime
	if s.onSubmit != nil {
		s.onSubmit(w)
	}
	return w.id, nil
}

func (s *simulation) list() (entries []queueEntry, err error) {
	if s.listings++; s.down {
		return nil, errDown
	}
	s.advance()
	for _, w := range s.workers {
		entries = append(entries, w.queueEntry)
	}
	return entries, nil
}

func (s *simulation) cancel(id string) error {
	w := s.worker(id)
	if s.down {
		return errDown
	} else if !w.ended() {
		w.state = "CANCELLED"
	}
	if slices.ContainsFunc(s.jobs, func(j *simulatedJob) bool { return j.worker == w }) {
		s.jobsCutShort++
	}
	return nil
}

func (s *simulation) cancelPending(id string) error {
	if s.advance(); !s.worker(id).pending() {
		return errors.New("it is not pending")
	}
	return s.cancel(id)
}

func (s *simulation) cancelAll() (err error) {
	for _, w := range s.live() {
		err = s.cancel(w.id)
	}
	return err
}

func (s *simulation) logFile(id string) string { return filepath.Join(s.dir, id) }
