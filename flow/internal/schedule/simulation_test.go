package schedule

import (
	"context"
	"fmt"
	"slices"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/tarai/tarai/internal/shared/resources"
)

// A simulation runs jobs that only sleep, on the clock of a synctest bubble. It checks at each start that no site
// is oversubscribed.
type simulation struct {
	*Scheduler
	t     *testing.T
	ctx   context.Context
	began time.Time
	jobs  sync.WaitGroup

	mu       sync.Mutex
	starts   []start
	inUse    map[*Site]resources.Amount
	cores    int
	warnings []string
	errors   map[string]error // by the job's name
}

type start struct {
	job, site string
	at        time.Duration
}

// simulate calls fn in a bubble, and then cancels the jobs that are left.
func simulate(t *testing.T, opts Options, fn func(*testing.T, *simulation)) {
	t.Helper()
	synctest.Test(t, func(t *testing.T) {
		sim := &simulation{t: t, ctx: t.Context(), began: time.Now(), inUse: map[*Site]resources.Amount{}, errors: map[string]error{}}
		opts.Warn = func(message string) { sim.locked(func() { sim.warnings = append(sim.warnings, message) }) }
		sim.Scheduler = New(opts)
		t.Cleanup(func() {
			sim.jobs.Wait()
			sim.checkEmpty()
		})
		fn(t, sim)
	})
}

// checkEmpty checks that the scheduler has kept nothing of the jobs.
func (sim *simulation) checkEmpty() {
	s := sim.Scheduler
	s.mu.Lock()
	defer s.mu.Unlock()
	assert.Zero(sim.t, len(s.queues)+len(s.ready)+s.byAge.Len()+s.coresInUse)
	assert.Zero(sim.t, s.wakeAt)
	for _, site := range s.sites {
		assert.Equal(sim.t, site.Capacity.String(), site.free.Plus(site.busy).String())
	}
}

func (sim *simulation) locked(fn func()) {
	sim.mu.Lock()
	defer sim.mu.Unlock()
	fn()
}

func cores(n int) resources.Amount { return resources.Amount{Cores: n} }

func withGPUs(cores, gpus int) resources.Amount {
	return resources.Amount{Cores: cores, Named: map[string]int{resources.GPU: gpus}}
}

func (sim *simulation) site(name string, capacity resources.Amount) *Site {
	return sim.AddSite(SiteSpec{Name: name, Capacity: capacity})
}

// attempt waits for a grant and sleeps for the time that took gives. It returns the grant, or nil after an error.
func (sim *simulation) attempt(t *Ticket, took func(*Site) time.Duration) *Grant {
	g, err := t.Acquire(sim.ctx)
	if err != nil {
		sim.locked(func() { sim.errors[t.job.Name] = err })
		return nil
	}
	site, needs := g.Site, t.job.Needs
	sim.locked(func() {
		sim.starts = append(sim.starts, start{t.job.Name, site.Name, time.Since(sim.began)})
		sim.inUse[site], sim.cores = sim.inUse[site].Plus(needs), sim.cores+needs.Cores
		if !sim.inUse[site].Fits(site.Capacity) || sim.opts.MaxCores > 0 && sim.cores > sim.opts.MaxCores {
			sim.t.Errorf("%s has %s in use, and all sites %d cores", site.Name, sim.inUse[site], sim.cores)
		}
	})
	select {
	case <-time.After(took(site)):
	case <-sim.ctx.Done():
	}
	sim.locked(func() { sim.inUse[site], sim.cores = sim.inUse[site].Minus(needs), sim.cores-needs.Cores })
	return g
}

// run runs a job that succeeds after the given time, and reports whether it got a site.
func (sim *simulation) run(job Job, took time.Duration) bool {
	g := sim.attempt(sim.NewTicket(job), func(*Site) time.Duration { return took })
	if g != nil {
		g.Succeeded()
	}
	return g != nil
}

// spawn calls fn on a goroutine, and returns when that has blocked. So jobs arrive in the order of the calls.
func (sim *simulation) spawn(fn func()) {
	sim.jobs.Go(fn)
	synctest.Wait()
}

func (sim *simulation) submit(job Job, took time.Duration) { sim.spawn(func() { sim.run(job, took) }) }

// flood keeps n copies of a job waiting or running until the simulation ends. The copies end at different times.
func (sim *simulation) flood(n int, job Job, took time.Duration) {
	for i := range n {
		sim.spawn(func() {
			for sim.run(job, took+time.Duration(i)*took/7) {
			}
		})
	}
}

// startsOf returns the starts for which keep is true, in order.
func (sim *simulation) startsOf(keep func(start) bool) (starts []start) {
	synctest.Wait()
	sim.locked(func() {
		starts = slices.DeleteFunc(slices.Clone(sim.starts), func(s start) bool { return !keep(s) })
	})
	return starts
}

// startOf returns a job's first start. If there is none, the time is -1.
func (sim *simulation) startOf(job string) start {
	return append(sim.startsOf(func(s start) bool { return s.job == job }), start{at: -1})[0]
}

func (sim *simulation) order() (names []string) {
	for _, s := range sim.startsOf(func(start) bool { return true }) {
		names = append(names, s.job)
	}
	return names
}

func (sim *simulation) errorOf(job string) (err error) {
	synctest.Wait()
	sim.locked(func() { err = sim.errors[job] })
	return err
}

func (sim *simulation) warned() (warnings []string) {
	synctest.Wait()
	sim.locked(func() { warnings = slices.Clone(sim.warnings) })
	return warnings
}

func numbered(prefix string, i int) string { return fmt.Sprint(prefix, i) }
