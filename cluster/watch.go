package cluster

import (
	"maps"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/nats-io/nats.go"
)

// A watch waits for a note. It hears of that at once unless a connection or a leader is
// lost, so if it matters, it is also looked for in the log now and then.
type watch struct {
	subject string
	found   func(*record) // called once at most
	sub     *nats.Subscription
	polled  atomic.Bool
}

type watches struct {
	sync.Mutex
	open map[*watch]struct{}
}

func (s *session) watch(subject string, found func(*record)) (w *watch, err error) {
	w = &watch{subject: subject, found: found}
	s.watches.Lock()
	defer s.watches.Unlock()
	if w.sub, err = s.c.nc.Subscribe(s.prefix+live+subject, func(m *nats.Msg) { s.deliver(w, s.parse(subject, 0, m.Header, m.Data)) }); err != nil {
		return nil, err
	}
	if s.watches.open == nil {
		s.watches.open = map[*watch]struct{}{}
	}
	s.watches.open[w] = struct{}{}
	return w, nil
}

// drop ends w, and reports false if it had ended.
func (ws *watches) drop(w *watch) bool {
	ws.Lock()
	defer ws.Unlock()
	_, open := ws.open[w]
	if open {
		delete(ws.open, w)
		_ = w.sub.Unsubscribe() // which fails only if the connection has closed
	}
	return open
}

func (ws *watches) all() []*watch {
	ws.Lock()
	defer ws.Unlock()
	return slices.Collect(maps.Keys(ws.open))
}

func (ws *watches) dropAll() {
	for _, w := range ws.all() {
		ws.drop(w)
	}
}

func (s *session) deliver(w *watch, r *record) {
	if s.watches.drop(w) {
		w.found(r)
	}
}

// look asks the log for w's note, and reports whether it could.
func (s *session) look(w *watch) bool {
	r, err := s.last(s.ctx, w.subject)
	if r != nil {
		s.deliver(w, r)
	}
	return s.ok(err)
}

// pollWatches looks for a few notes, other ones each time.
func (s *session) pollWatches() {
	const most = 256
	polled := slices.DeleteFunc(s.watches.all(), func(w *watch) bool { return !w.polled.Load() })
	for _, w := range polled[:min(len(polled), most)] {
		if !s.look(w) {
			return
		}
	}
}
