package dispatch

import (
	"context"
	"maps"
	"math/rand/v2"
	"sync"
	"time"

	"github.com/tarai/tarai/internal/shared/remote"
)

const (
	lease = 5 * time.Second
	tick  = lease / ticksPerLease
)

// A network is a server in memory, which delays and loses messages. It is for use in a synctest bubble.
type network struct {
	ctx context.Context // its goroutines end with this

	mu      sync.Mutex
	random  *rand.Rand
	loss    float64 // the share of the messages that are lost
	down    bool
	links   []*fakeLink
	workers map[string]bool
	terms   uint64
}

type fakeLink struct {
	remote.Link // for the methods that the protocol does not use
	net         *network
	settings    remote.LinkSettings
	inbox       chan func()

	// These are guarded by net.mu.
	handlers map[string]func([]byte)
	cut      bool // nothing gets in or out
}

func (n *network) connect(submit bool) *fakeLink {
	n.mu.Lock()
	defer n.mu.Unlock()
	l := &fakeLink{net: n, inbox: make(chan func(), 1<<12), handlers: map[string]func([]byte){}}
	l.settings = remote.LinkSettings{Lease: lease, MaxMessage: 1 << 20}
	if submit {
		n.terms++
		l.settings.Term, l.settings.Resumed = n.terms, n.terms > 1
	}
	n.links = append(n.links, l)
	go func() {
		for {
			select {
			case deliver := <-l.inbox:
				deliver()
			case <-n.ctx.Done():
				return
			}
		}
	}()
	return l
}

func (n *network) change(change func()) {
	n.mu.Lock()
	defer n.mu.Unlock()
	change()
}

func (l *fakeLink) setCut(cut bool) { l.net.change(func() { l.cut = cut }) }

// delay holds back the messages to l for a time, as if its process were frozen.
func (l *fakeLink) delay(d time.Duration) { l.inbox <- func() { time.Sleep(d) } }

func (l *fakeLink) Settings() remote.LinkSettings { return l.settings }

func (l *fakeLink) Send(address string, message []byte) error {
	n := l.net
	n.change(func() {
		for _, to := range n.links {
			if handle := to.handlers[address]; handle != nil && !n.down && !l.cut && !to.cut && n.random.Float64() >= n.loss {
				to.inbox <- func() { handle(message) }
			}
		}
	})
	return nil
}

func (l *fakeLink) Receive(address string, handle func([]byte)) error {
	l.net.change(func() { l.handlers[address] = handle })
	return nil
}

func (l *fakeLink) Put(_ context.Context, _, key string, record []byte) error {
	l.net.change(func() {
		if len(record) > 0 {
			l.net.workers[key] = true
		} else if !l.cut {
			delete(l.net.workers, key)
		}
	})
	return nil
}

func (l *fakeLink) Keys(context.Context, string) (keys map[string]bool, _ error) {
	l.net.change(func() { keys = maps.Clone(l.net.workers) })
	return keys, nil
}
