package report

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"time"

	"github.com/dustin/go-humanize"

	"github.com/tarai/tarai/profile"
)

// trivialSpace is the peak below which memory is not worth a reader's attention.
const trivialSpace = 1 << 20

// content is what the text and the page both say, in the order in which they say it.
type content struct {
	Title    string
	Figures  []figure
	Warnings []string // what may make the prediction wrong
	Scaling  table    // under the first policy

	Sites, Path table
	Depths      *table // nil if the profile has no depths

	Policies     []table // none if only one policy was simulated
	Space        []table // none if no memory was recorded
	Holders      []table // one for each policy, if Space has any
	TrivialSpace string  // a sentence that says that space is trivial, or "" if it is not

	Notes []string // how the figures were made
}

type figure struct{ Name, Value, Meaning string }

type table struct {
	Title   string
	Columns []string
	BySite  bool // each row also names a call site
	Rows    []row
	Omitted string // a line that says how many rows were left out, if any
}

type row struct {
	Cells  []string
	Site   string
	Chosen bool
	Bars   map[int]string // for the page: by column, the percentage of the cell to shade
}

// content returns the content, with at most siteRows sites in each table, and at most depthRows ranges of
// depths.
func (r *Report) content(siteRows, depthRows int) content {
	c := content{
		Title: "Tarai profile", Figures: r.figures(), Warnings: r.warnings(), Scaling: r.scalingTable(),
		Sites: r.siteTable(siteRows), Path: r.pathTable(siteRows), Depths: r.depthTable(depthRows), Notes: r.notes(),
	}
	if r.title != "" {
		c.Title += ": " + r.title
	}
	if len(r.sweeps) > 1 {
		c.Policies = append(c.Policies, r.policyTable("Simulated speed-up by policy", func(s *profile.Schedule) string { return factor(s.Speedup) }))
		if r.speculates() {
			c.Policies = append(c.Policies, r.policyTable("Simulated waste by policy", func(s *profile.Schedule) string { return duration(s.Wasted) }))
		}
	}
	if !r.hasHeap() {
		return c
	}
	c.Space = []table{r.policyTable("Simulated peak space by policy", func(s *profile.Schedule) string { return size(s.Peak) })}
	var peak int64
	for _, s := range r.sweeps {
		c.Holders, peak = append(c.Holders, r.holderTable(s, siteRows)), max(peak, s.schedules[r.chosen].Peak)
	}
	if peak < trivialSpace {
		c.TrivialSpace = fmt.Sprintf("Space is trivial: at most %s on %s, under any of these policies.", size(peak), r.machine())
	}
	return c
}

func (r *Report) machine() string { return counted(r.workers[r.chosen], "worker") }

func (r *Report) hasHeap() bool {
	return slices.ContainsFunc(r.profile.Heap, func(a profile.Allocation) bool { return a.Bytes > 0 })
}

func (r *Report) speculates() bool {
	return r.totals.Kept+r.totals.Wasted > 0 || slices.ContainsFunc(r.profile.Sites, func(s profile.Site) bool { return s.Kept+s.Discarded > 0 })
}

// run names what is simulated under the sweep's policy.
func (s sweep) run() string {
	if s.ordinary {
		return "an ordinary run"
	}
	return s.policy
}

func (r *Report) figures() []figure {
	t, lead := r.totals, r.sweeps[0].schedules[r.chosen]
	speedup := figure{"Speed-up", factor(lead.Speedup), fmt.Sprintf("predicted for %s on %s", r.sweeps[0].run(), r.machine())}
	wasted := figure{"Speculation wasted", duration(lead.Wasted), "in that run, which adds " + percent(lead.Wasted, t.Work) + " to the work"}
	if len(r.sharingSites()) > 0 {
		speedup.Meaning += "; may be unsound, see the warning"
		wasted.Meaning += "; may be far more"
	} else if lead.Uncertain {
		speedup.Meaning += "; uncertain, see the warning"
	}
	figures := []figure{speedup}
	if r.speculates() {
		figures = append(figures, wasted)
	}
	figures = append(figures,
		figure{"Work", duration(t.Work), "what the serial program computes"},
		figure{"Span", duration(t.Span), "the time on unlimited workers"},
		figure{"Parallelism", factor(t.Parallelism()), "the most speed-up possible"},
		figure{"Strands", humanize.Comma(t.Strands), "stretches of serial work"})
	if r.speculates() {
		figures = append(figures, figure{"Speculative work", duration(t.Kept), percent(t.Kept, t.Work) + " of the work may start before it is known to be needed"})
	}
	if t.Waiting > 0 {
		figures = append(figures, figure{"Waiting", duration(t.Waiting), "takes time but no worker"})
	}
	return figures
}

// scalingTable shows the first policy on each number of workers. It has columns for waste and space only if
// they matter.
func (r *Report) scalingTable() table {
	s := r.sweeps[0]
	t := table{Title: "Simulated scaling, " + s.run(), Columns: []string{"workers", "time", "speed-up", "efficiency"}}
	wastes := r.speculates()
	holds := slices.ContainsFunc(s.schedules, func(run *profile.Schedule) bool { return run.Peak >= trivialSpace })
	if wastes {
		t.Columns = append(t.Columns, "wasted")
	}
	if holds {
		t.Columns = append(t.Columns, "peak space")
	}
	for i, run := range s.schedules {
		efficiency := fmt.Sprintf("%.0f%%", 100*run.Speedup/float64(r.workers[i]))
		cells := []string{humanize.Comma(int64(r.workers[i])), duration(run.Time), factor(run.Speedup), efficiency}
		if wastes {
			cells = append(cells, duration(run.Wasted))
		}
		if holds {
			cells = append(cells, size(run.Peak))
		}
		t.Rows = append(t.Rows, row{Cells: cells, Chosen: i == r.chosen, Bars: map[int]string{3: efficiency}})
	}
	return t
}

// policyTable shows one figure for each policy and number of workers.
func (r *Report) policyTable(title string, figure func(*profile.Schedule) string) table {
	t := table{Title: title, Columns: []string{"workers"}}
	for _, s := range r.sweeps {
		t.Columns = append(t.Columns, s.policy)
	}
	for i, workers := range r.workers {
		cells := []string{humanize.Comma(int64(workers))}
		for _, s := range r.sweeps {
			cells = append(cells, figure(s.schedules[i]))
		}
		t.Rows = append(t.Rows, row{Cells: cells, Chosen: i == r.chosen})
	}
	return t
}

// depthTable shows work and span by depth. It divides the depths into at most limit ranges of equal length.
func (r *Report) depthTable(limit int) *table {
	levels := r.totals.Levels
	deepest := levels[len(levels)-1].Depth
	if deepest == 0 {
		return nil
	}
	t := &table{Title: "Work and span by depth of recursion", Columns: []string{"depth", "strands", "work", "of all work", "span", "of all span", "mean strand"}}
	if r.totals.Summaries > 0 {
		t.Columns = append(t.Columns, "summarised")
	}
	for length := deepest/limit + 1; len(levels) > 0; {
		first := levels[0]
		sum, last := profile.Level{}, first.Depth
		for ; len(levels) > 0 && levels[0].Depth/length == first.Depth/length; levels = levels[1:] {
			l := levels[0]
			sum.Work, sum.Span, sum.Strands, sum.Summarised, last = sum.Work+l.Work, sum.Span+l.Span, sum.Strands+l.Strands, sum.Summarised+l.Summarised, l.Depth
		}
		depths := strconv.Itoa(first.Depth)
		if last > first.Depth {
			depths += "-" + strconv.Itoa(last)
		}
		work, span := percent(sum.Work, r.totals.Work), percent(sum.Span, r.totals.Span)
		cells := []string{depths, humanize.Comma(sum.Strands), duration(sum.Work), work, duration(sum.Span), span, duration(sum.Work / time.Duration(sum.Strands))}
		if r.totals.Summaries > 0 {
			cells = append(cells, percent(sum.Summarised, sum.Work))
		}
		t.Rows = append(t.Rows, row{Cells: cells, Bars: map[int]string{3: work, 5: span}})
	}
	return t
}

func (r *Report) holderTable(s sweep, limit int) table {
	run := s.schedules[r.chosen]
	t := table{
		Title:   fmt.Sprintf("Simulated peak on %s, %s: %s", r.machine(), s.policy, size(run.Peak)),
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
		share := percent(span, r.totals.Span)
		t.Rows = append(t.Rows, row{Cells: []string{duration(span), share}, Site: r.siteName(site), Bars: map[int]string{1: share}})
	}
	return t
}

func (r *Report) siteTable(limit int) table {
	t := table{Title: "Call sites", Columns: []string{"calls", "work", "span"}, BySite: true}
	speculates := r.speculates()
	if speculates {
		t.Columns = append(t.Columns, "kept", "discarded", "discarded time")
	}
	sites := r.sitesBy(func(t profile.Times) time.Duration { return t.Work + t.Wasted })
	for _, site := range firstRows(&t, sites, limit) {
		s, times := r.profile.Sites[site], r.totals.Sites[site]
		cells := []string{humanize.Comma(s.Calls), duration(times.Work), duration(times.Span)}
		if speculates {
			cells = append(cells, humanize.Comma(s.Kept), humanize.Comma(s.Discarded), duration(times.Wasted))
		}
		bars := map[int]string{1: percent(times.Work, r.totals.Work), 2: percent(times.Span, r.totals.Span)}
		t.Rows = append(t.Rows, row{Cells: cells, Site: r.siteName(site), Bars: bars})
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

// firstRows returns the first limit items. If there are more, it says so in t.Omitted.
func firstRows[T any](t *table, items []T, limit int) []T {
	if len(items) > limit {
		t.Omitted = "and " + counted(len(items)-limit, "smaller site")
	}
	return items[:min(len(items), limit)]
}
