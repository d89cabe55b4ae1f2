package session

import (
	"sync"

	"github.com/nats-io/nats.go/jetstream"
)

// permits are what a handler holds while it runs, and releases while it is suspended:
//
//   - a token, if its kind has a limit;
//   - the process's isolation permit, if the unit is suspected of killing its processes.
type permits struct {
	mu       sync.Mutex
	token    *lease
	isolated bool // it holds the isolation permit
}

// A limiter issues the permits of one process.
type limiter struct {
	life   *lifecycle
	leases *leases

	// isolation is a semaphore that lets one suspect run at a time. A unit that merely ran beside the one that
	// killed their process is then not killed with it again.
	isolation chan struct{}
	consumers sync.Map // from a kind's index to the jetstream.Consumer of its tokens
}

func newLimiter(life *lifecycle, leases *leases) *limiter {
	return &limiter{life: life, leases: leases, isolation: make(chan struct{}, 1)}
}

// leaseToken waits for a token of a kind, and returns nil if the run ends first. It calls beforeWait whenever it
// finds no token free.
func (l *limiter) leaseToken(kind int, beforeWait func()) *lease {
	ctx := l.life.ctx
	tokens, ok := l.consumers.Load(kind)
	if !ok {
		c, err := l.life.log.TokenConsumer(ctx, kind)
		if !l.life.check(err) {
			return nil
		}
		tokens, _ = l.consumers.LoadOrStore(kind, c)
	}
	for longPoll := false; ctx.Err() == nil; longPoll = true {
		for _, msg := range l.leases.pull(ctx, tokens.(jetstream.Consumer), 1, longPoll) {
			if token := l.leases.acquire(msg); token != nil {
				return token
			}
		}
		beforeWait()
	}
	return nil
}

// acquireToken waits for a token, and reports false if the run ends first.
func (p *permits) acquireToken(l *limiter, kind int, beforeWait func()) bool {
	token := l.leaseToken(kind, beforeWait)
	if token == nil {
		return false
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	p.token = token
	return true
}

// tryIsolate acquires the isolation permit, and reports false if another attempt has it.
func (p *permits) tryIsolate(l *limiter) bool {
	select {
	case l.isolation <- struct{}{}:
		p.setIsolated()
		return true
	default:
		return false
	}
}

// isolate waits for the isolation permit, or for the end of the run.
func (p *permits) isolate(l *limiter) {
	select {
	case l.isolation <- struct{}{}:
		p.setIsolated()
	case <-l.life.ctx.Done():
	}
}

func (p *permits) setIsolated() {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.isolated = true
}

// release returns whichever permits are held.
func (p *permits) release(l *limiter) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.token != nil {
		l.leases.nak(p.token, 0)
		p.token = nil
	}
	if p.isolated {
		<-l.isolation
		p.isolated = false
	}
}

func (a *attempt) isLimited() bool   { return a.kind >= 0 && a.session.log.Kinds[a.kind].Limit >= 0 }
func (a *attempt) isSuspect() bool   { return a.count.isSuspect(a.session.log.Tries) }
func (a *attempt) needsPermit() bool { return a.isLimited() || a.isSuspect() }
