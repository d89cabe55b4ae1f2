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
// removed at the end, so those under a mark stay as they are while a thief reads them.
type (
	board     struct{ queens []int }
	boardMark []int
)

func (b *board) Mark() boardMark  { return b.queens }
func (b *board) Undo(m boardMark) { b.queens = b.queens[:len(m)] }
func (m boardMark) Clone() *board { return &board{slices.Clone(m)} }

var columns = []int{0, 1, 2, 3, 4, 5, 6, 7}

func place(ctx context.Context, b *board, column int) ([]int, bool, error) {
	for row, c := range b.queens {
		if d := len(b.queens) - row; c == column || c == column-d || c == column+d {
			return nil, false, nil
		}
	}
	if b.queens = append(b.queens, column); len(b.queens) == len(columns) {
		return slices.Clone(b.queens), true, nil
	}
	return specmv.Backtrack(ctx, b, columns, place)
}

func ExampleBacktrack() {
	fmt.Println(specmv.Backtrack(context.Background(), new(board), columns, place))
	// Output: [0 4 7 5 2 6 1 3] true <nil>
}
