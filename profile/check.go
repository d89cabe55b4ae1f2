package profile

import (
	"cmp"
	"errors"
	"fmt"
	"time"
)

// MaxStrands is the most strands that a profile may have.
const MaxStrands = 1 << 22

// These bound the memory that a profile takes, and keep a simulation's indexes within int32.
const (
	maxSites     = 1 << 16
	maxNameBytes = 1 << 24 // of all sites together
	maxParts     = 1 << 24 // strands, edges, summaries, shares, allocations and users together
)

// These leave room in an int64 for steals, and for the sums that Collapse makes.
const (
	maxTimeSum  = 1 << 60 // 36 years
	maxByteSum  = 1 << 60
	maxCountSum = 1 << 56
)

// ErrTooLarge is wrapped by the error for a profile or a file that is beyond a limit.
var ErrTooLarge = errors.New("the profile is too large")

// Check reports the first fault in p, or nil if it is safe to total, collapse, simulate
// and write. A profile from [Read] has passed it.
//
// There must be from 1 to 65,536 sites, with at most 16 MiB of names; from 1 to
// [MaxStrands] strands; and at most 16,777,216 strands, edges, summaries, shares,
// allocations and users together. Indexes must be in range, edges must come from earlier
// strands, and nothing may be negative or so large that a sum could overflow.
func (p *Profile) Check() error {
	if err := p.firstFault(); err != nil {
		return fmt.Errorf("profile: %w", err)
	}
	return nil
}

func (p *Profile) firstFault() error {
	switch {
	case p == nil || len(p.Strands) == 0:
		return errors.New("there are no strands")
	case len(p.Sites) == 0:
		return errors.New("there are no sites")
	case p.Shallow < 0:
		return fmt.Errorf("the count of shallow values is negative (%d)", p.Shallow)
	}
	if err := p.size().check(); err != nil {
		return err
	}
	c := checker{p: p}
	for i := range p.Sites {
		if err := c.site(&p.Sites[i]); err != nil {
			return fmt.Errorf("site %d: %w", i, err)
		}
	}
	for i := range p.Strands {
		if err := c.strand(i); err != nil {
			return fmt.Errorf("strand %d: %w", i, err)
		}
	}
	for i := range p.Heap {
		if err := c.allocation(&p.Heap[i]); err != nil {
			return fmt.Errorf("allocation %d: %w", i, err)
		}
	}
	return nil
}

// A profileSize counts the parts of a profile. Read counts them as it reads, so that it can stop early.
type profileSize struct {
	sites, strands, allocations int64
	nested                      int64 // edges, summaries, shares and users
	nameBytes                   int64
}

func (p *Profile) size() profileSize {
	b := profileSize{sites: int64(len(p.Sites)), strands: int64(len(p.Strands)), allocations: int64(len(p.Heap))}
	for i := range p.Sites {
		b.addSite(&p.Sites[i])
	}
	for i := range p.Strands {
		b.addStrand(&p.Strands[i])
	}
	for i := range p.Heap {
		b.addAllocation(&p.Heap[i])
	}
	return b
}

func (b *profileSize) addSite(s *Site) {
	b.nameBytes += int64(len(s.Call)) + int64(len(s.Function)) + int64(len(s.File))
}

func (b *profileSize) addStrand(s *Strand) {
	if b.nested += int64(len(s.After)); s.Summary != nil {
		b.nested += 1 + int64(len(s.Summary.Shares))
	}
}

func (b *profileSize) addAllocation(a *Allocation) { b.nested += int64(len(a.Users)) }

func (b profileSize) check() error {
	switch {
	case b.sites > maxSites:
		return fmt.Errorf("%w: it has %d sites, and the limit is %d", ErrTooLarge, b.sites, maxSites)
	case b.strands > MaxStrands:
		return fmt.Errorf("%w: it has %d strands, and the limit is %d", ErrTooLarge, b.strands, MaxStrands)
	case b.allocations > maxParts-b.strands-b.nested:
		return fmt.Errorf("%w: it has more than %d strands, edges, summaries, shares, allocations and users", ErrTooLarge, maxParts)
	case b.nameBytes > maxNameBytes:
		return fmt.Errorf("%w: the names of its sites take more than %d MiB", ErrTooLarge, maxNameBytes>>20)
	}
	return nil
}

// A checker sums all the times, all the counts and all the bytes of a profile. If those sums are within their
// limits, no sum of some of them can overflow.
type checker struct {
	p             *Profile
	times         time.Duration
	counts, bytes int64
}

func (c *checker) site(s *Site) error {
	if s.Line < 0 {
		return fmt.Errorf("its line is negative (%d)", s.Line)
	}
	if s.Sharing > SharedResults {
		return fmt.Errorf("its kind of sharing (%d) is unknown", s.Sharing)
	}
	return cmp.Or(
		c.count("calls", s.Calls), c.count("kept speculations", s.Kept), c.count("discarded speculations", s.Discarded),
		c.count("elided forks", s.Elided), c.time("overrun", s.Overrun),
	)
}

func (c *checker) strand(i int) error {
	s := &c.p.Strands[i]
	if s.Fate > Wasted {
		return fmt.Errorf("its fate (%d) is unknown", s.Fate)
	}
	if s.Depth < 0 || s.Items < 0 {
		return fmt.Errorf("its depth (%d) or its count of items (%d) is negative", s.Depth, s.Items)
	}
	for k, e := range s.After {
		if err := c.edge(e, i); err != nil {
			return fmt.Errorf("edge %d: %w", k, err)
		}
	}
	return cmp.Or(
		c.time("cost", s.Cost),
		checkIndex("its site", s.Site, len(c.p.Sites)),
		checkIndex("the strand that aborts it", s.Until, len(c.p.Strands)),
		c.summary(s),
	)
}

func (c *checker) edge(e Edge, to int) error {
	switch {
	case e.From < 0 || e.From >= to:
		return fmt.Errorf("it comes from %d, which is not an earlier strand", e.From)
	case e.Kind > ReadEdge:
		return fmt.Errorf("its kind (%d) is unknown", e.Kind)
	case e.Lead < 0:
		return fmt.Errorf("its lead is negative (%v)", e.Lead)
	}
	// The lead of an edge from a summary may exceed the summary's span: the span begins when the last edge
	// enters the summary, and another edge may have left before then.
	if from := &c.p.Strands[e.From]; e.Lead > maxTimeSum || from.Summary == nil && e.Lead > from.Cost {
		return fmt.Errorf("its lead (%v) is more than the span of strand %d", e.Lead, e.From)
	}
	return nil
}

func (c *checker) summary(s *Strand) error {
	sum := s.Summary
	switch {
	case sum == nil:
		return nil
	case s.Waits:
		return errors.New("it is a summary, so it cannot be marked as only waiting")
	case sum.Strands < 1:
		return fmt.Errorf("it is a summary of %d strands", sum.Strands)
	}
	if err := cmp.Or(c.count("summarised strands", sum.Strands), c.time("span", sum.Span), c.time("serial time", sum.Serial)); err != nil {
		return err
	}
	if sum.Serial > sum.Span {
		return fmt.Errorf("its serial time (%v) is more than its span (%v)", sum.Serial, sum.Span)
	}
	var work time.Duration
	for k, share := range sum.Shares {
		if err := c.share(share); err != nil {
			return fmt.Errorf("share %d: %w", k, err)
		}
		work += share.Work
	}
	switch {
	case s.Fate == Wasted: // its cost is how long it could run, which need not match its shares
		return nil
	case work != s.Cost:
		return fmt.Errorf("its cost (%v) is not the work of its shares (%v)", s.Cost, work)
	case sum.Serial > s.Cost:
		return fmt.Errorf("its serial time (%v) is more than its cost (%v)", sum.Serial, s.Cost)
	}
	return nil
}

func (c *checker) share(s Share) error {
	err := cmp.Or(
		checkIndex("its site", s.Site, len(c.p.Sites)),
		c.time("work", s.Work), c.time("span", s.Span), c.time("kept time", s.Kept),
		c.time("wasted time", s.Wasted), c.time("waiting time", s.Waiting),
	)
	if err == nil && s.Kept > s.Work {
		return fmt.Errorf("its kept time (%v) is more than its work (%v)", s.Kept, s.Work)
	}
	return err
}

func (c *checker) allocation(a *Allocation) error {
	for _, user := range a.Users {
		if err := checkIndex("a strand that uses it", user, len(c.p.Strands)); err != nil {
			return err
		}
	}
	return cmp.Or(
		addWithin(&c.bytes, a.Bytes, maxByteSum, "its ", "size"),
		checkIndex("its site", a.Site, len(c.p.Sites)),
		checkIndex("the strand that allocates it", a.By, len(c.p.Strands)),
	)
}

func (c *checker) time(name string, d time.Duration) error {
	return addWithin(&c.times, d, maxTimeSum, "its ", name)
}

func (c *checker) count(name string, n int64) error {
	return addWithin(&c.counts, n, maxCountSum, "its count of ", name)
}

func addWithin[N ~int64](sum *N, n, limit N, prefix, name string) error {
	switch {
	case n < 0:
		return fmt.Errorf("%s%s is negative (%v)", prefix, name, n)
	case n > limit-*sum:
		return fmt.Errorf("%s%s (%v) takes the profile's total beyond %v", prefix, name, n, limit)
	}
	*sum += n
	return nil
}

func checkIndex(name string, i, length int) error {
	if i < 0 || i >= length {
		return fmt.Errorf("%s is %d, which is not from 0 to %d", name, i, length-1)
	}
	return nil
}
