package core

import (
	"time"

	"github.com/tarai/tarai/internal/goruntime"
	"github.com/tarai/tarai/internal/profhook"
)

// A prediction was wrong if a processor stayed idle for long while the permit kept work from being stolen.
//
// After a wrong prediction about an operand, the scheduler publishes its next forks, until publishing has cost
// about as much time as was lost. After a wrong prediction about a series, the idle time may have been due to
// serial work that followed the series. So the only penalty is that the next series must be longer.

const (
	// backoffShare is how many operands a worker takes at a time from those that its scheduler must publish.
	backoffShare = 1 << 10
	// Each wrong prediction multiplies the required length of a series by 1<<seriesPenalty, up to
	// 1<<maxSeriesShift in all.
	seriesPenalty, maxSeriesShift = 4, 12
)

// mayPredict reports whether w may grant a permit. It may not while it is backing off, while an interrupted
// permit awaits reviewPrediction, or while it is being recorded.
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

// reviewPrediction is called after a permit has ended. It backs off if the prediction was wrong. Owner only.
func (w *worker) reviewPrediction(p *permit) {
	used, since := p.used, p.idleSince.Load()
	if p.used = false; since == 0 {
		return
	}
	p.idleSince.Store(0)
	switch idle := now() - time.Duration(since); {
	case !used || idle < smallTime || !processorIsIdle(): // if none is idle, this goroutine may only have been waiting for one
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
