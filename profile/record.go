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
	denseFork  time.Duration // zero if nothing is to be elided
	inBubble   bool          // elide even where recording takes no time
}

// Limit sets how many strands are kept before neighbours are merged into summaries. It
// must be from 16 to [MaxStrands]. Recording takes about 400 bytes for each.
func Limit(strands int) Option { return func(c *config) { c.limit = strands } }

// WithoutHeap records no heap graph and looks for no [Sharing], and so reads none of the program's data.
// Recording is then quicker.
func WithoutHeap() Option { return func(c *config) { c.noHeap = true } }

// WithoutSampling never runs discarded operands, so their cost is guessed. Use it if they
// are slow to notice an abort.
func WithoutSampling() Option { return func(c *config) { c.noSampling = true } }

// WithoutElision records every fork, however dense. The graph is then complete and its shape never
// depends on a time, but the work of a dense program is mostly the cost of recording.
func WithoutElision() Option { return func(c *config) { c.denseFork = 0 } }

// Record is sched.Run that also returns the profile of fn, even with an error. If fn panics,
// the error is a [*PanicError]. If it calls Goexit, the error is [ErrGoexit], unless the caller is
// a task or is locked to its thread: then fn runs on the caller's goroutine, and ends that.
//
// It runs the program serially, so that each strand is timed alone and the graph of a
// deterministic program always has the same shape: operands from left to right, and futures
// when they are read. Limits set by sched.Workers have no effect on the graph. A discarded
// operand may be run for a while afterwards, to see what it would waste. Where forks prove to be
// less than 1.5 µs apart, small operands run as plain calls, as they do in an ordinary
// run, and each becomes one summary.
//
// What the program does on goroutines of its own is not recorded, and a wait that Tarai
// is not told of, through sched.Blocking, counts as work.
func Record[T any](ctx context.Context, fn func(context.Context) (T, error), opts ...Option) (value T, p *Profile, err error) {
	misuse.Check("profile.Record", ctx, fn == nil)
	c := config{limit: DefaultLimit, denseFork: denseFork}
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
			th.resume()
			value, err = runCatching(ctx, func(ctx context.Context) (T, error) {
				th.resume() // setting up is no part of the program
				return fn(ctx)
			}, core.RunOptions{})
		})
		return err
	})
	return value, th.finishProgram(profhook.Value(value)), err
}

// Bytes stands, in [Declare], for memory that Go's types do not show, such as a C library's.
type Bytes int64

// Declare tells the recording, if there is one, that the calling task can use v until it
// returns. It is for memory that passes through no fork or join: a buffer, or data that
// operands capture. v is sized as a result is, so what is shared still counts once.
func Declare[T any](ctx context.Context, v T) {
	misuse.Check("profile.Declare", ctx, false)
	if th := profhook.Current(); th != nil {
		th.Hold(new(v))
	}
}

// A recorder is what the threads of one recording share. They seldom run at once, so one
// lock guards it all, and their own frames too.
type recorder struct {
	sync.Mutex
	log
	sites  sites
	memory *memory // nil if there is to be no heap graph
	elider
	sharing sharing

	began      time.Time
	tick       time.Duration // what reading the clock costs
	work       time.Duration // so far
	sampled    time.Duration // spent on discarded operands
	running    int           // threads that may be in the user's code
	strangers  int           // unfinished futures that have no record
	shallow    int64
	crowd      crowd
	finished   bool
	noSampling bool
}

func newRecorder(c config) *recorder {
	r := &recorder{log: log{limit: c.limit}, began: time.Now(), tick: time.Second, noSampling: c.noSampling}
	r.crowd = newCrowd(r.began)
	if !r.crowd.fake || c.inBubble {
		r.denseFork = c.denseFork
	}
	if r.sites.caller(0); len(r.sites.list) == 0 { // it is a goroutine's own function
		r.sites.list = []Site{{Call: "profile.Record"}}
	}
	if !c.noHeap {
		r.memory = newMemory()
	}
	for range 64 {
		before := r.now()
		r.tick = min(r.tick, r.now()-before)
	}
	return r
}

func (r *recorder) now() time.Duration { return time.Since(r.began) }

// append logs a strand, and makes room if that was the last for which there was any.
func (r *recorder) append(s Strand, owner *future, after []link) mark {
	m := r.log.append(s, owner, after)
	if len(r.strands) >= r.limit {
		r.heap = r.memory.closeUnused(r.heap, &r.log, false)
		r.reprice()
		r.summarise(r.sites.list)
	}
	return m
}
