// Package report shows a profile, as a summary for a terminal and as one HTML page that
// needs no network. It is what the command "tarai profile" prints and writes.
package report

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"runtime"
	"slices"
	"time"

	"github.com/tarai/tarai/par"
	"github.com/tarai/tarai/profile"
	"github.com/tarai/tarai/sched"
)

// DefaultWorkers is the machine that a report looks at closely, unless it is given another.
const DefaultWorkers = 64

// Options say what to simulate. The zero value is useful.
type Options struct {
	// Title names the profile, as its file does.
	Title string
	// Workers is the machine for which speed-up, waste and space are shown in detail: from 1 to
	// [profile.MaxWorkers], or zero for [DefaultWorkers].
	Workers int
	// Steal is the cost of moving work to another worker, such as [profile.TypicalSteal].
	// Zero makes it free.
	Steal time.Duration
	// Policies are [profile.Default], work stealing, depth-first and breadth-first if there are none.
	// The report leads with the first, and compares the others with it afterwards.
	// Simulations run in parallel, so a policy's methods are called from several goroutines;
	// each of its queues is used by one.
	Policies []profile.Policy
}

// A Report is a profile with its simulations. Its methods may be called concurrently.
type Report struct {
	profile *profile.Profile
	totals  profile.Totals
	title   string
	steal   time.Duration
	workers []int // the machines, in increasing order
	chosen  int   // the index of the one that is shown in detail
	sweeps  []sweep
}

// A sweep is one policy on each of the machines.
type sweep struct {
	policy    string
	ordinary  bool // the policy is the default
	schedules []*profile.Schedule
}

// New simulates p under each policy on 1, 2, 4 ... 1,024 workers, and on opts.Workers.
// It fails if p does not pass [profile.Profile.Check] or a simulation fails. If ctx ends,
// it starts no more simulations and returns the cause. The report goes on using p, which
// must not change.
func New(ctx context.Context, p *profile.Profile, opts Options) (*Report, error) {
	if err := p.Check(); err != nil {
		return nil, err
	}
	chosen := cmp.Or(opts.Workers, DefaultWorkers)
	if chosen < 1 || chosen > profile.MaxWorkers {
		return nil, fmt.Errorf("report: cannot simulate %d workers: need 1 to %d", chosen, profile.MaxWorkers)
	}
	policies := opts.Policies
	if len(policies) == 0 {
		policies = []profile.Policy{profile.Default, profile.WorkStealing, profile.DepthFirst, profile.BreadthFirst}
	}
	if slices.Contains(policies, nil) {
		return nil, errors.New("report: a policy is nil")
	}

	r := &Report{profile: p, totals: p.Totals(), title: printable(opts.Title), steal: opts.Steal}
	r.workers, r.chosen = machines(chosen)
	var err error
	r.sweeps, err = sched.Run(ctx, func(ctx context.Context) ([]sweep, error) {
		return par.Map(ctx, policies, r.sweep)
	}, sched.Workers(simulationsAtOnce(p)))
	if err != nil {
		return nil, err
	}
	return r, nil
}

// machines returns the powers of two with chosen among them, and its index.
func machines(chosen int) (workers []int, index int) {
	for n := 1; n <= profile.MaxWorkers; n *= 2 {
		workers = append(workers, n)
	}
	index, found := slices.BinarySearch(workers, chosen)
	if !found {
		workers = slices.Insert(workers, index, chosen)
	}
	return workers, index
}

// simulationsAtOnce keeps many cores from multiplying the memory that a large graph needs.
func simulationsAtOnce(p *profile.Profile) int {
	return min(max(profile.MaxStrands/(len(p.Strands)+len(p.Heap)), 1), runtime.GOMAXPROCS(0))
}

func (r *Report) sweep(ctx context.Context, policy profile.Policy) (sweep, error) {
	schedules, err := par.Map(ctx, r.workers, func(ctx context.Context, workers int) (*profile.Schedule, error) {
		if ctx.Err() != nil {
			return nil, context.Cause(ctx)
		}
		s, err := r.profile.Simulate(policy, profile.Machine{Workers: workers, Steal: r.steal})
		if err == nil {
			s.Order = nil // as long as the graph, and never shown
		}
		return s, err
	})
	return sweep{printable(policy.Name()), policy.Name() == profile.Default.Name(), schedules}, err
}
