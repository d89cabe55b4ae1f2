//go:build unix

package flow_test

import (
	"context"
	"fmt"
	"os"
	"path/filepath"

	"github.com/tarai/tarai/flow"
)

func ExampleOpenHistory() {
	dir, err := os.MkdirTemp("", "journal")
	if err != nil {
		panic(err)
	}
	defer func() { _ = os.RemoveAll(dir) }()
	greeting := filepath.Join(dir, "greeting")
	if err := flow.Run(context.Background(), func(ctx context.Context) error {
		flow.Start(ctx, flow.App{Command: []string{"echo", "hello"}, Stdout: flow.Named(greeting)})
		return nil
	}, flow.Dir(dir)); err != nil {
		panic(err)
	}

	history, err := flow.OpenHistory(dir)
	if err != nil {
		panic(err)
	}
	defer func() { _ = history.Close() }()
	file, err := history.File(greeting)
	if err != nil {
		panic(err)
	}
	maker, err := history.Success(file.Maker)
	fmt.Println(file.State(), maker.Command, err)
	// Output: intact [echo hello] <nil>
}
