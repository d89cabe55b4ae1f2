//go:build unix

package flow_test

import (
	"context"
	"errors"
	"fmt"
	"os"

	"github.com/tarai/tarai/flow"
)

func ExampleStart() {
	dir, err := os.MkdirTemp("", "journal")
	if err != nil {
		panic(err)
	}
	defer func() { _ = os.RemoveAll(dir) }()

	err = flow.Run(context.Background(), func(ctx context.Context) error {
		lines, sorted := flow.Temp("lines"), flow.Temp("sorted")
		flow.Start(ctx, flow.App{Command: []string{"sort", "-o", "out", "in"}, In: flow.Files{"in": lines}, Out: flow.Files{"out": sorted}})
		flow.Start(ctx, flow.App{Command: []string{"printf", `b\na\n`}, Stdout: lines})
		text, err := sorted.Read(ctx)
		fmt.Printf("%s", text)
		return err
	}, flow.Dir(dir))
	fmt.Println(err)
	// Output:
	// a
	// b
	// <nil>
}

func ExampleKeepGoing() {
	dir, err := os.MkdirTemp("", "journal")
	if err != nil {
		panic(err)
	}
	defer func() { _ = os.RemoveAll(dir) }()

	err = flow.Run(context.Background(), func(ctx context.Context) error {
		for _, divisor := range []string{"0", "4"} {
			quotient := flow.Temp("quotient")
			flow.Start(ctx, flow.App{Name: "divide by " + divisor, Command: []string{"expr", "12", "/", divisor}, Stdout: quotient})
			flow.Go(ctx, "print", func(ctx context.Context) error {
				text, err := quotient.Read(ctx) // flow.ErrBlocked, if the app has failed
				fmt.Printf("%s", text)
				return err
			})
		}
		return nil
	}, flow.Dir(dir), flow.KeepGoing(), flow.Retries(0))
	if failure, ok := errors.AsType[*flow.AppError](err); ok {
		fmt.Println(failure.Name, "failed")
	}
	// Output:
	// 3
	// divide by 0 failed
}
