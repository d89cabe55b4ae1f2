package report

import (
	"context"
	"errors"
	"flag"
	"math"
	"regexp"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/tarai/tarai/profile"
)

func TestMain(m *testing.M) {
	// Seeded, unless the command line says otherwise.
	if err := errors.Join(flag.Set("rapid.seed", "1"), flag.Set("rapid.nofailfile", "true")); err != nil {
		panic(err)
	}
	m.Run()
}

// tree returns a balanced tree of forks. Its leaves cost 1ms and hold 1 KiB until their join.
func tree(depth int) *profile.Profile {
	p := &profile.Profile{Sites: []profile.Site{
		{Call: "profile.Record", Function: "main.main", File: "main.go", Line: 3},
		{Call: "plet.Let2", Function: "main.tree", File: "tree.go", Line: 7, Calls: 1<<depth - 1},
	}}
	add := func(site int, after ...profile.Edge) int {
		p.Strands = append(p.Strands, profile.Strand{Site: site, After: after})
		return len(p.Strands) - 1
	}
	var grow func(first, depth int) int
	grow = func(first, depth int) int {
		if depth == 0 {
			p.Strands[first].Cost = time.Millisecond
			return first
		}
		fork := profile.Edge{From: first, Kind: profile.ForkEdge}
		a := grow(add(1, fork), depth-1)
		b := grow(add(1, fork), depth-1)
		join := add(p.Strands[first].Site, profile.Edge{From: first}, profile.Edge{From: a, Kind: profile.JoinEdge}, profile.Edge{From: b, Kind: profile.JoinEdge})
		if depth == 1 {
			p.Heap = append(p.Heap, profile.Allocation{Bytes: 1024, Site: 1, By: a, Users: []int{join}}, profile.Allocation{Bytes: 1024, Site: 1, By: b, Users: []int{join}})
		}
		return join
	}
	grow(add(0), depth)
	return p
}

// render returns the text, with its paragraphs unwrapped and each run of spaces reduced to one, and the page.
func render(t require.TestingT, p *profile.Profile, opts Options) (text, html string) {
	r, err := New(context.Background(), p, opts)
	require.NoError(t, err)
	var raw, page strings.Builder
	require.NoError(t, r.WriteText(&raw))
	require.NoError(t, r.WriteHTML(&page))
	text = regexp.MustCompile(`(?m)^\S.{60,}(\n  \S.*)+`).ReplaceAllStringFunc(raw.String(), func(paragraph string) string {
		return strings.ReplaceAll(paragraph, "\n", "")
	})
	return regexp.MustCompile(" +").ReplaceAllString(text, " "), page.String()
}

func TestFiguresOfATree(t *testing.T) {
	text, html := render(t, tree(3), Options{Workers: 3, Policies: []profile.Policy{profile.DepthFirst}})
	for _, want := range []string{
		"Speed-up 2.67 predicted for depth-first on 3 workers", "Work 8ms", "Span 1ms", "Parallelism 8.00", "Strands 22",
		"Simulated scaling, depth-first\n workers time speed-up efficiency\n 1 8ms 1.00 100%\n 2 4ms 2.00",
		"\n 3 3ms 2.67 89%", "\n 1,024 1ms 8.00 1%\n",
		"Critical path by call site\n span share site\n 1ms 100.0% plet.Let2 in main.tree (tree.go:7)\n\n",
		" 7 8ms 1ms plet.Let2 in main.tree (tree.go:7)\n 0 0s 0s profile.Record",
		"Space is trivial: at most 5.00 KiB on 3 workers",
	} {
		assert.Contains(t, text, want)
	}
	assert.NotRegexp(t, "Warning|Summarised|Guessed|Speculation|Waiting|pointers|No memory|breadth|Elided|depth of recursion", text)
	assert.Contains(t, html, `<tr class="chosen"><td>3</td><td>3ms</td><td>2.67</td>`)
	assert.Equal(t, 3, strings.Count(html, `<svg class="chart"`))
	assert.Equal(t, 7, strings.Count(html, "on the critical path</title>"))
	assert.NotRegexp(t, `<script|<link|src=|href=|url\(|@import`, html)
}

func TestTheDefaultPolicyComesFirstAndSpaceLast(t *testing.T) {
	p := tree(3)
	for i := range p.Strands {
		p.Strands[i].Depth = int(p.Strands[i].Cost / time.Millisecond * 3)
	}
	for i := range p.Heap {
		p.Heap[i].Bytes = 1 << 20
	}
	text, html := render(t, p, Options{})
	order := regexp.MustCompile("(?s)for an ordinary run on 64 workers.*Simulated scaling, an ordinary run.*peak space.*Call sites.*" +
		"by depth of recursion.*speed-up by policy.*work stealing.*peak space by policy.*peak on 64 workers, default: 8.00 MiB")
	assert.Regexp(t, order, text)
	assert.Regexp(t, order, html)
	assert.Contains(t, text, "\n 0 14 0s 0.0% 0s 0.0% 0s\n 3 8 8ms 100.0% 1ms 100.0% 1ms\n")
	assert.NotContains(t, text+html, "trivial")
}

func TestWarningsNeedEvidence(t *testing.T) {
	for want, spoil := range map[string]func(*profile.Site){
		"(tree.go:7) share a variable":                           func(s *profile.Site) { s.Sharing = profile.SharedVariable },
		"as with a memo table. So the prediction may be unsound": func(s *profile.Site) { s.Sharing = profile.SharedResults },
		"25.0% of the work ran among elided forks":               func(s *profile.Site) { s.Overrun = 2 * time.Millisecond },
		"(tree.go:7) were recorded one by one":                   func(s *profile.Site) { s.Unelided = true },
		"Elided: 1,000 forks":                                    func(s *profile.Site) { s.Elided = 1000 },
	} {
		p := tree(3)
		text, html := render(t, p, Options{})
		assert.NotContains(t, text+html, want)
		spoil(&p.Sites[1])
		text, html = render(t, p, Options{})
		assert.Contains(t, text, want)
		assert.Contains(t, html, want)
	}
}

func TestASearchThatContinuesAfterACutOffIsUncertain(t *testing.T) {
	const ms = time.Millisecond
	fork := []profile.Edge{{Kind: profile.ForkEdge}}
	p := &profile.Profile{Sites: make([]profile.Site, 1), Strands: []profile.Strand{
		{Cost: ms},
		{Cost: ms, After: fork, Fate: profile.Kept},
		{Cost: ms, After: fork, Fate: profile.Wasted, Until: 1, Guessed: true},
	}}
	text, html := render(t, p, Options{})
	assert.NotContains(t, text+html, "uncertain")

	p.Strands = append(p.Strands, profile.Strand{Cost: ms, After: fork, Fate: profile.Kept})
	text, html = render(t, p, Options{})
	for _, want := range []string{"; uncertain, see the warning", "Warning: the prediction is uncertain"} {
		assert.Contains(t, text, want)
		assert.Contains(t, html, want)
	}
}

func TestCaveatsAreInBothForms(t *testing.T) {
	p := tree(3).Collapse(4)
	fork := []profile.Edge{{Kind: profile.ForkEdge}}
	p.Strands = append(p.Strands,
		profile.Strand{Cost: time.Hour, After: fork, Fate: profile.Wasted, Until: 1, Guessed: true},
		profile.Strand{Cost: time.Microsecond, After: fork, Fate: profile.Wasted, Until: 1},
		profile.Strand{Cost: 2 * time.Millisecond, After: fork, Fate: profile.Kept},
		profile.Strand{Cost: time.Second, After: fork, Waits: true})
	p.Shallow, p.Heap = 5, nil
	text, html := render(t, p, Options{})
	for _, want := range []string{"Summarised: 20 of 26 strands, into 2 summaries", "1 of 2 wasted strands", "running: 5 values", "No memory", "20.0% of the work"} {
		assert.Contains(t, text, want)
		assert.Contains(t, html, want)
	}
	assert.Contains(t, text, "Speculation wasted ")
	assert.Contains(t, text, "Waiting 1s")

	p = tree(0)
	p.Strands[0].Cost = 199
	text, _ = render(t, p, Options{})
	assert.Contains(t, text, "Warning: the mean strand takes 199ns")
}

func TestLargeProfilesAreCutDownAndSaySo(t *testing.T) {
	p := tree(8)
	p.Sites = append(p.Sites, make([]profile.Site, 600)...)
	text, html := render(t, p, Options{})
	assert.Contains(t, text, "and 587 smaller sites")
	assert.Contains(t, html, "and 102 smaller sites")
	assert.Contains(t, html, "The graph has 766 strands, collapsed here to 94.")
	assert.NotContains(t, text, "Summarised", "only the drawing is collapsed")
}

type spy struct {
	profile.Policy
	name   string
	queues atomic.Int64
}

func (s *spy) Name() string { return s.name }

func (s *spy) NewQueue(p *profile.Profile, workers int) profile.Queue {
	s.queues.Add(1)
	return s.Policy.NewQueue(p, workers)
}

func TestEachMachineIsSimulatedOnce(t *testing.T) {
	for workers, want := range map[int]int64{0: 11, 1024: 11, 1000: 12} {
		policy := &spy{Policy: profile.DepthFirst}
		render(t, tree(1), Options{Workers: workers, Policies: []profile.Policy{policy}})
		assert.Equal(t, want, policy.queues.Load())
	}
}

func TestNamesCannotInjectMarkupOrControlCharacters(t *testing.T) {
	const name = "</title><script>alert(1)</script>\x1b[2J\t\r\u009b\u202e\xff"
	p := tree(1)
	p.Sites[1] = profile.Site{Call: name, Function: name, File: strings.Repeat("long", 1000)}
	text, html := render(t, p, Options{Title: name, Policies: []profile.Policy{&spy{Policy: profile.DepthFirst, name: name}}})
	assert.Contains(t, text, "<script>")
	assert.Contains(t, html, "&lt;script&gt;")
	assert.NotContains(t, html, "<script")
	assert.NotRegexp(t, `[^\n\PC]|(long){60}`, text+strings.ReplaceAll(html, "\r\n", "\n"))
}

func TestRefusals(t *testing.T) {
	for want, opts := range map[string]Options{
		"1025 workers":    {Workers: 1025},
		"-1 workers":      {Workers: -1},
		"steals of -1ns":  {Steal: -1},
		"a policy is nil": {Policies: []profile.Policy{nil}},
	} {
		_, err := New(t.Context(), tree(1), opts)
		require.ErrorContains(t, err, want)
	}
	_, err := New(t.Context(), nil, Options{})
	require.ErrorContains(t, err, "no strands")

	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	_, err = New(ctx, tree(1), Options{})
	require.ErrorIs(t, err, context.Canceled)
}

func TestAnyGraphCanBeShown(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		amount := rapid.SampledFrom([]int64{0, 0, 1, 999, 1e6, 1 << 55})
		p := &profile.Profile{Sites: make([]profile.Site, 1), Strands: make([]profile.Strand, rapid.IntRange(1, 14).Draw(t, "strands"))}
		strand := rapid.IntRange(0, len(p.Strands)-1)
		for i := range p.Strands {
			s := &p.Strands[i]
			s.Cost, s.Until = time.Duration(amount.Draw(t, "cost")), strand.Draw(t, "until")
			s.Depth, s.Items, s.Guessed = int(amount.Draw(t, "depth")%math.MaxInt32), rapid.IntRange(0, 9).Draw(t, "items"), rapid.Bool().Draw(t, "guessed")
			s.Fate, s.Waits = profile.Fate(rapid.IntRange(0, 2).Draw(t, "fate")), rapid.Bool().Draw(t, "waits")
			for range rapid.IntRange(0, min(i, 5)).Draw(t, "edges") {
				s.After = append(s.After, profile.Edge{From: strand.Draw(t, "from") % i, Kind: profile.EdgeKind(rapid.IntRange(0, 3).Draw(t, "kind"))})
			}
			p.Heap = append(p.Heap, profile.Allocation{Bytes: amount.Draw(t, "bytes"), By: i})
		}
		p = p.Collapse(strand.Draw(t, "limit") + 4)
		text, html := render(t, p, Options{Steal: time.Second, Policies: []profile.Policy{profile.Default, profile.WorkStealing}})
		for _, nonsense := range []string{"NaN", "Inf", "%!", "ZgotmplZ"} {
			require.NotContains(t, text+html, nonsense)
		}

		l := newLayout(p.Strands)
		for i, s := range p.Strands {
			require.True(t, l.column[i] >= 0 && l.column[i] <= l.width, "strand %d is outside", i)
			for _, e := range s.After {
				require.Less(t, l.row[e.From], l.row[i])
			}
			for j := range i {
				require.True(t, l.row[i] != l.row[j] || math.Abs(l.column[i]-l.column[j]) >= 1, "strands %d and %d overlap", j, i)
			}
		}
	})
}

func TestAJoinIsUnderItsFork(t *testing.T) {
	l := newLayout(tree(2).Strands)
	assert.Equal(t, []int{0, 1, 2, 2, 3, 1, 2, 2, 3, 4}, l.row)
	assert.Equal(t, []float64{1.5, 0.5, 0, 1, 0.5, 2.5, 2, 3, 2.5, 1.5}, l.column)
}

func TestImpliedEdgesAreLeftOutOfATangledGraph(t *testing.T) {
	p := &profile.Profile{Sites: make([]profile.Site, 1), Strands: make([]profile.Strand, 10)}
	for i := range p.Strands {
		for from := range i {
			p.Strands[i].After = append(p.Strands[i].After, profile.Edge{From: from, Kind: profile.ReadEdge})
		}
	}
	_, html := render(t, p, Options{})
	assert.Equal(t, 9, strings.Count(html, "<title>read</title>"))
	assert.Contains(t, html, "are left out")
}
