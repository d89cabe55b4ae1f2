package report

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/dustin/go-humanize"

	"github.com/tarai/tarai/profile"
)

// blurredBelow is the mean strand under which reading the clock is a large part of a cost.
const blurredBelow = 200 * time.Nanosecond

// content is what the summary and the page both say.
type content struct {
	Title      string
	Figures    []figure
	Notes      []string
	Assumption string
	Scaling    []table
	Holders    []table // none if no memory was recorded
	Path       table
	Sites      table
}

type figure struct{ Name, Value, Meaning string }

type table struct {
	Title   string
	Columns []string
	BySite  bool // a last column names a site
	Rows    []row
	Omitted string // what says that there are more rows
}

type row struct {
	Cells  []string
	Site   string
	Chosen bool
}

// content lists at most siteRows sites in a table.
func (r *Report) content(siteRows int) content {
	c := content{
		Title:   "Tarai profile",
		Figures: r.figures(),
		Notes:   r.notes(),
		Path:    r.pathTable(siteRows),
		Sites:   r.siteTable(siteRows),
		Assumption: fmt.Sprintf("Simulated workers are as fast as the one that recorded, and do not slow each other down. A steal costs %s.",
			duration(r.steal)),
	}
	if r.title != "" {
		c.Title += ": " + r.title
	}
	for _, s := range r.sweeps {
		c.Scaling = append(c.Scaling, r.scalingTable(s))
		if r.hasHeap() {
			c.Holders = append(c.Holders, r.holderTable(s, siteRows))
		}
	}
	return c
}

func (r *Report) hasHeap() bool {
	return slices.ContainsFunc(r.profile.Heap, func(a profile.Allocation) bool { return a.Bytes > 0 })
}

func (r *Report) figures() []figure {
	t := r.totals
	figures := []figure{
		{"Work", duration(t.Work), "what the serial program computes"},
		{"Span", duration(t.Span), "the time on unlimited workers"},
		{"Parallelism", factor(t.Parallelism()), "the most speed-up possible"},
		{"Strands", humanize.Comma(t.Strands), "stretches of serial work"},
	}
	speculates := slices.ContainsFunc(r.profile.Sites, func(s profile.Site) bool { return s.Kept+s.Discarded > 0 })
	if speculates || t.Kept+t.Wasted > 0 {
		figures = append(figures,
			figure{"Speculation kept", duration(t.Kept), percent(t.Kept, t.Work) + " of the work"},
			figure{"Speculation wasted", duration(t.Wasted), "simulated, on unlimited workers"})
	}
	if t.Waiting > 0 {
		figures = append(figures, figure{"Waiting", duration(t.Waiting), "takes time but no worker"})
	}
	return figures
}

// notes says how far the figures can be trusted.
func (r *Report) notes() (notes []string) {
	t := r.totals
	var wasted, guessed int64
	for i := range r.profile.Strands {
		if s := &r.profile.Strands[i]; s.Fate == profile.Wasted {
			n := int64(1)
			if s.Summary != nil {
				n = s.Summary.Strands
			}
			if wasted += n; s.Guessed {
				guessed += n
			}
		}
	}
	note := func(format string, args ...any) { notes = append(notes, fmt.Sprintf(format, args...)) }
	if mean := t.Work / time.Duration(max(t.Strands-wasted, 1)); mean < blurredBelow {
		note("Warning: the mean strand takes %s. Under about %s the clock blurs costs, so all times here are rough.",
			duration(mean), duration(blurredBelow))
	}
	if t.Summaries > 0 {
		note("Summarised: %s of %s, into %s. Work and span are exact. Schedules are approximate, and the space inside a summary is its serial peak.",
			humanize.Comma(t.Summarised), counted(t.Strands, "strand"), counted(t.Summaries, "summary"))
	}
	if guessed > 0 {
		scope := ""
		if t.Summaries > 0 {
			scope = ", not counting those merged with needed work"
		}
		note("Guessed: the cost of %s of %s%s. A strand that was not seen to end is given the cost of the work it could run beside.",
			humanize.Comma(guessed), counted(wasted, "wasted strand"), scope)
	}
	if n := r.profile.Shallow; n > 0 {
		note("Sized without following pointers, because another task was running: %s. Space may be understated.", counted(n, "value"))
	}
	if !r.hasHeap() {
		note("No memory was recorded, so every peak is zero.")
	}
	return notes
}

func (r *Report) scalingTable(s sweep) table {
	t := table{Title: "Simulated scaling, " + s.policy, Columns: []string{"workers", "time", "speed-up", "peak space", "wasted"}}
	for i, run := range s.schedules {
		cells := []string{humanize.Comma(int64(r.workers[i])), duration(run.Time), factor(run.Speedup), size(run.Peak), duration(run.Wasted)}
		t.Rows = append(t.Rows, row{Cells: cells, Chosen: i == r.chosen})
	}
	return t
}

func (r *Report) holderTable(s sweep, limit int) table {
	run := s.schedules[r.chosen]
	t := table{
		Title:   fmt.Sprintf("Simulated peak on %s, %s: %s", counted(r.workers[r.chosen], "worker"), s.policy, size(run.Peak)),
		Columns: []string{"held", "share"}, BySite: true,
	}
	for _, h := range firstRows(&t, run.Holders, limit) {
		t.Rows = append(t.Rows, row{Cells: []string{size(h.Bytes), percent(h.Bytes, run.Peak)}, Site: r.siteName(h.Site)})
	}
	return t
}

func (r *Report) pathTable(limit int) table {
	t := table{Title: "Critical path by call site", Columns: []string{"span", "share"}, BySite: true}
	sites := r.sitesBy(func(t profile.Times) time.Duration { return t.Span })
	sites = slices.DeleteFunc(sites, func(site int) bool { return r.totals.Sites[site].Span == 0 })
	for _, site := range firstRows(&t, sites, limit) {
		span := r.totals.Sites[site].Span
		t.Rows = append(t.Rows, row{Cells: []string{duration(span), percent(span, r.totals.Span)}, Site: r.siteName(site)})
	}
	return t
}

func (r *Report) siteTable(limit int) table {
	t := table{Title: "Call sites", Columns: []string{"calls", "work", "span", "kept", "discarded", "wasted"}, BySite: true}
	sites := r.sitesBy(func(t profile.Times) time.Duration { return t.Work + t.Wasted })
	for _, site := range firstRows(&t, sites, limit) {
		s, times := r.profile.Sites[site], r.totals.Sites[site]
		t.Rows = append(t.Rows, row{Site: r.siteName(site), Cells: []string{
			humanize.Comma(s.Calls), duration(times.Work), duration(times.Span),
			humanize.Comma(s.Kept), humanize.Comma(s.Discarded), duration(times.Wasted),
		}})
	}
	return t
}

// sitesBy returns the index of every site, the heaviest first.
func (r *Report) sitesBy(weight func(profile.Times) time.Duration) []int {
	times := r.totals.Sites
	sites := make([]int, len(times))
	for i := range sites {
		sites[i] = i
	}
	slices.SortStableFunc(sites, func(a, b int) int { return cmp.Compare(weight(times[b]), weight(times[a])) })
	return sites
}

// firstRows returns the items that t has room for, and has t own up to the rest.
func firstRows[T any](t *table, items []T, limit int) []T {
	if len(items) > limit {
		t.Omitted = "and " + counted(len(items)-limit, "smaller site")
	}
	return items[:min(len(items), limit)]
}
