// Package report shows a profile, as text for a terminal and as one HTML page that needs no network. It makes
// what the command "tarai profile" prints and writes.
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

// DefaultWorkers is the number of workers that a report shows in detail, unless [Options] gives another.
const DefaultWorkers = 64

// Options say what to simulate. The zero value is useful.
type Options struct {
	// Title names the profile in the report. It is usually the name of the profile's file.
	Title string
	// Workers is the number of workers for which speed-up, waste and space are shown in detail. It is from 1 to
	// [profile.MaxWorkers], or zero for [DefaultWorkers].
	Workers int
	// Steal is the cost of moving work to another worker, such as [profile.TypicalSteal].
	// Zero makes it free.
	Steal time.Duration
	// Policies are the policies to simulate. If there are none, they are [profile.Default], work stealing,
	// depth-first and breadth-first. The report is mainly about the first, and compares the others with it
	// afterwards. Simulations run in parallel, so a policy's methods are called from several goroutines, but
	// each of its queues is used by only one.
	Policies []profile.Policy
}

// A Report is a profile with its simulations. Its methods may be called concurrently.
type Report struct {
	profile *profile.Profile
	totals  profile.Totals
	title   string
	steal   time.Duration
	workers []int // the numbers of workers that are simulated, in increasing order
	chosen  int   // the index in workers of the number that is shown in detail
	sweeps  []sweep
}

// A sweep has the schedules of one policy, for each number of workers.
type sweep struct {
	policy    string
	ordinary  bool // the policy is the default
	schedules []*profile.Schedule
}

// New simulates p under each policy on 1, 2, 4 ... 1,024 workers, and on opts.Workers. It fails if p does not
// pass [profile.Profile.Check], or if a simulation fails. If ctx ends, New starts no more simulations and
// returns the cause. The report keeps using p, so p must not change.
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

// machines returns the powers of two with chosen inserted among them, and the index of chosen.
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

// simulationsAtOnce limits the parallelism for a large graph, because each simulation needs memory in
// proportion to it.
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
			s.Order = nil // it is as long as the graph, and is never shown
		}
		return s, err
	})
	return sweep{printable(policy.Name()), policy.Name() == profile.Default.Name(), schedules}, err
}
