package roo

import (
	"context"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tarai/tarai/examples/prove/given"
)

func randomTerm(r *rand.Rand, depth int) string {
	switch n := r.IntN(6); {
	case depth == 0 || n == 0:
		return []string{"X", "Y", "Z", "X", "a", "b"}[r.IntN(6)]
	case n < 3:
		return []string{"f(", "i("}[n-1] + randomTerm(r, depth-1) + ")"
	}
	return "g(" + randomTerm(r, depth-1) + "," + randomTerm(r, depth-1) + ")"
}

// withUnits calls test with a worker and units made from a pattern, in which each "_" is a random term.
func withUnits(t *testing.T, pattern string, test func(w *worker, units []*clause)) {
	t.Helper()
	r := rand.New(rand.NewPCG(8, 8))
	lines := slices.Repeat([]string{pattern}, 200)
	for i := range lines {
		for strings.Contains(lines[i], "_") {
			lines[i] = strings.Replace(lines[i], "_", randomTerm(r, 1+r.IntN(4)), 1)
		}
	}
	inputs := parse(t, lines...)
	sig, err := newSignature(t.Context(), inputs)
	require.NoError(t, err)
	_, err = given.Run(context.Background(), func(d *given.Desk[*clause]) given.Calculus[*clause] {
		w := newWorker(newDatabase(sig, inputs, Hyperresolution), d)
		return seeding{w, func() {
			var units []*clause
			for _, c := range inputs {
				w.read(c)
				unit, _ := w.draft.save()
				units = append(units, unit)
			}
			w.matcher.reserve(16)
			test(w, units)
		}}
	}, given.Options{})
	require.NoError(t, err)
}

func TestATreeFindsAllThatAScanDoes(t *testing.T) {
	withUnits(t, "p(_)", func(w *worker, units []*clause) {
		matches := func(general, special *clause) bool { return w.covers(general, special.literals[0]) }
		for _, depth := range []int{1, 5, maxDepth} {
			index := tree{depth: depth}
			for _, u := range units {
				index.add(position{clause: u}, w.signature)
			}
			for _, query := range units {
				l := query.literals[0]
				general, special, unifiable := map[*clause]bool{}, map[*clause]bool{}, map[*clause]bool{}
				w.walk.generalizations(&index, l.head(), l, func(p *posting) bool { general[p.clause] = true; return false })
				w.walk.instances(&index, l.head(), l, func(p *posting) { special[p.clause] = true })
				w.walk.unifiable(&index.root, l, 0, func(p *posting) bool { unifiable[p.clause] = true; return false })
				for _, u := range units {
					unifies := w.matcher.unify(l, 0, u.literals[0], query.vars)
					w.matcher.undo(0)
					missed := unifies && !unifiable[u] || matches(u, query) && !general[u] || matches(query, u) && !special[u]
					wrong := len(l) <= depth && general[u] && !matches(u, query) // generalizingUnit relies on there being none
					if missed || wrong {
						require.Failf(t, "the tree differs", "depth %d: %v and %v", depth, w.unflatten(l), w.unflatten(u.literals[0]))
					}
				}
			}
		}
	})
}

func TestTheOrderingIsStableAndTotalOnGroundTerms(t *testing.T) {
	withUnits(t, "p(_,_)", func(w *worker, units []*clause) {
		var ground []flat
		for _, u := range units {
			if left, _ := u.literals[0].sides(false); functionsIn(left) == len(left) {
				ground = append(ground, left)
			}
		}
		reverse := map[order]order{less: greater, greater: less, same: same}
		for n, u := range units {
			a, b := u.literals[0].sides(false)
			o := w.compare(a, b)
			assert.Equal(t, reverse[o], w.compare(b, a))
			for at := 1; at < len(a); at++ {
				assert.Equal(t, greater, w.compare(a, a.at(at)))
			}
			for v := range u.vars {
				w.matcher.bind(v, ground[(n+v)%len(ground)], 0)
			}
			instances := w.compareUnder(&w.matcher, binding{a, 0}, binding{b, 0})
			w.matcher.undo(0)
			assert.NotEqual(t, incomparable, instances)
			assert.Contains(t, []order{incomparable, instances}, o)
		}
	})
}
