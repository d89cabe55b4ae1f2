package profile

import (
	"math"
	"slices"
	"time"

	"github.com/tarai/tarai/internal/core"
)

// Recording a fork costs about a hundred times as much as eliding it. This file finds the forks that are too dense to
// time one by one, and elision.go has them elided. Sizes are counted as a permit counts them, and called forks:
// a let is one, and so is each item of a loop.
//
// Whether a kind of fork is dense is the only decision that depends on the clock. It is made on the mean of many
// strands, without the longest, so that a pause does not change the shape of the graph.

const (
	// denseFork is the most work that a dense fork may have, on average.
	denseFork = 1500 * time.Nanosecond
	// firstTrial is how many forks are timed at first. After each failure the trial is twice as long.
	firstTrial = 1 << 10
	// slowFactor is how many times slower than dense work a strand must be to count against its kind.
	slowFactor = 8
	// Each slow strand adds slowPenalty, or more if it is a summary, and each other takes away one. At slowLimit the kind is tried again.
	slowPenalty, slowLimit = 4, 128
	// An operand is heavy if more than heavyBytes were first seen in it, and a kind is if one operand in heavyShare was.
	heavyBytes, heavyShare = 512, 16
	// seriesBytes is the most that may be first seen for each fork of a series. It is less, since it may accumulate.
	seriesBytes = 64
)

// An elider is what a recorder knows of the density of its program.
type elider struct {
	denseFork time.Duration // zero if nothing is to be elided
	kinds     []*forkKind
	bySite    map[[2]int]*forkKind
	forks     int64 // so far, recorded or elided
	changes   int   // how often a kind has changed its density or been found under another
}

// A forkKind stands for the forks of one function at one site.
type forkKind struct {
	site     int
	function core.FuncID

	dense    bool
	trial    trial
	slowness int
	atTrial  Site  // the site's counts when it was found dense
	tried    int64 // and its recorded forks

	work, elidedWork        time.Duration // in all, and in summaries
	recorded, repriced      int64         // forks; those whose strands have been repriced
	elided                  float64       // forks, estimated
	batched                 int64         // items
	batchedKept             int64
	operands, heavy         int64
	sequential              bool    // one of its operands has forked again after a join
	sizeByLevel             []int64 // about the largest of its last few operands; zero if there were none
	itemSize                int64   // the same for its items, at any level
	modelForks, modelHeight int64   // the size and height of its largest operand that had nothing elided

	children []*forkKind // the kinds that its operands fork
	cover    cover
	shared   sharedState
}

// A trial times the strands of some forks.
type trial struct {
	length, forks int64
	work          time.Duration
	longest       [3]time.Duration // in increasing order; they are not in work
}

// A cover is the dense kinds that are found under one, which a permit for that must allow.
type cover struct {
	changes   int // the elider's, when it was made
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

// timeStrand notes a strand of k's, under which so many forks were elided.
func (e *elider) timeStrand(k *forkKind, cost time.Duration, forks int64) {
	if !k.dense {
		if t := &k.trial; cost <= t.longest[0] {
			t.work += cost
		} else {
			t.work += t.longest[0]
			t.longest[0] = cost
			slices.Sort(t.longest[:])
		}
		return
	}
	if cost <= slowFactor*e.denseFork*time.Duration(max(forks, 1)) {
		k.slowness = max(k.slowness-1, 0)
	} else if k.slowness += slowPenalty * int(min(1+forks/8, 8)); k.slowness >= slowLimit {
		k.dense, k.slowness, k.trial = false, 0, trial{length: firstTrial}
		e.changes++
	}
}

// countRecorded counts one fork of k's, and ends its trial if that was the last.
func (r *recorder) countRecorded(k *forkKind) {
	r.forks++
	if k.recorded++; k.dense || r.denseFork == 0 || k.function == core.NoFuncID {
		return
	}
	if k.trial.forks++; k.trial.forks < k.trial.length {
		return
	}
	if k.dense = k.trial.work < r.denseFork*time.Duration(k.trial.forks); k.dense {
		k.atTrial, k.tried = r.sites.list[k.site], r.recordedAt(k.site)
		r.changes++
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

// mayElide reports whether operands of k may become summaries. The heap graph would lose what lives and dies inside
// those, so operands that are seen to allocate are recorded until their strands are about to be merged anyway.
func (r *recorder) mayElide(k *forkKind) bool {
	return k != nil && k.dense && (k.heavy*heavyShare < k.operands || r.mayElideHeavy(k))
}

// mayElideHeavy reports whether dense forks of k may be elided although they allocate, and notes it at their site if not.
func (r *recorder) mayElideHeavy(k *forkKind) bool {
	if r.isNearlyFull() {
		return true
	}
	r.sites.list[k.site].Unelided = true
	return false
}

func (l *log) isNearlyFull() bool { return l.count >= int64(l.limit-l.limit/8) }

// coverOf returns the kinds that may be elided in an operand of k.
func (r *recorder) coverOf(k *forkKind) *cover {
	if k.cover.changes != r.changes {
		k.cover = cover{changes: r.changes}
		k.cover.add(k.children)
	}
	return &k.cover
}

// add covers those of kinds that are dense, and the dense kinds under them.
func (c *cover) add(kinds []*forkKind) {
	for _, k := range kinds {
		if k.dense && !slices.Contains(c.kinds, k) {
			c.kinds, c.functions = append(c.kinds, k), append(c.functions, k.function)
			c.add(k.children)
		}
	}
}

// spanShare estimates the part of its work that is on the critical path of an operand with so many forks.
// Height is taken to grow as a power of size, which is nearly zero for a bushy tree and one for a chain.
func (k *forkKind) spanShare(forks int64) float64 {
	if k.modelForks < 2 || forks < 2 {
		return 1
	}
	power := math.Log(float64(k.modelHeight)) / math.Log(float64(k.modelForks))
	return min(math.Pow(float64(forks), power-1), 1)
}

// reprice scales down the short strands of dense sites that were logged since the last summarising.
// What was measured of them is mostly the cost of recording, so they get the work per fork of the elided ones.
func (r *recorder) reprice() {
	const short = 20 * time.Microsecond
	measured, price := map[int]time.Duration{}, map[int]time.Duration{}
	for _, k := range r.kinds {
		if elided := k.elided + float64(k.batched); elided >= minSmallOperand {
			price[k.site] += time.Duration(float64(k.elidedWork) / elided * float64(k.recorded-k.repriced))
		}
		k.repriced = k.recorded
	}
	strands := r.strands[len(r.numbers):]
	isBlurred := func(s *Strand) bool {
		_, priced := price[s.Site]
		return priced && s.Summary == nil && !s.Waits && s.Fate != Wasted && s.Cost < short
	}
	for i := range strands {
		if s := &strands[i]; isBlurred(s) {
			measured[s.Site] += s.Cost
		}
	}
	for i := range strands {
		if s := &strands[i]; isBlurred(s) && price[s.Site] < measured[s.Site] {
			s.Cost = time.Duration(math.Round(float64(s.Cost) * ratio(price[s.Site], measured[s.Site])))
		}
	}
}

// countElided adds the elided forks to their sites, which are taken to have called and speculated as in their trials.
func (r *recorder) countElided() {
	for _, k := range r.kinds {
		site := &r.sites.list[k.site]
		like := func(inTrial int64) int64 {
			return int64(math.Round(k.elided * float64(inTrial) / float64(max(k.tried, 1))))
		}
		site.Elided += int64(math.Round(k.elided)) + k.batched
		site.Calls += like(k.atTrial.Calls)
		site.Kept += like(k.atTrial.Kept) + k.batchedKept
		site.Discarded += like(k.atTrial.Discarded)
	}
}
