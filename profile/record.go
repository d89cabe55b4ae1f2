package profile

import (
	"context"
	"fmt"
	"sync"
	"time"

	"github.com/tarai/tarai/internal/core"
	"github.com/tarai/tarai/internal/misuse"
	"github.com/tarai/tarai/internal/profhook"
)

// DefaultLimit is how many strands a recording keeps, unless [Limit] says otherwise.
const DefaultLimit = 1 << 18

// Option configures [Record].
type Option func(*config)

type config struct {
	limit      int
	noHeap     bool
	noSampling bool
	fineGrain  time.Duration // see elider.fineGrain
	inBubble   bool          // for tests: elide even under synctest, where recording takes no time
}

// Limit sets how many strands are kept before neighbouring strands are merged into summaries. The limit must be
// from 16 to [MaxStrands]. Recording takes about 400 bytes for each strand.
func Limit(strands int) Option { return func(c *config) { c.limit = strands } }

// WithoutHeap records no memory use and looks for no [Sharing], and so reads none of the program's data.
// Recording is then quicker.
func WithoutHeap() Option { return func(c *config) { c.noHeap = true } }

// WithoutSampling keeps [Record] from running discarded operands to measure them, so their cost is estimated.
// Use it if the operands are slow to notice an abort.
func WithoutSampling() Option { return func(c *config) { c.noSampling = true } }

// WithoutElision records every fork, however fine-grained. The graph is then complete, and its shape never
// depends on timing. But the work that is measured for a fine-grained program is mostly the cost of recording.
func WithoutElision() Option { return func(c *config) { c.fineGrain = 0 } }

// Record runs fn as sched.Run does, and also returns its profile, even if fn fails. If fn panics, the error is
// a [*PanicError]. If fn calls Goexit, the error is [ErrGoexit], unless the caller is a task or is locked to
// its thread. In those two cases fn runs on the caller's goroutine, and the Goexit ends that goroutine.
//
// The program runs serially: operands from left to right, and futures when they are read. So each strand is
// timed alone, and the graph of a deterministic program always has the same shape. Limits set by sched.Workers
// have no effect on the graph. After an operand has been discarded, Record may run it for a while, to see how
// much time it would waste. Where forks prove to be less than 1.5 µs apart, small operands run as plain calls,
// as they do in an ordinary run, and each becomes one [Summary].
//
// Forks on goroutines that the program starts itself are not recorded. A wait outside Tarai counts as work,
// unless it is wrapped in sched.Blocking.
func Record[T any](ctx context.Context, fn func(context.Context) (T, error), opts ...Option) (value T, p *Profile, err error) {
	misuse.Check("profile.Record", ctx, fn == nil)
	c := config{limit: DefaultLimit, fineGrain: defaultFineGrain}
	for _, opt := range opts {
		opt(&c)
	}
	if c.limit < 16 || c.limit > MaxStrands {
		return value, nil, fmt.Errorf("profile: Limit(%d): need 16 to %d strands", c.limit, MaxStrands)
	}
	r := newRecorder(c)
	r.sites.list[0].Calls++
	th := r.newThread(frame{}, nil)
	err = survivingGoexit(ctx, func() (err error) {
		profhook.With(th, func() {
			th.startClock()
			value, err = runCatching(ctx, func(ctx context.Context) (T, error) {
				th.startClock() // again, so that the scheduler's setup does not count as work
				return fn(ctx)
			}, core.RunOptions{})
		})
		return err
	})
	return value, th.finishProgram(profhook.Value(value)), err
}

// Bytes stands, in [Declare], for memory that Go's types do not show, such as a C library's.
type Bytes int64

// Declare tells the recording, if there is one, that the calling task can use v until it returns. It is for
// memory that passes through no fork or join, such as a buffer or data that operands capture. v is sized by
// following its pointers, as a result is, so shared data still counts once.
func Declare[T any](ctx context.Context, v T) {
	misuse.Check("profile.Declare", ctx, false)
	if th := profhook.Current(); th != nil {
		th.Hold(new(v))
	}
}

// A recorder is the state that the threads of one recording share. The threads seldom run at the same time, so
// one lock guards all of the recorder, and the threads' frames too.
type recorder struct {
	sync.Mutex
	strandLog
	sites  siteTable
	memory *memory // nil under WithoutHeap
	elider
	forked forkedOperands

	began             time.Time
	clockCost         time.Duration // what reading the clock costs
	work              time.Duration // the cost of all the strands so far
	sampled           time.Duration // the time spent running discarded operands
	running           int           // how many threads may be in the user's code
	unrecordedFutures int           // how many futures that unrecorded goroutines made are unfinished
	shallow           int64         // see Profile.Shallow
	contention        contention
	finished          bool // Record has returned, or is about to
	noSampling        bool
}

func newRecorder(c config) *recorder {
	r := &recorder{strandLog: strandLog{limit: c.limit}, began: time.Now(), clockCost: time.Second, noSampling: c.noSampling}
	r.contention = newContention(r.began)
	if !r.contention.fake || c.inBubble {
		r.fineGrain = c.fineGrain
	}
	if r.sites.caller(0); len(r.sites.list) == 0 { // Record was called by a go statement, so it has no caller
		r.sites.list = []Site{{Call: "profile.Record"}}
	}
	if !c.noHeap {
		r.memory = newMemory()
	}
	for range 64 {
		before := r.now()
		r.clockCost = min(r.clockCost, r.now()-before)
	}
	return r
}

func (r *recorder) now() time.Duration { return time.Since(r.began) }

// append logs a strand. If the log is then full, it merges strands to make room.
func (r *recorder) append(s Strand, owner *future, after []link) mark {
	m := r.strandLog.append(s, owner, after)
	if len(r.strands) >= r.limit {
		r.heap = r.memory.closeUnused(r.heap, &r.strandLog, false)
		r.rescale()
		r.summarise(r.sites.list)
	}
	return m
}
