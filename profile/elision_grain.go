package profile

import (
	"math"
	"slices"
	"time"

	"github.com/tarai/tarai/internal/core"
)

// Recording a fork costs about a hundred times as much as eliding it. This file finds the forks that are too
// fine-grained to time one by one, and elision.go has them elided. Sizes are counted in forks, as a permit
// counts them: a call such as plet.Let2 is one fork, and so is each item of a loop.
//
// Each kind of fork starts with a trial, in which its strands are timed. Whether a kind is fine-grained is the
// only decision that depends on the clock. It uses the mean of many strands, without the longest few, so that a
// pause of the process does not change the shape of the graph.

const (
	// defaultFineGrain is the mean work per fork below which forks are fine-grained.
	defaultFineGrain = 1500 * time.Nanosecond
	// firstTrial is how many forks the first trial times. If they are not fine-grained, another trial follows,
	// twice as long.
	firstTrial = 1 << 10
	// A strand is slow if it takes more than slowFactor times as long as fine-grained work may.
	slowFactor = 8
	// A slow strand adds slowPenalty to its kind's slowness, or more if it is a summary. Any other strand
	// subtracts one. At slowLimit the kind stops being fine-grained, and has a new trial.
	slowPenalty, slowLimit = 4, 128
	// An operand counts as allocating if more than allocatingBytes were first seen in it. A kind counts as
	// allocating if one in allocatingShare of its operands does.
	allocatingBytes, allocatingShare = 512, 16
	// seriesBytes is like allocatingBytes, for each fork of a series. It is smaller, because the memory of a
	// series may accumulate.
	seriesBytes = 64
)

// An elider is the part of a recorder that knows which forks are fine-grained.
type elider struct {
	fineGrain time.Duration // the mean work per fork below which forks are elided; zero if none are to be
	kinds     []*forkKind
	bySite    map[[2]int]*forkKind // by site and function
	forks     int64                // how many there have been, recorded or elided
	version   int                  // increases when a kind's fineGrained or children change
}

// A forkKind stands for the forks of one function at one site.
type forkKind struct {
	site     int
	function core.FuncID

	fineGrained  bool
	trial        trial
	slowness     int   // see slowPenalty
	atTrial      Site  // the site's counts when the kind was found to be fine-grained
	forksAtTrial int64 // how many forks had been recorded at the site by then

	work, elidedWork        time.Duration // in all, and the part that is in summaries
	recorded, rescaled      int64         // how many forks were recorded, and how many of them rescale has seen
	elided                  float64       // how many forks were elided; an estimate
	batched                 int64         // how many items ran in batches
	batchedKept             int64         // how many of those items were speculative, not counting the first of each batch
	operands, allocating    int64         // how many operands have ended, and how many of them were allocating
	sequential              bool          // one of its operands has forked again after a join
	sizeByLevel             []int64       // by frame level, about the size of the largest recent operand, or zero
	itemSize                int64         // the same for a loop's items, at any level
	modelForks, modelHeight int64         // the size and height of its largest operand that had nothing elided

	children []*forkKind // the kinds that its operands fork
	cover    cover       // cached by coverOf
	shared   sharedState
}

// A trial times the strands of a number of forks, to decide whether their kind is fine-grained.
type trial struct {
	length, forks int64 // how many forks to time, and how many have been
	work          time.Duration
	longest       [3]time.Duration // the longest strands, in increasing order; they are not in work
}

// A cover is the set of fine-grained kinds that a permit allows: those that are forked under some operand.
type cover struct {
	version   int // the elider's version when the cover was made
	kinds     []*forkKind
	functions []core.FuncID
}

func (e *elider) kindOf(site, function int) *forkKind {
	k := e.bySite[[2]int{site, function}]
	if k == nil {
		if e.bySite == nil {
			e.bySite = map[[2]int]*forkKind{}
		}
		k = &forkKind{site: site, function: core.FuncID(function), trial: trial{length: firstTrial}}
		e.bySite[[2]int{site, function}], e.kinds = k, append(e.kinds, k)
	}
	return k
}

// timeStrand notes the cost of a strand of kind k, in which the given number of forks were elided.
func (e *elider) timeStrand(k *forkKind, cost time.Duration, forks int64) {
	if !k.fineGrained {
		if t := &k.trial; cost <= t.longest[0] {
			t.work += cost
		} else {
			t.work += t.longest[0]
			t.longest[0] = cost
			slices.Sort(t.longest[:])
		}
		return
	}
	if cost <= slowFactor*e.fineGrain*time.Duration(max(forks, 1)) {
		k.slowness = max(k.slowness-1, 0)
	} else if k.slowness += slowPenalty * int(min(1+forks/8, 8)); k.slowness >= slowLimit {
		k.fineGrained, k.slowness, k.trial = false, 0, trial{length: firstTrial}
		e.version++
	}
}

// countRecorded counts one recorded fork of kind k, and ends k's trial if the fork completes it.
func (r *recorder) countRecorded(k *forkKind) {
	r.forks++
	if k.recorded++; k.fineGrained || r.fineGrain == 0 || k.function == core.NoFuncID {
		return
	}
	if k.trial.forks++; k.trial.forks < k.trial.length {
		return
	}
	if k.fineGrained = k.trial.work < r.fineGrain*time.Duration(k.trial.forks); k.fineGrained {
		k.atTrial, k.forksAtTrial = r.sites.list[k.site], r.recordedAt(k.site)
		r.version++
	}
	k.trial = trial{length: 2 * k.trial.length}
}

func (e *elider) recordedAt(site int) (forks int64) {
	for _, k := range e.kinds {
		if k.site == site {
			forks += k.recorded
		}
	}
	return forks
}

// mayElide reports whether operands of k may become summaries. The profile would miss memory that is allocated
// and dropped inside a summary. So operands that allocate are recorded until their strands are about to be
// merged anyway.
func (r *recorder) mayElide(k *forkKind) bool {
	return k != nil && k.fineGrained && (k.allocating*allocatingShare < k.operands || r.mayElideAllocating(k))
}

// mayElideAllocating reports whether fine-grained forks of k may be elided although they allocate. If not, it
// sets Unelided at their site.
func (r *recorder) mayElideAllocating(k *forkKind) bool {
	if r.isNearlyFull() {
		return true
	}
	r.sites.list[k.site].Unelided = true
	return false
}

func (l *strandLog) isNearlyFull() bool { return l.count >= int64(l.limit-l.limit/8) }

// coverOf returns the kinds that may be elided in an operand of k.
func (r *recorder) coverOf(k *forkKind) *cover {
	if k.cover.version != r.version {
		k.cover = cover{version: r.version}
		k.cover.add(k.children)
	}
	return &k.cover
}

// add adds the fine-grained kinds among kinds, and the fine-grained kinds under them.
func (c *cover) add(kinds []*forkKind) {
	for _, k := range kinds {
		if k.fineGrained && !slices.Contains(c.kinds, k) {
			c.kinds, c.functions = append(c.kinds, k), append(c.functions, k.function)
			c.add(k.children)
		}
	}
}

// spanShare estimates span divided by work, for an operand with the given number of forks. It assumes that
// height grows as a power of size. The power is nearly zero for a bushy tree, and one for a chain.
func (k *forkKind) spanShare(forks int64) float64 {
	if k.modelForks < 2 || forks < 2 {
		return 1
	}
	power := math.Log(float64(k.modelHeight)) / math.Log(float64(k.modelForks))
	return min(math.Pow(float64(forks), power-1), 1)
}

// rescale reduces the costs of the short strands that were logged, since the last merge, at sites that have
// elided forks. Their measured cost is mostly that of recording, so they get the same work per fork as the
// elided forks.
func (r *recorder) rescale() {
	const short = 20 * time.Microsecond
	measured, expected := map[int]time.Duration{}, map[int]time.Duration{}
	for _, k := range r.kinds {
		if elided := k.elided + float64(k.batched); elided >= minSmallOperand {
			expected[k.site] += time.Duration(float64(k.elidedWork) / elided * float64(k.recorded-k.rescaled))
		}
		k.rescaled = k.recorded
	}
	strands := r.strands[len(r.numbers):]
	isOverstated := func(s *Strand) bool {
		_, hasElided := expected[s.Site]
		return hasElided && s.Summary == nil && !s.Waits && s.Fate != Wasted && s.Cost < short
	}
	for i := range strands {
		if s := &strands[i]; isOverstated(s) {
			measured[s.Site] += s.Cost
		}
	}
	for i := range strands {
		if s := &strands[i]; isOverstated(s) && expected[s.Site] < measured[s.Site] {
			s.Cost = time.Duration(math.Round(float64(s.Cost) * ratio(expected[s.Site], measured[s.Site])))
		}
	}
}

// countElided adds the elided forks to the counts of their sites. It assumes that they had the same proportions
// of calls and speculations as the forks of their trials.
func (r *recorder) countElided() {
	for _, k := range r.kinds {
		site := &r.sites.list[k.site]
		like := func(inTrial int64) int64 {
			return int64(math.Round(k.elided * float64(inTrial) / float64(max(k.forksAtTrial, 1))))
		}
		site.Elided += int64(math.Round(k.elided)) + k.batched
		site.Calls += like(k.atTrial.Calls)
		site.Kept += like(k.atTrial.Kept) + k.batchedKept
		site.Discarded += like(k.atTrial.Discarded)
	}
}
