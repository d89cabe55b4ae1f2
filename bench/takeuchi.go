package main

import (
	"context"

	"github.com/tarai/tarai/plet"
	"github.com/tarai/tarai/specmv"
)

// takeuchiLoad computes Takeuchi's function tarai(2n, n, 0). The outer call needs its third argument only if
// the first is above the second. The plain variant also skips a third argument that is not needed, so
// speculation gets no credit for that. No peer takes part, because a third argument that cannot be stopped
// takes exponential time.
var takeuchiLoad = &workload{
	name: "takeuchi", title: "Takeuchi's tarai", unit: "serial node", full: 400, tiny: 4,
	units: func(n int) int {
		_, calls := takeuchiCalls(2*n, n, 0)
		return calls
	},
	variants: []variant{
		plainVariant(plain, func(n, _ int) int { return takeuchiPlain(2*n, n, 0) }),
		contextVariant(tarai, func(ctx context.Context, n, _ int) (int, error) { return takeuchiTarai(ctx, triple{2 * n, n, 0}) }),
		sizeVariant(withClosures, func(ctx context.Context, n int) (int, error) { return takeuchiClosures(ctx, triple{2 * n, n, 0}) }),
	},
}

func takeuchiPlain(x, y, z int) int {
	if x <= y {
		return y
	}
	a, b := takeuchiPlain(x-1, y, z), takeuchiPlain(y-1, z, x)
	if a <= b {
		return b
	}
	return takeuchiPlain(a, b, takeuchiPlain(z-1, x, y))
}

// takeuchiCalls is takeuchiPlain, counting the calls that recurse.
func takeuchiCalls(x, y, z int) (value, calls int) {
	if x <= y {
		return y, 0
	}
	a, i := takeuchiCalls(x-1, y, z)
	b, j := takeuchiCalls(y-1, z, x)
	if a <= b {
		return b, 1 + i + j
	}
	c, k := takeuchiCalls(z-1, x, y)
	value, calls = takeuchiCalls(a, b, c)
	return value, 1 + i + j + k + calls
}

type triple struct{ x, y, z int }

func takeuchiTarai(ctx context.Context, t triple) (int, error) {
	if t.x <= t.y {
		return t.y, nil
	}
	ab, c, needed, err := specmv.LetOn(ctx, t,
		func(ctx context.Context, t triple) ([2]int, error) {
			a, b, err := plet.Args2(ctx, takeuchiTarai, triple{t.x - 1, t.y, t.z}, triple{t.y - 1, t.z, t.x})
			return [2]int{a, b}, err
		},
		func(ab [2]int) bool { return ab[0] > ab[1] },
		func(ctx context.Context, t triple) (int, error) { return takeuchiTarai(ctx, triple{t.z - 1, t.x, t.y}) })
	if !needed || err != nil {
		return ab[1], err
	}
	return takeuchiTarai(ctx, triple{ab[0], ab[1], c})
}

func takeuchiClosures(ctx context.Context, t triple) (int, error) {
	if t.x <= t.y {
		return t.y, nil
	}
	ab, c, needed, err := specmv.Let(ctx,
		func(ctx context.Context) ([2]int, error) {
			a, b, err := plet.Args2(ctx, takeuchiClosures, triple{t.x - 1, t.y, t.z}, triple{t.y - 1, t.z, t.x})
			return [2]int{a, b}, err
		},
		func(ab [2]int) bool { return ab[0] > ab[1] },
		func(ctx context.Context) (int, error) { return takeuchiClosures(ctx, triple{t.z - 1, t.x, t.y}) })
	if !needed || err != nil {
		return ab[1], err
	}
	return takeuchiClosures(ctx, triple{ab[0], ab[1], c})
}
