package main

import (
	"context"
	"errors"

	"golang.org/x/sync/errgroup"

	"github.com/tarai/tarai/specmv"
)

// alphaBetaLoad searches a game tree whose depth is the size. The parallel variants search the first move
// alone, to get a bound, and then search the other moves in parallel until one causes a cut-off.
var alphaBetaLoad = &workload{
	name: "alphabeta", title: "alpha-beta", unit: "serial leaf", full: 6, tiny: 3, grain: evalSteps,
	natives: []string{rayon, oneTBB},
	units: func(depth int) (leaves int) {
		alphaBetaPlain(position{1, depth}, -infinity, infinity, &leaves)
		return leaves
	},
	variants: []variant{
		plainVariant(plain, func(depth, _ int) int { return alphaBetaPlain(position{1, depth}, -infinity, infinity, new(int)) }),
		contextVariant(tarai, func(ctx context.Context, depth, _ int) (int, error) {
			return alphaBetaTarai(ctx, position{1, depth}, -infinity, infinity)
		}),
		contextVariant(errGroup, func(ctx context.Context, depth, _ int) (int, error) {
			return alphaBetaErrgroup(ctx, position{1, depth}, -infinity, infinity)
		}),
	},
}

const (
	infinity  = 1 << 20
	evalSteps = 200
)

var laterMoves = []uint64{1, 2, 3, 4, 5, 6, 7}

// position is a node of a seeded game tree with eight moves a turn, in no useful order.
type position struct {
	seed  uint64
	depth int
}

func (p position) play(move uint64) position { return position{hash(p.seed + move), p.depth - 1} }

func (p position) eval() int { return spin(p.seed, evalSteps) }

func alphaBetaPlain(p position, alpha, beta int, leaves *int) int {
	if p.depth == 0 {
		*leaves++
		return p.eval()
	}
	for move := 0; move <= len(laterMoves) && alpha < beta; move++ {
		alpha = max(alpha, -alphaBetaPlain(p.play(uint64(move)), -beta, -alpha, leaves))
	}
	return alpha
}

func alphaBetaTarai(ctx context.Context, p position, alpha, beta int) (int, error) {
	if p.depth == 0 {
		return p.eval(), nil
	}
	v, err := alphaBetaTarai(ctx, p.play(0), -beta, -alpha)
	if alpha = max(alpha, -v); alpha >= beta || err != nil {
		return alpha, err
	}
	best := newAtomicBound(alpha)
	_, err = specmv.Until(ctx, laterMoves,
		func(ctx context.Context, move uint64) (int, error) {
			return alphaBetaTarai(ctx, p.play(move), -beta, -best.get())
		},
		func(v int) bool { return best.raise(-v) >= beta })
	return best.get(), err
}

var errCutOff = errors.New("cut off")

func alphaBetaErrgroup(ctx context.Context, p position, alpha, beta int) (int, error) {
	if err := ctx.Err(); err != nil {
		return 0, err
	}
	if p.depth == 0 {
		return p.eval(), nil
	}
	v, err := alphaBetaErrgroup(ctx, p.play(0), -beta, -alpha)
	if alpha = max(alpha, -v); alpha >= beta || err != nil {
		return alpha, err
	}
	best := newAtomicBound(alpha)
	g, ctx := errgroup.WithContext(ctx)
	for _, move := range laterMoves {
		g.Go(func() error {
			v, err := alphaBetaErrgroup(ctx, p.play(move), -beta, -best.get())
			if err == nil && best.raise(-v) >= beta {
				return errCutOff
			}
			return err
		})
	}
	if err := g.Wait(); err != nil && !errors.Is(err, errCutOff) {
		return 0, err
	}
	return best.get(), nil
}
