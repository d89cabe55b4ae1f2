package profile_test

import (
	"math"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/tarai/tarai/profile"
)

func TestCheckNamesTheFault(t *testing.T) {
	require.NoError(t, fileSample().Check())
	require.EqualError(t, (*profile.Profile)(nil).Check(), "profile: there are no strands")
	type P = *profile.Profile
	for want, spoil := range map[string]func(P){
		"there are no strands":                           func(p P) { p.Strands = nil },
		"there are no sites":                             func(p P) { p.Sites = nil },
		"shallow values is negative":                     func(p P) { p.Shallow = -1 },
		"it has 65537 sites":                             func(p P) { p.Sites = make([]profile.Site, 1<<16+1) },
		"names of its sites take more than 16 MiB":       func(p P) { p.Sites[0].File = strings.Repeat("x", 1<<24) },
		"site 1: its line is negative":                   func(p P) { p.Sites[1].Line = -1 },
		"site 1: its count of calls is negative":         func(p P) { p.Sites[1].Calls = -1 },
		"site 1: its count of kept":                      func(p P) { p.Sites[1].Kept = math.MaxInt64 },
		"site 0: its count of discarded":                 func(p P) { p.Sites[0].Discarded = -1 },
		"site 1: its kind of sharing (3)":                func(p P) { p.Sites[1].Sharing = 3 },
		"site 1: its count of elided":                    func(p P) { p.Sites[1].Elided = -1 },
		"site 1: its overrun is negative":                func(p P) { p.Sites[1].Overrun = -1 },
		"strand 1: its depth (-1)":                       func(p P) { p.Strands[1].Depth = -1 },
		"strand 1: its cost is negative":                 func(p P) { p.Strands[1].Cost = -1 },
		"strand 1: its site is 2":                        func(p P) { p.Strands[1].Site = 2 },
		"strand 1: its fate (3)":                         func(p P) { p.Strands[1].Fate = 3 },
		"strand 0: the strand that aborts it is 6":       func(p P) { p.Strands[0].Until = 6 },
		"strand 1: edge 0: it comes from 1":              func(p P) { p.Strands[1].After[0].From = 1 },
		"strand 1: edge 0: it comes from -1":             func(p P) { p.Strands[1].After[0].From = -1 },
		"strand 1: edge 0: its kind (4)":                 func(p P) { p.Strands[1].After[0].Kind = 4 },
		"strand 1: edge 0: its lead is negative":         func(p P) { p.Strands[1].After[0].Lead = -1 },
		"strand 1: edge 0: its lead (1s) is more":        func(p P) { p.Strands[1].After[0].Lead = time.Second },
		"strand 5: edge 2: its lead":                     func(p P) { p.Strands[5].After[2].Lead = math.MaxInt64 },
		"strand 3: it is a summary, so":                  func(p P) { p.Strands[3].Waits = true },
		"strand 3: it is a summary of 0":                 func(p P) { p.Strands[3].Summary.Strands = 0 },
		"strand 3: its count of summarised strands":      func(p P) { p.Strands[3].Summary.Strands = math.MaxInt64 },
		"strand 3: its span is negative":                 func(p P) { p.Strands[3].Summary.Span = -1 },
		"serial time (1s) is more than its span":         func(p P) { p.Strands[3].Summary.Serial = time.Second },
		"serial time (1s) is more than its cost":         func(p P) { s := p.Strands[3].Summary; s.Serial, s.Span = time.Second, time.Second },
		"strand 3: its cost (1s) is not the work":        func(p P) { p.Strands[3].Cost = time.Second },
		"strand 3: share 1: its site is -1":              func(p P) { p.Strands[3].Summary.Shares[1].Site = -1 },
		"strand 3: share 1: its waiting time":            func(p P) { p.Strands[3].Summary.Shares[1].Waiting = -1 },
		"strand 3: share 1: its kept time (1s)":          func(p P) { p.Strands[3].Summary.Shares[1].Kept = time.Second },
		"allocation 1: its size is negative":             func(p P) { p.Heap[1].Bytes = -1 },
		"allocation 1: its site is 2":                    func(p P) { p.Heap[1].Site = 2 },
		"allocation 1: the strand that allocates it":     func(p P) { p.Heap[1].By = 6 },
		"allocation 0: a strand that uses it is 6":       func(p P) { p.Heap[0].Users[1] = 6 },
		"allocation 1: its size (1152921504606846976) t": func(p P) { p.Heap[1].Bytes = 1 << 60 },
		"takes the profile's total beyond":               func(p P) { p.Strands[0].Cost, p.Strands[1].Cost = 1<<59+1, 1<<59 },
	} {
		p := fileSample()
		spoil(p)
		assert.ErrorContains(t, p.Check(), want)
	}
}

func TestCheckedProfilesAreSafe(t *testing.T) {
	t.Parallel()
	rapid.Check(t, func(t *rapid.T) {
		p := arbitraryProfile(t)
		require.NoError(t, p.Check())
		requireSafe(t, p)
	})
}

// Otherwise a recording with summaries could not be saved.
func TestCheckPassesWhatCollapseMakes(t *testing.T) {
	t.Parallel()
	rapid.Check(t, func(t *rapid.T) {
		p := arbitraryProfile(t)
		require.NoError(t, p.Collapse(rapid.IntRange(1, len(p.Strands)).Draw(t, "limit")).Check())
	})
}

func TestCheckLeavesRoomAtItsLimits(t *testing.T) {
	p := fileSample()
	p.Strands[1].Cost, p.Strands[2].Cost = 1<<59, 1<<59-time.Second
	p.Strands[3].Summary.Strands = 1<<56 - 1000
	p.Heap[0].Bytes = 1<<60 - 1000
	require.NoError(t, p.Check())
	requireSafe(t, p)
}

// requireSafe does everything that Check promises is safe. An overflow shows as a negative figure.
func requireSafe(t require.TestingT, p *profile.Profile) {
	for _, q := range []*profile.Profile{p, p.Collapse(1), p.Collapse(3)} {
		totals := q.Totals()
		require.GreaterOrEqual(t, min(totals.Work, totals.Span, totals.Kept, totals.Wasted, totals.Waiting), time.Duration(0))
		require.GreaterOrEqual(t, totals.Strands, int64(len(p.Strands)))
		for _, policy := range policies {
			for _, m := range []profile.Machine{{Workers: 1}, {Workers: 5, Steal: time.Second}} {
				s, err := q.Simulate(policy, m)
				require.NoError(t, err)
				require.GreaterOrEqual(t, min(int64(s.Time), int64(s.Wasted), s.Peak), int64(0))
				require.GreaterOrEqual(t, s.Speedup, 0.0)
			}
		}
	}
}

// arbitraryProfile draws a profile that passes Check, but need not resemble any program.
func arbitraryProfile(t *rapid.T) *profile.Profile {
	upTo := func(n int) int { return rapid.IntRange(0, n).Draw(t, "number") }
	large := func() int64 { return rapid.Int64Range(0, 1<<48).Draw(t, "amount") }
	within := func(d time.Duration) time.Duration { return time.Duration(large()) % (d + 1) }
	span := func() time.Duration { return time.Duration(large()) }
	name := func() string { return rapid.String().Draw(t, "name") }

	p := &profile.Profile{Strands: make([]profile.Strand, 1+upTo(20)), Shallow: large()}
	for range 1 + upTo(2) {
		p.Sites = append(p.Sites, profile.Site{Call: name(), Function: name(), File: name(), Line: upTo(99), Calls: large(), Kept: large(), Discarded: large()})
	}
	site := func() int { return upTo(len(p.Sites) - 1) }
	strand := func() int { return upTo(len(p.Strands) - 1) }
	for i := range p.Strands {
		s := profile.Strand{Cost: span(), Site: site(), Fate: profile.Fate(upTo(2)), Until: strand(), Waits: upTo(4) == 4, Guessed: upTo(1) == 1}
		for range upTo(min(i, 3)) {
			e := profile.Edge{From: upTo(i - 1), Kind: profile.EdgeKind(upTo(3))}
			if sum := p.Strands[e.From].Summary; sum != nil {
				e.Lead = within(sum.Span)
			}
			s.After = append(s.After, e)
		}
		if !s.Waits && upTo(2) == 2 {
			s.Summary = &profile.Summary{Strands: 1 + large(), Span: span()}
			var work time.Duration
			for range upTo(2) {
				times := profile.Times{Work: span(), Span: span(), Wasted: span(), Waiting: span()}
				times.Kept = within(times.Work)
				s.Summary.Shares = append(s.Summary.Shares, profile.Share{Site: site(), Times: times})
				work += times.Work
			}
			if s.Summary.Serial = within(min(work, s.Summary.Span)); s.Fate != profile.Wasted {
				s.Cost = work
			}
		}
		p.Strands[i] = s
	}
	for range upTo(6) {
		a := profile.Allocation{Bytes: large(), Site: site(), By: strand()}
		for range upTo(3) {
			a.Users = append(a.Users, strand())
		}
		p.Heap = append(p.Heap, a)
	}
	return p
}
