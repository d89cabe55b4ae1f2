package session

import (
	"maps"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/nats-io/nats.go"

	"github.com/tarai/tarai/cluster/internal/runlog"
)

// A watch waits for one notification: an answer or an abort. The live message normally arrives at once, but it is
// lost if a connection or a leader is. So a watch that something depends on is also polled in the log.
type watch struct {
	subject string
	found   func(*runlog.Record) // called at most once
	sub     *nats.Subscription
	polled  atomic.Bool
}

// watches is the set of this process's watches that have neither fired nor been cancelled.
type watches struct {
	life *lifecycle

	mu   sync.Mutex
	open map[*watch]struct{}
}

func newWatches(life *lifecycle) *watches { return &watches{life: life, open: map[*watch]struct{}{}} }

func (ws *watches) add(subject string, found func(*runlog.Record)) (*watch, error) {
	log := ws.life.log
	w := &watch{subject: subject, found: found}
	ws.mu.Lock()
	defer ws.mu.Unlock()
	sub, err := log.Subscribe(subject, func(m *nats.Msg) { ws.fire(w, log.Parse(subject, 0, m.Header, m.Data)) })
	if err != nil {
		return nil, err
	}
	w.sub, ws.open[w] = sub, struct{}{}
	return w, nil
}

// cancel ends w. It reports false if w had already fired or been cancelled.
func (ws *watches) cancel(w *watch) bool {
	ws.mu.Lock()
	defer ws.mu.Unlock()
	_, open := ws.open[w]
	if open {
		delete(ws.open, w)
		_ = w.sub.Unsubscribe() // fails only if the connection has closed
	}
	return open
}

func (ws *watches) all() []*watch {
	ws.mu.Lock()
	defer ws.mu.Unlock()
	return slices.Collect(maps.Keys(ws.open))
}

func (ws *watches) cancelAll() {
	for _, w := range ws.all() {
		ws.cancel(w)
	}
}

// fire gives w its record, unless w has ended.
func (ws *watches) fire(w *watch, r *runlog.Record) {
	if ws.cancel(w) {
		w.found(r)
	}
}

// lookUp fires w if its record is in the log. It reports false if the log could not be read.
func (ws *watches) lookUp(w *watch) bool {
	r, err := ws.life.log.Last(ws.life.ctx, w.subject)
	if r != nil {
		ws.fire(w, r)
	}
	return ws.life.check(err)
}

// poll looks up a bounded number of the polled watches. Map order is random, so each gets its turn.
func (ws *watches) poll() {
	const maxLookUps = 256
	polled := slices.DeleteFunc(ws.all(), func(w *watch) bool { return !w.polled.Load() })
	for _, w := range polled[:min(len(polled), maxLookUps)] {
		if !ws.lookUp(w) {
			return
		}
	}
}
