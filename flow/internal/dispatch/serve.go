package dispatch

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"io"
	"sync"
	"time"

	"github.com/tarai/tarai/internal/shared/remote"
	"github.com/tarai/tarai/internal/shared/resources"
)

var (
	// ErrIdle is what [Serve] returns when the worker has had no attempt for its idle time.
	ErrIdle = errors.New("the worker has been idle for too long")
	// ErrAborted is the cause with which a handler's context ends if the submitter no longer wants the attempt.
	ErrAborted = errors.New("the submitter aborted the attempt")
)

// A Service is what a worker offers to a run.
type Service struct {
	Description
	Idle      time.Duration // how long the worker may have no attempt; zero for ever
	IdleSince time.Time     // when the first such period began
	// Handle makes an attempt, on a goroutine of its own. The outcome must not be empty, nor exceed [MaxPayload].
	Handle func(context.Context, *Assignment) (outcome []byte)
}

// An Assignment is an attempt, as its worker sees it.
type Assignment struct {
	ID      ID
	Request []byte

	agent *agent
	spec  Spec
	abort context.CancelCauseFunc

	// These are guarded by agent.mu.
	printed  io.ReaderAt
	released bool
}

// Stream lets the submitter read what the attempt prints while it runs. Reads may go on after Handle has returned.
func (a *Assignment) Stream(printed io.ReaderAt) {
	a.agent.mu.Lock()
	defer a.agent.mu.Unlock()
	a.printed = printed
}

// Release lets other attempts use this one's resources, although it has yet to finish.
func (a *Assignment) Release() {
	a.agent.mu.Lock()
	defer a.agent.mu.Unlock()
	a.releaseLocked()
	a.agent.send(report{Released: &a.ID})
}

func (a *Assignment) releaseLocked() {
	if !a.released {
		a.released, a.agent.used = true, a.agent.used.Minus(a.spec.Needs)
	}
}

// An agent is a worker's side of the protocol.
type agent struct {
	Service
	id       string
	link     remote.Link
	ctx      context.Context // the parent of the handlers' contexts; the worker leaves when it ends
	stop     context.CancelCauseFunc
	handlers sync.WaitGroup

	// mu guards the fields below, and IdleSince. It is held while sending, so that the submitter receives the
	// changes of state in the order in which they happened.
	mu       sync.Mutex
	term     uint64
	phase    phase
	used     resources.Amount
	active   map[ID]*Assignment
	outcomes map[ID][]byte // of the finished attempts that the submitter has not dropped
	seen     map[ID]bool
}

// Serve makes the attempts that the run's submitters assign to this worker. When ctx ends or the worker is idle, it
// ends the handlers' contexts, delivers their outcomes, and returns the cause.
func Serve(ctx context.Context, link remote.Link, s Service) error {
	g := &agent{Service: s, id: rand.Text(), link: link, active: map[ID]*Assignment{}, outcomes: map[ID][]byte{}, seen: map[ID]bool{}}
	g.ctx, g.stop = context.WithCancelCause(ctx)
	defer g.stop(nil)
	if err := g.join(); err != nil {
		return cmp.Or(context.Cause(g.ctx), err)
	}
	ticker := time.NewTicker(link.Settings().Lease / ticksPerLease)
	defer ticker.Stop()
	beatUntil := func(done <-chan struct{}) {
		for {
			select {
			case <-ticker.C:
				g.beat()
			case <-done:
				return
			}
		}
	}
	g.enter(serving)
	beatUntil(g.ctx.Done())

	g.enter(leaving)
	returned := make(chan struct{})
	go func() {
		g.handlers.Wait()
		close(returned)
	}()
	beatUntil(returned)
	g.enter(gone)
	cause := context.Cause(g.ctx)
	if !errors.Is(cause, remote.ErrRunOver) {
		ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), time.Second)
		defer cancel()
		_ = link.Put(ctx, workersTable, g.id, nil) // if this fails, a new submitter waits a lease for this worker
	}
	return cause
}

// join enters the worker in the table of workers, and starts to receive orders.
func (g *agent) join() error {
	ctx := g.ctx
	if g.Idle > 0 { // the server may have gone
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeoutCause(ctx, max(g.Idle, g.link.Settings().Lease), ErrIdle)
		defer cancel()
	}
	if err := g.link.Put(ctx, workersTable, g.id, []byte(g.id)); err != nil {
		return err
	}
	return cmp.Or(receive(g.link, g.id, g.obey), receive(g.link, workersAddress, g.obey))
}

func (g *agent) enter(p phase) {
	g.mu.Lock()
	defer g.mu.Unlock()
	g.phase = p
	g.sendStatus()
}

func (g *agent) beat() {
	g.mu.Lock()
	defer g.mu.Unlock()
	if g.Idle > 0 && len(g.active) == 0 && time.Since(g.IdleSince) >= g.Idle {
		g.stop(ErrIdle)
	}
	g.sendStatus()
}

// send needs g.mu.
func (g *agent) send(r report) {
	r.Worker = g.id
	if err := g.link.Send(submitterAddress, Encode(r)); err != nil {
		g.stop(err)
	}
}

// sendStatus needs g.mu.
func (g *agent) sendStatus() {
	s := status{Description: g.Description, Term: g.term, Time: time.Now().UnixNano(), Phase: g.phase}
	if !g.Deadline.IsZero() {
		s.TimeLeft = max(time.Until(g.Deadline), 1)
	}
	for id, a := range g.active {
		s.Active = append(s.Active, activeAttempt{id, a.spec, a.released})
	}
	for id := range g.outcomes {
		s.Finished = append(s.Finished, id)
	}
	g.send(report{Status: &s})
}

func (g *agent) obey(o order) {
	g.mu.Lock()
	defer g.mu.Unlock()
	if o.Term < g.term || g.phase == gone {
		return
	}
	if o.Term > g.term {
		g.term = o.Term
		g.sendStatus()
	}
	for _, id := range o.Drop {
		g.seen[id] = true
		delete(g.outcomes, id)
		if a := g.active[id]; a != nil {
			a.abort(ErrAborted)
		}
	}
	for _, at := range o.Keep {
		if outcome, ok := g.outcomes[at.ID]; ok {
			g.send(report{Finished: &finished{at.ID, outcome}})
		} else if a := g.active[at.ID]; a != nil && a.printed != nil {
			go g.sendPrinted(a.printed, at) // a slow disk must not delay the statuses
		}
	}
	if o.Start != nil && !g.seen[o.Start.ID] {
		g.seen[o.Start.ID] = true
		g.start(o.Start)
	}
}

// start starts an attempt, or refuses it. It needs g.mu.
func (g *agent) start(s *start) {
	used := g.used.Plus(s.Spec.Needs)
	stale := time.Since(time.Unix(0, s.Basis)) > g.link.Settings().Lease
	if g.ctx.Err() != nil || stale || !used.Fits(g.Capacity) {
		if g.ctx.Err() != nil {
			g.phase = leaving
		}
		g.sendStatus() // so that the submitter does not repeat its mistake
		g.finish(s.ID, nil)
		return
	}
	ctx, abort := context.WithCancelCause(g.ctx)
	a := &Assignment{ID: s.ID, Request: s.Request, agent: g, spec: s.Spec, abort: abort}
	g.used, g.active[a.ID] = used, a
	g.handlers.Go(func() {
		defer abort(nil)
		outcome := g.Handle(ctx, a)
		g.mu.Lock()
		defer g.mu.Unlock()
		a.releaseLocked()
		delete(g.active, a.ID)
		g.IdleSince = time.Now()
		g.finish(a.ID, outcome)
	})
}

// finish needs g.mu.
func (g *agent) finish(id ID, outcome []byte) {
	g.outcomes[id] = outcome
	g.send(report{Finished: &finished{id, outcome}})
}

// sendPrinted sends as much of an attempt's output as one message can hold.
func (g *agent) sendPrinted(from io.ReaderAt, at position) {
	data, _ := io.ReadAll(io.NewSectionReader(from, at.Offset, int64(MaxPayload(g.link)))) // the outcome has it all
	if len(data) > 0 {
		g.mu.Lock()
		defer g.mu.Unlock()
		g.send(report{Printed: &printed{at, data}})
	}
}
