package program

import (
	"context"
	"slices"

	"github.com/tarai/tarai/par"
)

// items spreads n's children among trivial items, which are nil.
func (n *Node) items() (items []*Node) {
	for _, c := range n.children {
		padding := n.padding
		if n.kind >= parFor {
			padding = n.variant % 8 * (c.variant % 3)
		}
		items = append(append(items, make([]*Node, padding)...), c)
	}
	return items
}

// serialItems returns the values of n's items up to the first that fails, and its outcome.
func (n *Node) serialItems() (values []uint64, last outcome) {
	for _, c := range n.items() {
		if c == nil {
			values = append(values, trivial)
			continue
		}
		if !c.want.ok() {
			return values, c.want
		}
		if values = append(values, c.want.code); n.mayStop() && stops(c.want.code) {
			break
		}
	}
	return values, outcome{}
}

// mayStop reports whether a value can end the loop n.
func (n *Node) mayStop() bool { return n.kind == mapSeq || until <= n.kind && n.kind <= backtrack }

func (r *runner) item(ctx context.Context, c *Node) (uint64, error) {
	if c == nil {
		return trivial, nil
	}
	return r.eval(ctx, c)
}

const trivial = 1 << 20 // neither true nor a reason to stop

func (n *Node) serialPar() outcome {
	values, last := n.serialItems()
	switch {
	case n.kind == parFor, n.kind == reduce && !last.ok():
		values = nil
	case n.kind == filter:
		values = slices.DeleteFunc(values, func(v uint64) bool { return !truth(v) })
	}
	return n.end(last, values...)
}

func (r *runner) evalPar(ctx context.Context, n *Node) (uint64, error) {
	items, item := n.items(), r.item
	var values []uint64
	var err error
	switch n.kind {
	case parFor:
		err = par.For(ctx, len(items), func(ctx context.Context, i int) error {
			_, err := item(ctx, items[i])
			return err
		})
	case parMap:
		values, err = par.Map(ctx, items, item)
	case filter:
		items, err = par.Filter(ctx, items, func(ctx context.Context, c *Node) (bool, error) {
			v, err := item(ctx, c)
			return truth(v), err
		})
		for _, c := range items {
			values = append(values, c.want.code)
		}
	case reduce:
		values, err = par.Reduce(ctx, items, func(ctx context.Context, run []*Node) ([]uint64, error) {
			return par.Map(ctx, run, item)
		}, func(a, b []uint64) []uint64 { return append(a, b...) })
	default:
		for v, e := range par.MapSeq(ctx, slices.Values(items), item) {
			if err = e; e == nil {
				if values = append(values, v); stops(v) {
					break
				}
			}
		}
	}
	return n.result(err, values...)
}
