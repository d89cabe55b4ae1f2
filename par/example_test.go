package par_test

import (
	"context"
	"fmt"
	"strconv"
	"strings"

	"github.com/tarai/tarai/par"
)

func ExampleMap() {
	numbers, err := par.Map(context.Background(), []string{"1", "2", "three", "4", "five"},
		func(_ context.Context, s string) (int, error) { return strconv.Atoi(s) })
	fmt.Println(numbers, err)
	// Output: [1 2] strconv.Atoi: parsing "three": invalid syntax
}

func ExampleMapSeq() {
	words := strings.FieldsSeq("results come in order until the loop breaks")
	shout := func(_ context.Context, s string) (string, error) { return strings.ToUpper(s), nil }
	for word, err := range par.MapSeq(context.Background(), words, shout) {
		if err != nil || word == "UNTIL" {
			break
		}
		fmt.Print(word, " ")
	}
	// Output: RESULTS COME IN ORDER
}

func ExampleReduce() {
	fmt.Println(par.Reduce(context.Background(), []float64{3, 4, 12},
		func(_ context.Context, run []float64) (squares float64, _ error) {
			for _, x := range run {
				squares += x * x
			}
			return squares, nil
		},
		func(a, b float64) float64 { return a + b }))
	// Output: 169 <nil>
}

func ExampleSort() {
	s := []int{3, 1, 2}
	err := par.Sort(context.Background(), s)
	fmt.Println(s, err)
	// Output: [1 2 3] <nil>
}
