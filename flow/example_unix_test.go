//go:build unix

package flow_test

import (
	"context"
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
