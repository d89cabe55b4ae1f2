package core

import (
	"time"

	"github.com/tarai/tarai/internal/goruntime"
	"github.com/tarai/tarai/internal/profhook"
)

// A guess was wrong if a processor stood idle for long while its permit hid work. After a wrong guess about
// an operand, the pool publishes its next forks, until that has cost about as much as was lost. After one about
// a series, the time may have gone to serial work that followed it, so the next series must only be longer.

const (
	// backoffShare is how many of the operands that a pool must publish a worker takes on at a time.
	backoffShare = 1 << 10
	// Each wrong guess makes a series 1<<seriesPenalty times as long, up to 1<<maxSeriesShift times.
	seriesPenalty, maxSeriesShift = 4, 12
)

// mayPredict reports whether w is not backing off, has no interrupted permit still to judge, and is not being recorded.
func (w *worker) mayPredict(p *permit) bool {
	if w.forks < p.backoffUntil || p.idleSince.Load() != 0 || profhook.Current() != nil {
		return false
	}
	backoff := w.scheduler.backoff.Load()
	if backoff != 0 {
		w.scheduler.backoff.CompareAndSwap(backoff, backoff-min(backoff, backoffShare))
		p.backoffUntil = w.forks + backoffShare
	}
	return backoff == 0
}

// reviewPrediction follows the end of a permit, and backs off if that was wrong. Owner only.
func (w *worker) reviewPrediction(p *permit) {
	used, since := p.used, p.idleSince.Load()
	if p.used = false; since == 0 {
		return
	}
	p.idleSince.Store(0)
	switch idle := now() - time.Duration(since); {
	case !used || idle < smallTime || !processorIsIdle(): // with none idle, this goroutine may only have waited for one
		p.seriesShift = max(p.seriesShift-1, 0)
	case p.kind == seriesPrediction:
		p.series, p.seriesShift = 0, min(p.seriesShift+seriesPenalty, maxSeriesShift)
	default:
		w.scheduler.backoff.Add(uint64(idle / minPublishTime))
		p.clearWindows()
	}
}

func processorIsIdle() bool {
	procs, others := goruntime.ProcessorUse()
	return others < procs
}
