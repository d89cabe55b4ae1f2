package profile

import (
	"maps"
	"slices"
	"time"
)

// Totals are the figures of a profile that do not depend on a schedule.
type Totals struct {
	Times
	Sites []Times // the times of each of the profile's sites; Span is the site's part of the critical path
	Path  []int   // the strands of the critical path, in order
	// Levels has the times of each depth at which there are strands, in increasing order of depth.
	Levels []Level

	Strands    int64 // how many strands the program had, including those inside summaries
	Summarised int64 // how many of them are inside summaries
	Summaries  int   // how many summaries there are
}

// A Level has the figures of the strands that Depth forks enclose. A summary counts at the depth at which it
// begins.
type Level struct {
	Depth int
	Times
	Strands    int64
	Summarised time.Duration // the part of Work that is in summaries, and so may be deeper
}

// Parallelism is the serial time (work and waiting) divided by the span: the most speed-up that any number of
// workers can give.
func (t Times) Parallelism() float64 { return ratio(t.Work+t.Waiting, t.Span) }

func ratio(serial, parallel time.Duration) float64 {
	if parallel == 0 {
		return 1
	}
	return float64(serial) / float64(parallel)
}

// Totals returns the work, the span, the waste and the critical path. Merging strands into summaries does not
// change them.
func (p *Profile) Totals() Totals {
	t := Totals{Sites: make([]Times, len(p.Sites))}
	d := idealScheduleOf(p.Strands)
	levels := map[int]*Level{}
	var level *Level // of the strand that is being charged
	enter := func(i int) {
		if depth := p.Strands[i].Depth; level == nil || level.Depth != depth {
			if level = levels[depth]; level == nil {
				level = &Level{Depth: depth}
				levels[depth] = level
			}
		}
	}
	charge := func(site int, times Times) {
		t.Sites[site].add(times)
		level.add(times)
		t.add(times)
	}
	for i := range p.Strands {
		s := &p.Strands[i]
		enter(i)
		before := level.Work
		d.chargeWork(i, charge)
		level.Strands += s.count()
		if t.Strands += s.count(); s.Summary != nil {
			level.Summarised += level.Work - before
			t.Summarised += s.count()
			t.Summaries++
		}
	}
	d.chargePath(d.lastToEnd(0, len(p.Strands)), 0, 0, func(i int) {
		enter(i)
		t.Path = append(t.Path, i)
	}, charge)
	slices.Reverse(t.Path)
	for _, depth := range slices.Sorted(maps.Keys(levels)) {
		t.Levels = append(t.Levels, *levels[depth])
	}
	return t
}

// An idealSchedule is the schedule on unlimited workers, in which each strand starts as soon as it can.
type idealSchedule struct {
	strands []Strand
	end     []time.Duration
}

func idealScheduleOf(strands []Strand) idealSchedule {
	d := idealSchedule{strands, make([]time.Duration, len(strands))}
	for i := range strands {
		var start time.Duration
		for _, e := range strands[i].After {
			start = max(start, d.departure(e))
		}
		d.end[i] = start + strands[i].span()
	}
	return d
}

func (d idealSchedule) start(i int) time.Duration      { return d.end[i] - d.strands[i].span() }
func (d idealSchedule) departure(e Edge) time.Duration { return d.end[e.From] - e.Lead }

// lastToEnd returns the strand from lo up to hi that ends last and is not wasted, or -1 if all are wasted.
func (d idealSchedule) lastToEnd(lo, hi int) int {
	top := -1
	for i := lo; i < hi; i++ {
		if d.strands[i].Fate != Wasted && (top < 0 || d.end[i] >= d.end[top]) {
			top = i
		}
	}
	return top
}

// chargeWork calls charge with the times of strand i, except for its span.
func (d idealSchedule) chargeWork(i int, charge func(site int, t Times)) {
	switch s := &d.strands[i]; {
	case s.Summary != nil:
		for _, share := range s.Summary.Shares {
			if share.Span = 0; s.Fate == Wasted {
				share.Times = Times{Wasted: share.Work + share.Wasted}
			}
			charge(share.Site, share.Times)
		}
	case s.Fate == Wasted:
		if !s.Waits {
			charge(s.Site, Times{Wasted: min(max(d.end[s.Until]-d.start(i), 0), s.Cost)})
		}
	case s.Waits:
		charge(s.Site, Times{Waiting: s.Cost})
	case s.Fate == Kept:
		charge(s.Site, Times{Work: s.Cost, Kept: s.Cost})
	default:
		charge(s.Site, Times{Work: s.Cost})
	}
}

// chargePath walks backwards along the longest chain that ends with strand i, and stops before any strand below
// lo. It visits each strand, and charges as span the part of the strand that comes after the time since.
func (d idealSchedule) chargePath(i, lo int, since time.Duration, visit func(int), charge func(site int, t Times)) {
	if i < lo {
		return
	}
	for until := d.end[i]; i >= lo; {
		visit(i)
		start := d.start(i)
		d.chargeSpan(i, max(until-max(start, since), 0), charge)
		after := d.strands[i].After
		i, until = -1, min(until, start)
		for _, e := range after {
			if d.departure(e) == start {
				i = max(i, e.From)
			}
		}
	}
}

// chargeSpan divides a part of strand i's span among its sites.
func (d idealSchedule) chargeSpan(i int, part time.Duration, charge func(site int, t Times)) {
	s := &d.strands[i]
	rest := part
	if s.Summary != nil && part > 0 {
		scale := ratio(part, s.Summary.Span)
		for _, share := range s.Summary.Shares {
			span := min(time.Duration(float64(share.Span)*scale), rest)
			charge(share.Site, Times{Span: span})
			rest -= span
		}
	}
	charge(s.Site, Times{Span: rest})
}
