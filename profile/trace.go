package profile

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"path"
	"reflect"
	"runtime"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/tarai/tarai/internal/core"
	"github.com/tarai/tarai/internal/goid"
	"github.com/tarai/tarai/internal/misuse"
)

// MaxSlices is how many slices a [Timeline] keeps.
const MaxSlices = 1 << 20

// A Timeline is what the workers of one real run did.
type Timeline struct {
	Slices  []Slice // in the order in which they ended
	Dropped int64   // how many slices were left out, after the first MaxSlices
}

// A Slice is a stretch of time in which one goroutine ran one task without waiting. It includes the operands
// that the task forked and that no other worker stole.
type Slice struct {
	Function   string
	Stolen     bool // the task is a stolen operand, rather than a future or the program itself
	Worker     int  // the lowest number that was free when the goroutine started or woke
	Start, End time.Duration
}

// Trace runs fn as sched.Run does, and also returns its timeline, even if fn fails. The program runs in
// parallel as usual. Trace notes only steals, the futures that workers start, and waits. It returns a panic or
// a Goexit as an error, as [Record] does.
func Trace[T any](ctx context.Context, fn func(context.Context) (T, error)) (T, *Timeline, error) {
	misuse.Check("profile.Trace", ctx, fn == nil)
	t := &tracer{began: time.Now(), goroutines: map[uintptr]*goroutine{}, names: map[uintptr]string{}}
	var value T
	err := survivingGoexit(ctx, func() (err error) {
		t.Begin(fn, false)
		defer t.End()
		value, err = runCatching(ctx, fn, core.RunOptions{Timeline: t})
		return err
	})
	return value, t.finish(), err
}

// WriteChrome writes t in Chrome's trace event format, which Perfetto opens.
func (t *Timeline) WriteChrome(w io.Writer) error {
	type event struct {
		Name     string            `json:"name"`
		Category string            `json:"cat,omitempty"`
		Phase    string            `json:"ph"`
		Start    float64           `json:"ts"`
		Duration float64           `json:"dur"`
		Process  int               `json:"pid"`
		Thread   int               `json:"tid"`
		Args     map[string]string `json:"args,omitempty"`
	}
	title := "Tarai"
	if t.Dropped > 0 {
		title = fmt.Sprintf("Tarai (the last %d slices were dropped)", t.Dropped)
	}
	events := []event{{Name: "process_name", Phase: "M", Process: 1, Args: map[string]string{"name": title}}}
	named := 0
	for _, s := range t.Slices {
		for ; named <= s.Worker; named++ {
			events = append(events, event{Name: "thread_name", Phase: "M", Process: 1, Thread: named + 1, Args: map[string]string{"name": fmt.Sprint("worker ", named)}})
		}
		e := event{Name: s.Function, Category: "task", Phase: "X", Start: float64(s.Start) / 1e3, Duration: float64(s.End-s.Start) / 1e3, Process: 1, Thread: s.Worker + 1}
		if s.Stolen {
			e.Category = "stolen"
		}
		events = append(events, e)
	}
	return json.NewEncoder(w).Encode(map[string][]event{"traceEvents": events})
}

// A tracer is the profhook.Timeline of one run.
type tracer struct {
	sync.Mutex
	timeline   Timeline
	began      time.Time
	goroutines map[uintptr]*goroutine
	names      map[uintptr]string   // of functions, by address
	workers    int                  // how many worker numbers have been used
	free       minHeap[serialIndex] // those that no open slice has
}

// A goroutine is the tracer's state for one goroutine.
type goroutine struct {
	jobs   []Slice // a stack; the last is the open slice, unless the goroutine is paused
	pauses int
}

// change closes this goroutine's slice, applies fn, and opens the next.
func (t *tracer) change(fn func(g *goroutine)) {
	t.Lock()
	defer t.Unlock()
	now, me := time.Since(t.began), goid.Get()
	g := t.goroutines[me]
	if g == nil {
		g = new(goroutine)
		t.goroutines[me] = g
	}
	if s := g.open(); s != nil {
		if s.End = now; len(t.timeline.Slices) == MaxSlices {
			t.timeline.Dropped++
		} else {
			t.timeline.Slices = append(t.timeline.Slices, *s)
		}
		t.free.push(serialIndex(s.Worker))
	}
	fn(g)
	if s := g.open(); s != nil {
		if t.free.Len() == 0 {
			t.free.push(serialIndex(t.workers))
			t.workers++
		}
		s.Start, s.Worker = now, int(t.free.pop())
	} else if len(g.jobs) == 0 && g.pauses == 0 {
		delete(t.goroutines, me)
	}
}

func (g *goroutine) open() *Slice {
	if len(g.jobs) == 0 || g.pauses > 0 || g.jobs[len(g.jobs)-1].Function == "" {
		return nil
	}
	return &g.jobs[len(g.jobs)-1]
}

func (t *tracer) Begin(fn any, stolen bool) {
	t.change(func(g *goroutine) { g.jobs = append(g.jobs, Slice{Function: t.nameOf(fn), Stolen: stolen}) })
}

func (t *tracer) End()    { t.change(func(g *goroutine) { g.jobs = g.jobs[:len(g.jobs)-1] }) }
func (t *tracer) Pause()  { t.change(func(g *goroutine) { g.pauses++ }) }
func (t *tracer) Resume() { t.change(func(g *goroutine) { g.pauses-- }) }

// nameOf returns a function's name, or "" if the function is internal to Tarai.
func (t *tracer) nameOf(fn any) string {
	pc := reflect.ValueOf(fn).Pointer()
	name, ok := t.names[pc]
	if !ok {
		f := runtime.FuncForPC(pc)
		file, _ := f.FileLine(pc)
		call, isUsers := classify(f.Name(), file)
		if name = call; isUsers {
			name = path.Base(strings.TrimSuffix(strings.ReplaceAll(f.Name(), "[...]", ""), "-fm"))
		}
		t.names[pc] = name
	}
	return name
}

// finish returns the timeline. It closes the slices of workers that have ended their last job but not yet
// called End.
func (t *tracer) finish() *Timeline {
	t.Lock()
	defer t.Unlock()
	timeline := Timeline{slices.Clone(t.timeline.Slices), t.timeline.Dropped}
	for _, g := range t.goroutines {
		if s := g.open(); s != nil {
			s.End = time.Since(t.began)
			timeline.Slices = append(timeline.Slices, *s)
		}
	}
	return &timeline
}
