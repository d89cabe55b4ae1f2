package main

import (
	"context"
	"errors"
	"runtime"
	"sync/atomic"

	"golang.org/x/sync/errgroup"

	"github.com/tarai/tarai/specmv"
)

// connectFourLoad solves Connect Four by alpha-beta with null windows and a transposition table. The size is
// the number of empty squares, and the grain is errgroup's cut-off. The answer is a checksum of the scores of
// several seeded positions, which are solved one after the other.
//
// A score is 0 for a draw. Otherwise it is one more than the discs that the winner has left, and is negative if
// the player to move loses. The parallel variants search all moves in parallel, which on two processors is
// faster than searching the first move alone.
var connectFourLoad = &workload{
	name: "connect-four", title: "Connect Four", unit: "position", full: 26, tiny: 12, grain: 1,
	units: func(int) int { return connectFourPositions },
	variants: []variant{
		connectFourVariant(plain, func(_ context.Context, q question, g grid, _ int) (bool, error) { return q.plain(g), nil }),
		connectFourVariant(tarai, func(ctx context.Context, q question, g grid, _ int) (bool, error) { return q.tarai(ctx, g) }),
		connectFourVariant(tunedErrgroup, func(ctx context.Context, q question, g grid, cutOff int) (bool, error) {
			return q.errgroup(ctx, g, cutOff)
		}),
	},
}

const (
	connectFourPositions = 8
	tableBits            = 17
)

func connectFourVariant(name string, ask func(ctx context.Context, q question, g grid, cutOff int) (bool, error)) variant {
	return variant{name: name, setUp: func(empty, cutOff int) job {
		t := new(transpositions)
		grids := make([]grid, connectFourPositions)
		for i := range grids {
			grids[i] = randomGrid(uint64(i), empty)
		}
		return func(ctx context.Context, m *meter) (int, error) {
			clear(t[:])
			m.start()
			return sumOver(grids, func(g grid) (int, error) {
				score, err := bisect(g, func(score int) (bool, error) { return ask(ctx, question{t, score}, g, cutOff) })
				return int(hash(g.key()+uint64(score)) >> 44), err
			})
		}
	}}
}

// bisect finds g's score by asking whether it reaches one value after another. It tries
// large wins and losses first, since those searches are shallow.
func bisect(g grid, reaches func(score int) (bool, error)) (int, error) {
	low, high := -g.empty()/2, g.empty()/2
	for low < high {
		mid := low + (high-low)/2
		if mid <= 0 {
			mid = min(mid, low/2)
		} else {
			mid = max(mid, high/2)
		}
		yes, err := reaches(mid + 1)
		switch {
		case err != nil:
			return 0, err
		case yes:
			low = mid + 1
		default:
			high = mid
		}
	}
	return low, nil
}

// transpositions is a table of bounds on scores. An entry is one word that includes the whole key, so any entry
// that is read is valid. The parallel variants therefore share the table with atomic loads and stores, and no
// lock.
type transpositions [1 << tableBits]uint64

func (t *transpositions) slot(g grid) *uint64 { return &t[g.key()*0x9e3779b97f4a7c15>>(64-tableBits)] }

// A question is one null-window search. It asks whether the player to move can get at least the given score.
type question struct {
	table *transpositions
	score int
}

// reply returns the question for the opponent. A move reaches q's score if the answer to the reply is no.
func (q question) reply() question { return question{q.table, 1 - q.score} }

// entry encodes an answer for the table. The low byte holds the score, offset to be positive, and then the
// answer.
func (q question) entry(g grid, yes bool) uint64 {
	e := g.key()<<8 | uint64(q.score+squares)<<1
	if yes {
		e |= 1
	}
	return e
}

// answerFromEntry answers q from an entry of the table, if the entry is for g and decides the question.
func (q question) answerFromEntry(g grid, entry uint64) (yes, known bool) {
	score, yes := int(entry&0xff>>1)-squares, entry&1 == 1
	return yes, entry>>8 == g.key() && (score == q.score || yes == (score > q.score))
}

// movesToSearch returns the moves that must be searched. If q needs no search, it returns no moves and the
// answer.
func (q question) movesToSearch(g grid) (moves uint64, yes bool) {
	moves, empty := g.safeMoves(), g.empty()
	switch {
	case moves == 0:
		return 0, -empty/2 >= q.score
	case -(empty-2)/2 >= q.score:
		return 0, true
	case (empty-1)/2 < q.score:
		return 0, false
	}
	return moves, false
}

func (q question) plain(g grid) bool {
	moves, yes := q.movesToSearch(g)
	if moves == 0 {
		return yes
	}
	slot := q.table.slot(g)
	if yes, known := q.answerFromEntry(g, *slot); known {
		return yes
	}
	var buf [columns]grid
	for _, next := range g.children(moves, &buf) {
		if yes = !q.reply().plain(next); yes {
			break
		}
	}
	*slot = q.entry(g, yes)
	return yes
}

// movesAfterLookUp is like movesToSearch, but also looks for the answer in the shared table.
func (q question) movesAfterLookUp(g grid) (moves uint64, yes bool) {
	if moves, yes = q.movesToSearch(g); moves != 0 {
		if yes, known := q.answerFromEntry(g, atomic.LoadUint64(q.table.slot(g))); known {
			return 0, yes
		}
	}
	return moves, yes
}

// store puts an answer in the shared table, unless the search was stopped, and returns its last two arguments.
func (q question) store(g grid, yes bool, err error) (bool, error) {
	if err == nil {
		atomic.StoreUint64(q.table.slot(g), q.entry(g, yes))
	}
	return yes, err
}

func (q question) tarai(ctx context.Context, g grid) (bool, error) {
	moves, yes := q.movesAfterLookUp(g)
	if moves == 0 {
		return yes, nil
	}
	var buf [columns]grid
	_, yes, err := specmv.FirstOn(ctx, q, g.children(moves, &buf), moveReaches)
	return q.store(g, yes, err)
}

func moveReaches(ctx context.Context, q question, next grid) (struct{}, bool, error) {
	refuted, err := q.reply().tarai(ctx, next)
	return struct{}{}, !refuted, err
}

// errgroup searches moves in parallel for the given number of plies, and serially below them. That is faster
// than a cut-off by the number of empty squares.
func (q question) errgroup(ctx context.Context, g grid, plies int) (bool, error) {
	moves, yes := q.movesAfterLookUp(g)
	if moves == 0 {
		return yes, nil
	}
	var buf [columns]grid
	children := g.children(moves, &buf)
	if plies > 0 && len(children) > 1 {
		yes, err := q.searchInParallel(ctx, children, plies)
		return q.store(g, yes, err)
	}
	for _, next := range children {
		if refuted, err := q.reply().errgroup(ctx, next, plies); err != nil || !refuted {
			return q.store(g, true, err)
		}
	}
	return q.store(g, false, ctx.Err())
}

func (q question) searchInParallel(ctx context.Context, moves []grid, plies int) (bool, error) {
	g, ctx := errgroup.WithContext(ctx)
	g.SetLimit(runtime.GOMAXPROCS(0))
	for _, next := range moves {
		g.Go(func() error {
			refuted, err := q.reply().errgroup(ctx, next, plies-1)
			if err == nil && !refuted {
				return errCutOff
			}
			return err
		})
	}
	if err := g.Wait(); !errors.Is(err, errCutOff) {
		return false, err
	}
	return true, nil
}
