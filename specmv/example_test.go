package specmv_test

import (
	"context"
	"fmt"
	"slices"
	"strconv"

	"github.com/tarai/tarai/specmv"
)

// Serially, the division never runs, so its panic is not raised.
func Example() {
	divisor := 0
	nonzero, quotient, kept, err := specmv.Let(context.Background(),
		func(context.Context) (bool, error) { return divisor != 0, nil },
		func(nonzero bool) bool { return nonzero },
		func(context.Context) (int, error) { return 100 / divisor, nil })
	fmt.Println(nonzero, quotient, kept, err)
	// Output: false 0 false <nil>
}

func ExampleUntil() {
	squares, err := specmv.Until(context.Background(), []int{1, 2, 3, 4, 5},
		func(_ context.Context, n int) (int, error) { return n * n, nil },
		func(square int) bool { return square > 5 })
	fmt.Println(squares, err)
	// Output: [1 4 9] <nil>
}

func ExampleFirst() {
	fmt.Println(specmv.First(context.Background(), []int{2, 3, 5, 7, 11, 13},
		func(_ context.Context, p int) (int, bool, error) { return p, 1001%p == 0, nil }))
	// Output: 7 true <nil>
}

// The digits are parsed while they are checked, and the result is dropped if the check fails.
func ExampleLetOn() {
	isShort := func(_ context.Context, digits string) (bool, error) { return len(digits) <= 4, nil }
	parse := func(_ context.Context, digits string) (int, error) { return strconv.Atoi(digits) }
	for _, digits := range []string{"1234", "not a number"} {
		_, n, kept, err := specmv.LetOn(context.Background(), digits, isShort, func(short bool) bool { return short }, parse)
		fmt.Println(n, kept, err)
	}
	// Output:
	// 1234 true <nil>
	// 0 false <nil>
}

func divides(_ context.Context, n, divisor int) (int, bool, error) {
	return divisor, n%divisor == 0, nil
}

func ExampleFirstOn() {
	fmt.Println(specmv.FirstOn(context.Background(), 1001, []int{2, 3, 5, 7, 11, 13}, divides))
	// Output: 7 true <nil>
}

func remainder(_ context.Context, n, divisor int) (int, error) { return n % divisor, nil }

func ExampleUntilOn() {
	fmt.Println(specmv.UntilOn(context.Background(), 1001, []int{2, 3, 5, 7, 11, 13}, remainder,
		func(r int) bool { return r == 0 }))
	// Output: [1 2 1 0] <nil>
}

// board is the column of the queen in each row so far. Rows are only added and
// removed at the end, so those under a mark stay as they are while another worker reads them.
type (
	board     struct{ queens []int }
	boardMark []int
)

func (b *board) Mark() boardMark  { return b.queens }
func (b *board) Undo(m boardMark) { b.queens = b.queens[:len(m)] }
func (m boardMark) Clone() *board { return &board{slices.Clone(m)} }

var columns = []int{0, 1, 2, 3, 4, 5, 6, 7}

// add puts a queen in the next row, unless another attacks that square.
func (b *board) add(column int) bool {
	for row, c := range b.queens {
		if d := len(b.queens) - row; c == column || c == column-d || c == column+d {
			return false
		}
	}
	b.queens = append(b.queens, column)
	return true
}

func (b *board) full() bool { return len(b.queens) == len(columns) }

func place(ctx context.Context, b *board, column int) ([]int, bool, error) {
	if !b.add(column) {
		return nil, false, nil
	}
	if b.full() {
		return slices.Clone(b.queens), true, nil
	}
	return specmv.Backtrack(ctx, b, columns, place)
}

func ExampleBacktrack() {
	fmt.Println(specmv.Backtrack(context.Background(), new(board), columns, place))
	// Output: [0 4 7 5 2 6 1 3] true <nil>
}

// Any of the three factors may be found first.
func ExampleAny() {
	factor, found, err := specmv.Any(context.Background(), []int{2, 3, 5, 7, 11, 13},
		func(_ context.Context, p int) (int, bool, error) { return p, 1001%p == 0, nil })
	fmt.Println(1001%factor, found, err)
	// Output: 0 true <nil>
}

func ExampleAnyOn() {
	fmt.Println(specmv.AnyOn(context.Background(), 1003, []int{2, 3, 5, 7, 11, 13, 17}, divides))
	// Output: 17 true <nil>
}

func placeAnyhow(ctx context.Context, b *board, column int) ([]int, bool, error) {
	if !b.add(column) {
		return nil, false, nil
	}
	if b.full() {
		return slices.Clone(b.queens), true, nil
	}
	return specmv.BacktrackAny(ctx, b, columns, placeAnyhow)
}

func ExampleBacktrackAny() {
	queens, found, err := specmv.BacktrackAny(context.Background(), new(board), columns, placeAnyhow)
	fmt.Println(len(queens), found, err)
	// Output: 8 true <nil>
}

func collect(ctx context.Context, b *board, column int) ([][]int, error) {
	if !b.add(column) {
		return nil, nil
	}
	if b.full() {
		return [][]int{slices.Clone(b.queens)}, nil
	}
	return specmv.BacktrackFold(ctx, b, columns, collect, concat)
}

func concat(a, b [][]int) [][]int { return append(a, b...) }

// The solutions come in the serial program's order.
func ExampleBacktrackFold() {
	all, err := specmv.BacktrackFold(context.Background(), new(board), columns, collect, concat)
	fmt.Println(len(all), all[0], all[len(all)-1], err)
	// Output: 92 [0 4 7 5 2 6 1 3] [7 3 0 2 5 1 6 4] <nil>
}
