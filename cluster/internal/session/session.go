package session

import (
	"context"
	"slices"
	"sync"
	"time"

	"github.com/nats-io/nats.go"

	"github.com/tarai/tarai/cluster/internal/runlog"
	"github.com/tarai/tarai/internal/shared/blobstore"
	"github.com/tarai/tarai/internal/shared/remote"
)

// A session implements [remote.Session]. It connects the parts of a process, each of which owns its state. The
// session's own fields do not change after Start.
type session struct {
	log           *runlog.Log
	config        Config
	program       remote.Program
	programKinds  []int // for each kind in the log's spec, its index in the program
	workerNumbers []int // for each worker of this process, its number in the run; empty if it only submits

	life       *lifecycle
	leases     *leases
	leaseGaps  *leaseGapDetector
	intake     *intake
	fetcher    *fetcher
	targets    *targetRouter
	limiter    *limiter
	active     *activeAttempts
	watches    *watches
	batcher    *batcher
	commits    *committer
	terminator *terminator

	// These are nil unless this process is the submitter.
	seed    *attempt
	tracker *tracker

	// recentAborts holds the IDs of the units that this process has aborted in the last lease, because the log
	// may not have those aborts yet.
	recentAborts sync.Map

	subscriptions []*nats.Subscription
	stopHeartbeat func()
}

func newSession(log *runlog.Log, config Config, p remote.Program, workerNumbers []int, submit, resumed bool) *session {
	s := &session{log: log, config: config, program: p, workerNumbers: workerNumbers}
	for _, kind := range log.Kinds {
		s.programKinds = append(s.programKinds, slices.IndexFunc(p.Kinds, func(k remote.Kind) bool { return k.Name == kind.Name }))
	}
	s.life = &lifecycle{log: log, isSubmitter: submit}
	s.leases = newLeases(s.life)
	s.leaseGaps = &leaseGapDetector{log: log}
	s.intake = newIntake(s.life, p.Workers)
	s.fetcher = &fetcher{life: s.life, leases: s.leases, intake: s.intake, accept: func(l *lease, beforeWait func()) []*attempt {
		return accept(s, l, beforeWait)
	}}
	s.targets = &targetRouter{log: log, fetcher: s.fetcher, workerNumbers: workerNumbers}
	s.limiter = newLimiter(s.life, s.leases)
	s.commits = &committer{life: s.life}
	s.active = newActiveAttempts(log, s.commits, workerNumbers)
	s.watches = newWatches(s.life)
	s.batcher = newBatcher(log)
	if submit {
		s.seed = newSeed(s, resumed)
		s.tracker = newTracker(log, workerNumbers)
	}
	s.terminator = &terminator{
		life: s.life, seed: s.seed, resultType: p.Result, newPanic: config.NewPanic, stateChanged: make(chan struct{}, 1),
	}
	return s
}

// subscribe starts to receive the run's live messages.
func (s *session) subscribe() error {
	handlers := map[string]nats.MsgHandler{
		runlog.StateSubject:   s.terminator.onState,
		runlog.TargetsSubject: s.targets.onNotice,
	}
	if s.life.isSubmitter {
		handlers[runlog.HeartbeatSubject] = s.tracker.onHeartbeat
		handlers[runlog.ServerErrorSubject] = s.life.onServerError
		handlers[runlog.SubmitterSubject] = runlog.AnswerPing
	}
	for subject, handler := range handlers {
		sub, err := s.log.Subscribe(subject, handler)
		if err != nil {
			return err
		}
		s.subscriptions = append(s.subscriptions, sub)
	}
	return nil
}

func (s *session) Start(ctx context.Context, host remote.Host) {
	life := s.life
	life.start(ctx, host)
	if len(s.workerNumbers) > 0 {
		for _, name := range s.log.UntargetedQueues() {
			s.fetcher.open(name, anyWorker)
		}
	}
	life.spawn(s.terminator.watchState)
	// Leases are renewed until Close, even after the run has ended in this process. A handler that is slow to
	// stop must keep its unit and its token until it has stopped.
	s.stopHeartbeat = life.everyUntilStopped(life.tick(), s.heartbeat)
	life.every(life.tick(), func() { s.leaseGaps.checkAll(s.active.all()) })
	life.every(life.tick(), s.watches.poll)
	life.every(maxLocalWait/2, s.intake.returnStale)
	if life.isSubmitter {
		life.spawn(func() { s.tracker.run(life, s.active) })
	}
}

// heartbeat sends the messages that show that this process is alive.
func (s *session) heartbeat() {
	s.leases.renewAll()
	if s.life.isSubmitter {
		s.log.Broadcast(runlog.TargetsSubject, s.tracker.targetNotice())
		return
	}
	for _, page := range s.active.snapshot().paginate(s.log.Conn.MaxBodySize()) {
		s.log.Broadcast(runlog.HeartbeatSubject, page)
	}
}

func (s *session) Seed() remote.Attempt {
	s.active.add(s.seed)
	return s.seed
}

func (s *session) FinishSeed(ctx context.Context) error {
	if err := s.seed.checkSeedReplay(ctx); err != nil {
		return err
	}
	if err := s.seed.children.flush(allChildren); err != nil {
		return err
	}
	s.seed.Suspend()
	s.active.remove(s.seed)
	// This also covers the units of an earlier seed, because they precede the step with which this one took over.
	s.tracker.seedFinished(s.log.LastWritten())
	return nil
}

func (s *session) Next(worker int) remote.Attempt {
	if a := s.intake.next(worker); a != nil {
		return a
	}
	return nil
}

func (s *session) WorkerNumber(worker int) int {
	if len(s.workerNumbers) == 0 {
		return -1
	}
	return s.workerNumbers[worker]
}

func (s *session) Stop(ctx context.Context, result any) bool {
	if s.life.ctx.Err() != nil {
		return false
	}
	// The result may hold handles of the blobs that its handler has made, so those must outlast the run. If ctx
	// does not identify the handler, it may be any that is running.
	if own, ok := blobstore.From(ctx).(*attemptBlobs); ok && own.attempt.session == s {
		return s.terminator.stop(result, own.exposeAll())
	}
	var uploads []string
	for _, a := range s.active.all() {
		uploads = append(uploads, a.blobs.exposeAll()...)
	}
	return s.terminator.stop(result, uploads)
}

func (s *session) Stats() (workers int, kinds map[string]remote.Counts) {
	if !s.life.isSubmitter {
		return len(s.workerNumbers), s.active.snapshot().Counts
	}
	s.seed.children.flushInBackground(safeChildren)
	s.tracker.awaitOwnWrites(s.life.ctx, s.commits)
	return s.tracker.stats(s.active.snapshot(), s.life.ctx.Err() != nil)
}

func (s *session) Close(cause error) {
	s.life.close()
	s.stopHeartbeat()
	if s.seed != nil {
		_, _ = s.seed.children.close()
	}
	s.watches.cancelAll()
	for _, sub := range s.subscriptions {
		_ = sub.Unsubscribe() // fails only if the connection has closed
	}
	if nc := s.log.Conn.NATS; s.life.isSubmitter && !s.life.keepRun.Load() {
		s.terminator.removeRun(cause)
	} else if nc.IsConnected() {
		_ = nc.FlushTimeout(time.Second) // if this fails, the returned units wait for their leases to expire
	}
}
