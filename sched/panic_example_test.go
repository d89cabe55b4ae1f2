package sched_test

import (
	"context"
	"fmt"
	"strings"

	"github.com/tarai/tarai/par"
	"github.com/tarai/tarai/sched"
)

func checkItem(_ context.Context, i int) error {
	if i == 900 {
		panic("bad item")
	}
	return nil
}

// The stack names the function that panicked, whichever worker ran it.
func ExamplePanicStack() {
	defer func() {
		if value := recover(); value != nil {
			fmt.Println(value, strings.Contains(sched.PanicStack(), "checkItem"))
		}
	}()
	_ = par.For(context.Background(), 1000, checkItem)
	// Output: bad item true
}
