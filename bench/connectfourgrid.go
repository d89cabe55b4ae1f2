package main

import "math/bits"

// The board of Connect Four. A column takes seven bits, from the bottom up, and the seventh
// is always empty, so that no line wraps into the next column.
const (
	columns, height = 7, 6
	stride          = height + 1
	squares         = columns * height
	bottomRow       = uint64(1<<(columns*stride)-1) / (1<<stride - 1)
	firstColumn     = uint64(1<<height - 1)
	wholeGrid       = bottomRow * firstColumn
)

// grid is a position of Connect Four in which the player to move cannot win at once.
type grid struct {
	mine, filled uint64 // the discs of the player to move, and all discs
}

func (g grid) key() uint64 { return g.mine + g.filled }

func (g grid) empty() int { return squares - bits.OnesCount64(g.filled) }

func (g grid) play(square uint64) grid { return grid{g.mine ^ g.filled, g.filled | square} }

// threats returns the empty squares that would give these discs four in a line.
func threats(discs, filled uint64) uint64 {
	vertical := discs << 1 & (discs << 2) & (discs << 3)
	return (vertical | lineGaps(discs, stride) | lineGaps(discs, stride-1) | lineGaps(discs, stride+1)) & wholeGrid &^ filled
}

// lineGaps returns the squares that complete a line whose squares are step bits apart.
func lineGaps(discs uint64, step uint) uint64 {
	twoBefore, twoAfter := discs<<step&(discs<<(2*step)), discs>>step&(discs>>(2*step))
	return twoBefore&(discs<<(3*step)|discs>>step) | twoAfter&(discs>>(3*step)|discs<<step)
}

// safeMoves returns the squares to play after which the opponent cannot win at once.
func (g grid) safeMoves() uint64 {
	moves, danger := (g.filled+bottomRow)&wholeGrid, threats(g.mine^g.filled, g.filled)
	if forced := moves & danger; forced&(forced-1) != 0 {
		return 0
	} else if forced != 0 {
		moves = forced
	}
	return moves &^ (danger >> 1)
}

var centreFirst = [columns]uint{3, 2, 4, 1, 5, 0, 6}

// children returns the positions after each of the moves, in buf. They are sorted by how many threats they
// leave the player who moved, most first, and then by nearness to the centre.
func (g grid) children(moves uint64, buf *[columns]grid) []grid {
	var ranks [columns]int
	n := 0
	for _, column := range centreFirst {
		square := moves & (firstColumn << (column * stride))
		if square == 0 {
			continue
		}
		rank, i := bits.OnesCount64(threats(g.mine|square, g.filled)), n
		for ; i > 0 && ranks[i-1] < rank; i-- {
			buf[i], ranks[i] = buf[i-1], ranks[i-1]
		}
		buf[i], ranks[i] = g.play(square), rank
		n++
	}
	return buf[:n]
}

// randomGrid plays random safe moves until the given number of squares are empty. It starts again if a player
// has no safe move.
func randomGrid(seed uint64, empty int) (g grid) {
	for g.empty() > empty {
		seed = hash(seed)
		next := g.children(g.safeMoves(), new([columns]grid))
		if len(next) == 0 {
			g = grid{}
			continue
		}
		g = next[seed%uint64(len(next))]
	}
	return g
}
