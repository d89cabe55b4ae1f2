package main

import (
	"cmp"
	"encoding/xml"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// TestMain lets the test binary run as a contender's process.
func TestMain(m *testing.M) {
	if os.Getenv(contenderVar) != "" {
		main()
		return
	}
	// Without this, each contender that is built with -race takes a second to exit.
	if err := os.Setenv("GORACE", "atexit_sleep_ms=0"); err != nil {
		panic(err)
	}
	m.Run()
}

func tinyRun(args ...string) (out, log string, err error) {
	var o, l strings.Builder
	err = run(append([]string{"-tiny", "-rounds=1", "-turn=0"}, args...), &o, &l)
	return o.String(), l.String(), err
}

func TestEveryGoContenderIsRight(t *testing.T) {
	for _, w := range slices.Concat(peerLoads, otherLoads) {
		_, want, err := w.variants[0].setUp(w.tiny, w.grain).run(t.Context())
		require.NoError(t, err, w.name)
		assert.NotZero(t, want, w.name)
		for _, f := range w.variants {
			_, got, err := f.setUp(w.tiny, w.grain).run(t.Context())
			require.NoError(t, err, "%s, %s", w.name, f.name)
			assert.Equal(t, want, got, "%s, %s", w.name, f.name)
		}
	}
}

func TestPlainAnswersAreTheKnownOnes(t *testing.T) {
	assert.Equal(t, 6765, fibPlain(20))
	assert.Equal(t, 92, queensPlain(emptyBoard(8)))
	assert.Equal(t, 2056, queensLoad.units(8))
	assert.Equal(t, 113, firstQueensLoad.units(8))
	assert.Equal(t, 12, takeuchiPlain(12, 6, 0))
}

func TestSalesmanFindsTheShortestTour(t *testing.T) {
	for _, m := range roadMaps(8) {
		var shortest func(last, unvisited int) int
		shortest = func(last, unvisited int) int {
			if unvisited == 0 {
				return int(m.distance[last][0])
			}
			best := noTour
			for city := range m.cities {
				if unvisited>>city&1 == 1 {
					best = min(best, int(m.distance[last][city])+shortest(city, unvisited&^(1<<city)))
				}
			}
			return best
		}
		s := serialSalesman{m, noTour}
		s.search(m.start())
		assert.Equal(t, shortest(0, 1<<m.cities-2), s.best)
	}
}

// minimax scores a position by the rules alone, with no pruning.
func minimax(g grid) int {
	if g.empty() == 0 {
		return 0
	}
	best := -squares
	for moves := (g.filled + bottomRow) & wholeGrid; moves != 0; moves &= moves - 1 {
		square := moves & -moves
		for _, step := range []int{1, stride - 1, stride, stride + 1} {
			if d := g.mine | square; d&(d>>step)&(d>>(2*step))&(d>>(3*step)) != 0 {
				return (g.empty() + 1) / 2
			}
		}
		best = max(best, -minimax(g.play(square)))
	}
	return best
}

func TestConnectFourAgreesWithMinimax(t *testing.T) {
	table, seen := new(transpositions), map[int]bool{}
	for seed := range uint64(100) {
		g := randomGrid(seed, 10+int(seed%3))
		score, err := bisect(g, func(score int) (bool, error) { return question{table, score}.plain(g), nil })
		require.NoError(t, err)
		assert.Equal(t, minimax(g), score, "seed %d", seed)
		seen[cmp.Compare(score, 0)] = true
	}
	assert.Len(t, seen, 3, "wins, draws and losses")
}

// The tiny sizes finish before anything is stolen, so they would not show a race.
func TestSearchesAgreeWhenWorkIsStolen(t *testing.T) {
	for w, n := range map[*workload]int{salesmanLoad: 10, connectFourLoad: 22} {
		_, want, err := w.variants[0].setUp(n, w.grain).run(t.Context())
		require.NoError(t, err)
		for _, f := range w.variants[1:] {
			for cutOff := range 4 {
				_, got, err := f.setUp(n, cutOff).run(t.Context())
				require.NoError(t, err)
				assert.Equal(t, want, got, "%s, %s, cut-off %d", w.name, f.name, cutOff)
			}
		}
	}
}

func TestTableLeavesOutEmptyColumns(t *testing.T) {
	got := markdownTable("Caption.", [][]string{{"a", "b", "c"}, {"1", none, none}, {"2", none, "3"}})
	assert.Equal(t, "\nCaption.\n\n| a | c |\n| --- | --- |\n| 1 | – |\n| 2 | 3 |\n", got)
}

func TestWrongAnswerIsReported(t *testing.T) {
	w := *fibLoad
	w.variants = []variant{plainVariant(plain, func(_, _ int) int { return 54 })}
	b := &bench{tiny: true}
	_, err := b.runRounds(&w, 1, tarai2)
	require.EqualError(t, err, "fib, Tarai on 2: wrong answer: got 55, want 54")
}

// Each experiment runs at its tiny size, in real processes, and gives rows that fit its table.
func TestEveryExperimentRuns(t *testing.T) {
	t.Parallel()
	for _, table := range tables() {
		for _, e := range table.experiments {
			t.Run(e.name, func(t *testing.T) {
				t.Parallel()
				rows, err := e.run(&bench{rounds: 1, tiny: true, instances: true, procs: 2})
				require.NoError(t, err)
				if e.name != "forks/join" { // it needs Rayon
					assert.NotEmpty(t, rows)
				}
				for _, cells := range rows {
					assert.Len(t, cells, len(table.head))
				}
			})
		}
	}
}

func TestEveryComparisonWithPeersRuns(t *testing.T) {
	t.Parallel()
	for _, w := range peerLoads {
		t.Run(w.name, func(t *testing.T) {
			t.Parallel()
			out, _, err := tinyRun("-native=false", "-match=^"+peersPrefix+w.name+"$")
			require.NoError(t, err)
			assert.Contains(t, out, "| "+w.title+" |")
			for _, v := range w.variants[1:] {
				assert.Contains(t, out, v.name+" |")
			}
		})
	}
}

func TestMissingToolchainsAreSkipped(t *testing.T) {
	chart := filepath.Join(t.TempDir(), "forks.svg")
	t.Setenv("PATH", t.TempDir())
	out, log, err := tinyRun("-match=peers/fib|forks/", "-chart", chart)
	require.NoError(t, err)
	for _, name := range allNatives {
		assert.Contains(t, log, "skipping "+name+", which needs ")
		assert.NotContains(t, out, name)
	}
	assert.Contains(t, out, "| Tarai "+pletFold+" |")
	assert.Contains(t, out, "| `plet.Let2` |")

	svg, err := os.ReadFile(chart)
	require.NoError(t, err)
	require.NoError(t, xml.Unmarshal(svg, new(struct{})))
	assert.Contains(t, string(svg), "plet.Args2")
}

func TestBadFlagsAreRefused(t *testing.T) {
	for want, args := range map[string][]string{
		"at least 1":            {"-rounds=0"},
		"-match: error parsing": {"-match=("},
		"nothing matches":       {"-match=nonesuch"},
		"needs peers/fib":       {"-match=tree", "-chart=forks.svg"},
		"unexpected argument":   {"fib"},
	} {
		assert.ErrorContains(t, run(args, io.Discard, io.Discard), want)
	}
}

func TestRatioIsTheMedianOfTheRounds(t *testing.T) {
	r := results{tarai1: {2, 30, 8}, plain1: {1, 10, 1}}
	assert.Equal(t, []row{{"a", "8.00 ns", "b", "1.00 ns", "3.00x the cost"}, {"b", "1.00 ns", "a", "8.00 ns", "3.00x as fast"}},
		r.comparisonRows(
			comparison{"a", tarai1, "b", plain1, asCost},
			comparison{"b", plain1, "a", tarai1, asSpeed},
			comparison{"a", tarai1, "a peer that was not built", contender{rayon, 1}, asSpeed}))
}

func TestMatchSelectsExperiments(t *testing.T) {
	out, _, err := tinyRun("-list", "-match=/(fib|knapsack)$")
	require.NoError(t, err)
	assert.Equal(t, "peers/fib\nallocations/fib\nplain/fib\nmemo/knapsack\n", out)
}
