package program

import (
	"context"
	"slices"

	"github.com/tarai/tarai/plet"
	"github.com/tarai/tarai/specmv"
)

// merge is neither associative nor commutative, and has no identity, so any change of order changes the
// result.
func merge(a, b uint64) uint64 { return (a^a>>29)*0x9e3779b97f4a7c15 + b + 1 }

// serialLoop returns the serial outcome of a Fold or of a loop of specmv.
func (n *Node) serialLoop() outcome {
	values, last := n.serialItems()
	switch {
	case n.kind == until, n.kind == untilOn:
		return n.end(last, values...)
	case n.kind == fold && len(values) == 0:
		return n.end(last, 0)
	case n.kind == fold:
		total := values[0]
		for _, v := range values[1:] {
			total = merge(total, v)
		}
		return n.end(last, total)
	case len(values) > 0 && stops(values[len(values)-1]):
		return n.end(last, values[len(values)-1], 1)
	}
	return n.end(last, 0, 0)
}

// trail is the state of a backtrack: the ids of the nodes that are being tried.
type (
	trail     struct{ ids []int }
	trailMark []int
)

func (t *trail) Mark() trailMark  { return t.ids }
func (t *trail) Undo(m trailMark) { t.ids = t.ids[:len(m)] }
func (m trailMark) Clone() *trail { return &trail{slices.Clone(m)} }

func (r *runner) find(ctx context.Context, c *Node) (uint64, bool, error) {
	v, err := r.item(ctx, c)
	return v, stops(v), err
}

func itemOn(ctx context.Context, r *runner, c *Node) (uint64, error)       { return r.item(ctx, c) }
func findOn(ctx context.Context, r *runner, c *Node) (uint64, bool, error) { return r.find(ctx, c) }

func (r *runner) evalLoop(ctx context.Context, n *Node) (uint64, error) {
	items := n.items()
	var literal [8]*Node // on the stack, as a slice literal is
	if len(items) <= len(literal) && n.variant%2 == 0 {
		items = literal[:copy(literal[:], items)]
	}
	switch n.kind {
	case fold:
		v, err := plet.Fold(ctx, r, items, itemOn, merge)
		return n.result(err, v)
	case first:
		v, found, err := specmv.First(ctx, items, r.find)
		return n.result(err, v, bit(found))
	case firstOn:
		v, found, err := specmv.FirstOn(ctx, r, items, findOn)
		return n.result(err, v, bit(found))
	case backtrack:
		v, found, err := specmv.Backtrack(ctx, &trail{[]int{n.id}}, items,
			func(ctx context.Context, t *trail, c *Node) (uint64, bool, error) {
				id := -1
				if c != nil {
					id = c.id
				}
				t.ids = append(t.ids, id)
				v, found, err := r.find(ctx, c)
				if !slices.Equal(t.ids, []int{n.id, id}) {
					r.violated(n, "has the trail %v at #%d", t.ids, id)
				}
				return v, found, err
			})
		return n.result(err, v, bit(found))
	}
	var seen, prefix []uint64
	var err error
	stop := func(v uint64) bool {
		seen = append(seen, v)
		return stops(v)
	}
	if n.kind == until {
		prefix, err = specmv.Until(ctx, items, r.item, stop)
	} else {
		prefix, err = specmv.UntilOn(ctx, r, items, itemOn, stop)
	}
	if !slices.Equal(seen, prefix) {
		r.violated(n, "returned %v, but stop saw %v", slices.Clone(prefix), seen)
	}
	return n.result(err, prefix...)
}
