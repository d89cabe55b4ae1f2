package flow

import (
	"cmp"
	"context"
	"maps"
	"slices"
)

// Sorted waits until c has closed, and returns its values in the order of their keys.
func Sorted[K cmp.Ordered, V any](ctx context.Context, c *Collection[K, V]) ([]V, error) {
	return sorted(ctx, c, userCallSite(ctx))
}

func sorted[K cmp.Ordered, V any](ctx context.Context, c *Collection[K, V], where callSite) (values []V, err error) {
	all, err := c.all(ctx, where)
	for _, key := range slices.Sorted(maps.Keys(all)) {
		values = append(values, all[key])
	}
	return values, err
}

// Reduce returns a variable that is set to the fold of c's values, once c has closed. The values are folded
// in the order of their keys, so op need not be commutative.
func Reduce[K cmp.Ordered, V, R any](ctx context.Context, c *Collection[K, V], initial R, op func(R, V) R) *Var[R] {
	where := userCallSite(ctx)
	return compute(ctx, "the reduction of "+c.name, where, func(ctx context.Context) (R, error) {
		values, err := sorted(ctx, c, where)
		for _, value := range values {
			initial = op(initial, value)
		}
		return initial, err
	})
}

// GroupBy returns a collection of c's values, grouped by the result of group. It is filled once c has closed.
// Within a group, the values are in the order of their keys.
func GroupBy[K cmp.Ordered, V any, G comparable](ctx context.Context, c *Collection[K, V], group func(V) G) *Collection[G, []V] {
	t, where, groups := taskOf(ctx, "flow.GroupBy"), userCallSite(ctx), NewCollection[G, []V]("the groups of "+c.name)
	t.spawnSoleWriter(groups.name, where, groups, func(ctx context.Context) error {
		values, err := sorted(ctx, c, where)
		members := map[G][]V{}
		for _, value := range values {
			g := group(value)
			members[g] = append(members[g], value)
		}
		for g, values := range members {
			err = cmp.Or(err, groups.put(ctx, g, values, where))
		}
		return err
	})
	return groups
}
