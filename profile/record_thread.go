package profile

import (
	"time"

	"github.com/tarai/tarai/internal/profhook"
)

// A thread is the [profhook.Thread] of the program or of one future. Its exported methods implement that
// interface, and are described there. They stop the clock before they do anything and start it again
// afterwards, so that the cost of recording is not in the cost of a strand.
type thread struct {
	r      *recorder
	future *future  // nil for the program
	frames []*frame // a stack; the frames beyond level are kept for reuse
	level  int      // the index of the innermost open frame

	began time.Duration // when the running strand or the pause began
	lost  time.Duration // the recorder's lostSoFar at that time
	busy  bool          // the thread is paused but runs the user's code, as in sched.Blocking
	// watched has the futures whose Done channels the running strand has asked for, the first at watchedAt.
	watched   []func() profhook.Future
	watchedAt time.Duration

	elision elision
}

// A frame is a running function: the thread's own, or an operand.
type frame struct {
	site      int
	fate      Fate
	depth     int    // the Depth of its strands
	until     int64  // the number of the strand that is its next strand's Until, or zero
	after     []link // the edges into its next strand
	first     int64  // none of its strands has a lower number
	onlyForks bool   // it only forks again, and runs none of the user's code
	holdings
	subtree
	identity identity

	fork fork // the latest fork that it has made
}

// A fork is the state of one fork, from the thread's Fork to its Join.
type fork struct {
	site   int
	last   mark          // the strand that ended at the fork
	origin mark          // the strand from which the next operand is forked
	ends   []link        // the join edges from the operands so far
	work   time.Duration // the recorder's work at the fork

	profhook.Fork
	kind       *forkKind   // nil until Describe
	operands   subtree     // the operands' total of forks, and the greatest of their heights
	inspection *inspection // nil unless the fork is being inspected for sharing
	next       identity    // of the operand that is about to begin
}

func (r *recorder) newThread(root frame, f *future) *thread {
	r.running++
	r.checkContention()
	root.first = r.count
	return &thread{r: r, future: f, lost: r.lostSoFar(), frames: []*frame{&root}}
}

func (t *thread) top() *frame { return t.frames[t.level] }

// enter locks the recorder, and returns the time at which the user's code stopped.
func (t *thread) enter() time.Duration {
	now := t.r.now()
	t.r.Lock()
	return now
}

// leave unlocks the recorder, and starts the clock of the next strand.
func (t *thread) leave() {
	t.lost = t.r.lostSoFar()
	t.r.Unlock()
	t.startClock()
}

func (t *thread) startClock() { t.began = t.r.now() }

// endStrand logs the running strand, which ended at now.
func (t *thread) endStrand(now time.Duration) mark {
	if len(t.watched) > 0 {
		t.splitStrandAtWatch(now)
	}
	// Subtract the cost of reading the clock, but leave even the shortest strand a nanosecond.
	cost := max(t.r.contention.clock(now)-(t.began-t.lost)-t.r.clockCost, min(t.r.clockCost, 1))
	t.r.work += cost
	return t.log(t.finishedStrand(cost))
}

// endLastStrand is endStrand for the last strand of a frame. It also joins the frame's unjoined forks.
func (t *thread) endLastStrand(now time.Duration) mark {
	last := t.endStrand(now)
	if t.top().joinUnjoined() {
		return t.log(Strand{})
	}
	return last
}

// log adds s as the next strand of the innermost frame.
func (t *thread) log(s Strand) mark {
	f := t.top()
	if s.Site, s.Fate, s.Depth = f.site, f.fate, f.depth; f.until != 0 {
		s.Until, f.until = t.r.index(f.until), 0
	}
	m := t.r.append(s, t.future, f.after)
	f.after = append(f.after[:0], link{m, NextEdge})
	return m
}

// logForkStrand adds a strand of no cost that belongs to the innermost frame's fork, but to none of its
// operands.
func (t *thread) logForkStrand(after ...link) mark {
	f := t.top()
	return t.r.append(Strand{Site: f.fork.site, Fate: f.fate, Depth: f.depth}, t.future, after)
}

func (t *thread) Fork(input any) int {
	now := t.enter()
	defer t.r.Unlock()
	site := t.r.sites.caller(t.top().site)
	t.r.sites.list[site].Calls++
	t.sweep(false)
	t.hold(t.level, t.size(input, site))
	t.fork(site, t.endStrand(now))
	return t.level
}

func (t *thread) fork(site int, last mark) {
	f := t.top()
	f.fork = fork{site: site, last: last, origin: last, ends: f.fork.ends[:0], work: t.r.work}
}

func (t *thread) Describe(d profhook.Fork) {
	t.r.Lock()
	defer t.r.Unlock()
	f := t.top()
	f.fork.Fork, f.fork.kind = d, t.r.kindOf(f.fork.site, d.Function)
	t.countFork()
}

// push opens the frame of an operand.
func (t *thread) push(speculative, onlyForks bool) {
	parent := t.top()
	if t.level++; t.level == len(t.frames) {
		t.frames = append(t.frames, new(frame))
	}
	f := t.top()
	f.site, f.fate, f.first, f.onlyForks = parent.fork.site, parent.fate, t.r.count, onlyForks
	f.after = append(f.after[:0], link{parent.fork.origin, ForkEdge})
	f.subtree, f.identity = subtree{unjoined: f.unjoined[:0]}, identity{}
	if f.depth = parent.depth; !onlyForks {
		f.depth++
	}
	if ends := parent.fork.ends; speculative {
		f.fate, f.until = Kept, ends[len(ends)-1].number
	}
}

// pop closes the innermost frame, whose last strand is last.
func (t *thread) pop(last mark) {
	t.level--
	fork := &t.top().fork
	fork.ends = t.addEnd(fork.ends, link{last, JoinEdge})
}

// addEnd adds to a list of strands that are to be joined. The items of a long loop are joined a few at a time,
// so that the list does not grow with the loop.
func (t *thread) addEnd(ends []link, end link) []link {
	if len(ends) >= 4 {
		ends = append(ends[:0], link{t.logForkStrand(ends...), JoinEdge})
	}
	return append(ends, end)
}

func (t *thread) Begin(speculative bool, argument any) {
	t.r.Lock()
	defer t.leave()
	t.begin(speculative, argument)
	t.elideIfSmall()
}

func (t *thread) begin(speculative bool, argument any) {
	fork := &t.top().fork
	fork.inspection.compare()
	t.push(speculative, false)
	t.top().kind, t.top().identity, fork.next = fork.kind, fork.next, identity{}
	blocks := t.size(argument, fork.site)
	backdate(blocks, t.r.count, fork.last.number)
	t.hold(t.level, blocks)
	if speculative {
		t.r.sites.list[fork.site].Kept++
	}
}

func (t *thread) End(result any) {
	now := t.enter()
	defer t.r.Unlock()
	t.end(now, result)
}

func (t *thread) end(now time.Duration, result any) {
	caller := t.level - 1
	for t.frames[caller].onlyForks {
		caller--
	}
	t.hold(caller, t.size(result, t.top().site))
	fresh := t.top().fresh
	t.release()
	last := t.endLastStrand(now)
	t.frames[t.level-1].fork.inspection.noteEnd(t.top())
	t.countOperand(fresh)
	t.r.forked.noteOperand(t.top())
	t.pop(last)
}

func (t *thread) Split() {
	t.r.Lock()
	defer t.r.Unlock()
	whole := &t.top().fork
	t.push(false, true)
	t.fork(t.top().site, t.log(Strand{}))
	half := &t.top().fork
	half.Fork, half.kind, half.inspection = whole.Fork, whole.kind, whole.inspection
}

func (t *thread) Merge() {
	t.r.Lock()
	defer t.r.Unlock()
	t.merge()
}

func (t *thread) merge() {
	t.join()
	t.frames[t.level-1].fork.operands.addOperand(&t.top().subtree)
	t.release()
	t.pop(t.log(Strand{}))
}

func (t *thread) Advance() {
	t.r.Lock()
	defer t.r.Unlock()
	fork := &t.top().fork
	fork.origin = t.logForkStrand(link{fork.origin, ForkEdge})
}

func (t *thread) BeginGather() {
	t.r.Lock()
	defer t.leave()
	fork := &t.top().fork
	t.push(false, false)
	t.top().depth--
	t.top().after, fork.ends = append(t.top().after[:0], fork.ends...), fork.ends[:0]
}

func (t *thread) Discard(operands int, sample profhook.Sampler) {
	t.r.Lock()
	defer t.r.Unlock()
	fork := &t.top().fork
	if len(fork.ends) == 0 {
		return // no operand ran, because the fork's context had ended
	}
	s := t.r.wastedStrand(fork.site, fork.work, sample)
	s.Until, s.Depth = t.r.index(fork.ends[len(fork.ends)-1].number), t.top().depth+1
	if fork.Loop {
		s.Items = operands
	}
	t.r.sites.list[fork.site].Discarded++
	t.r.append(s, nil, []link{{fork.origin, ForkEdge}})
}

func (t *thread) Join(level int, output any) {
	now := t.enter()
	defer t.leave()
	for t.level > level {
		if t.top().onlyForks {
			t.merge()
		} else {
			t.end(now, nil)
		}
	}
	fork := &t.top().fork
	blocks := t.size(output, fork.site)
	backdate(blocks, t.r.count, fork.last.number+1)
	t.hold(level, blocks)
	t.join()
	t.elideIfSeries()
}

func (t *thread) join() {
	f := t.top()
	f.addFork(&f.fork.operands)
	f.fork.inspection = nil
	if !f.underElided {
		f.after = append(f.after, f.fork.ends...)
		return
	}
	for _, end := range f.fork.ends {
		f.unjoined = t.addEnd(f.unjoined, end)
	}
}

func (t *thread) Hold(value any) {
	now := t.enter()
	defer t.leave()
	site := t.r.sites.caller(t.top().site)
	// Start a new strand for each value. Otherwise the buffers of a loop would all seem to be in use at once.
	t.sweep(true)
	t.endStrand(now)
	if bytes, ok := value.(*Bytes); !ok {
		t.hold(t.level, t.size(value, site))
	} else if t.r.memory != nil {
		t.declare(int64(*bytes), site)
	}
}

// wastedStrand returns the strand for discarded work that could have started when the recorder's work was
// since. If sample is not nil, it may run the work to measure it, and it unlocks the recorder meanwhile. All
// the samples together take at most half as long as the program's own work.
func (r *recorder) wastedStrand(site int, since time.Duration, sample profhook.Sampler) Strand {
	const worthSampling = 10 * time.Microsecond
	s := Strand{Site: site, Fate: Wasted, Cost: r.work - since, Guessed: true}
	if budget := min(s.Cost, r.work/2-r.sampled); sample != nil && !r.noSampling && budget >= worthSampling {
		began := r.now()
		r.Unlock()
		took, finished := sample(budget)
		r.Lock()
		if r.sampled += r.now() - began; finished {
			s.Cost, s.Guessed = took, false
		}
	}
	return s
}
