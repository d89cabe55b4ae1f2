package cluster

import (
	"context"
	"fmt"
	"sync"

	"github.com/nats-io/nats.go/jetstream"
)

// A gate is what a handler must hold while it runs, and gives up while it waits:
//
//   - a token, if its kind has a limit;
//   - the blame, if its unit has been delivered before. That is a count in the log, which
//     stays raised if the process dies;
//   - the process's one place for a suspect, if its count is near the bound. Units that
//     merely ran beside one that kills its worker then do not run beside it again.
type gate struct {
	sync.Mutex
	token  *lease
	alone  bool // it has the place for a suspect
	away   bool
	closed bool

	mayBeBlocked bool // it keeps what it holds, but counts as waiting

	writing sync.Mutex
	blamed  bool // as the log has it; guarded by writing
}

type gates struct {
	suspect chan struct{}
	tokens  sync.Map // by kind, a jetstream.Consumer
}

func (a *attempt) limited() bool { return a.kind >= 0 && a.s.Kinds[a.kind].Limit >= 0 }
func (a *attempt) gated() bool   { return a.limited() || a.suspect() }

// suspect reports whether this is one of the unit's last two tries, and not its second.
func (a *attempt) suspect() bool { return a.tries > 0 && a.tries+3 >= a.s.Tries }

func (a *attempt) tryToPassAlone() bool {
	if a.suspect() {
		select {
		case a.s.gates.suspect <- struct{}{}:
			a.gate.alone = true
		default:
			return false
		}
	}
	return true
}

// takeToken gets one if it is needed, and reports false if the run ended first. It calls
// waiting if none is free.
func (a *attempt) takeToken(waiting func()) bool {
	if !a.limited() {
		return true
	}
	s := a.s
	tokens, ok := s.gates.tokens.Load(a.kind)
	if !ok {
		c, err := s.consumer(s.ctx, fmt.Sprint("tokens", a.kind), fmt.Sprintf("token.%d.*", a.kind))
		if !s.ok(err) {
			return false
		}
		tokens, _ = s.gates.tokens.LoadOrStore(a.kind, c)
	}
	for park := false; s.ctx.Err() == nil; park = true {
		for _, msg := range s.fetch(s.ctx, tokens.(jetstream.Consumer), 1, park) {
			if token := s.take(msg); token != nil {
				a.gate.Lock()
				defer a.gate.Unlock()
				a.gate.token = token
				return true
			}
		}
		waiting()
	}
	return false
}

func (a *attempt) Suspend() {
	a.releaseSoon(safeChildren)
	a.leaveGate(func(g *gate) { g.away = true })
	if a.retried && a.kind >= 0 {
		a.s.spawn(a.noteBlame)
	}
}

func (a *attempt) closeGate() { a.leaveGate(func(g *gate) { g.closed = true }) }

func (a *attempt) leaveGate(change func(*gate)) {
	g := &a.gate
	g.Lock()
	defer g.Unlock()
	if change(g); g.token != nil {
		a.s.release(g.token, 0)
		g.token = nil
	}
	if g.alone {
		<-a.s.gates.suspect
		g.alone = false
	}
}

func (a *attempt) Resume(ready func()) bool {
	a.gate.Lock()
	a.gate.away = false
	a.gate.Unlock()
	if a.kind < 0 || !a.limited() && !a.retried {
		return true
	}
	return !a.s.spawn(func() {
		if a.suspect() {
			select {
			case a.s.gates.suspect <- struct{}{}:
				a.gate.Lock()
				a.gate.alone = true
				a.gate.Unlock()
			case <-a.s.ctx.Done():
			}
		}
		a.takeToken(func() {})
		a.noteBlame()
		ready()
	})
}

func (a *attempt) isAway() bool {
	a.gate.Lock()
	defer a.gate.Unlock()
	return a.gate.away || a.gate.mayBeBlocked
}

func (a *attempt) SetMayBeBlocked(blocked bool) {
	a.gate.Lock()
	defer a.gate.Unlock()
	a.gate.mayBeBlocked = blocked
}

func (a *attempt) Targeted() bool {
	_, targeted := a.delivery.record.target()
	return targeted
}

// noteBlame brings the unit's count of tries into line with whether it is running.
func (a *attempt) noteBlame() {
	if a.delivery.checkLatest(); !a.chain.superseded.Load() {
		a.s.ok(a.writeBlame(a.s.ctx, func(g *gate) bool { return !g.away && !g.closed }))
	}
}

// absolve takes back the try of an attempt that ends through no fault of its own.
func (a *attempt) absolve() {
	if a.retried && a.s.c.nc.IsConnected() {
		ctx, cancel := a.s.lingering()
		defer cancel()
		_ = a.writeBlame(ctx, func(*gate) bool { return false }) // at worst, the unit has one try less
	}
}

func (a *attempt) writeBlame(ctx context.Context, running func(*gate) bool) error {
	g := &a.gate
	g.writing.Lock()
	defer g.writing.Unlock()
	g.Lock()
	blamed := a.retried && running(g)
	g.Unlock()
	if blamed == g.blamed {
		return nil
	}
	r := record{subject: trySubject(a.id), number: a.tries}
	if g.blamed = blamed; blamed {
		r.number++
	}
	return a.s.add(ctx, r)
}
