// Wordcount is "sort | uniq -c" as a workflow of two commands.
//
//	wordcount IN OUT
//
// A second run does nothing, unless IN has changed or OUT has been changed or removed. "tarai why OUT" shows how
// OUT was made.
package main

import (
	"context"
	"fmt"
	"os"
	"os/signal"
	"syscall"

	"github.com/tarai/tarai/flow"
)

func main() {
	if len(os.Args) != 3 {
		fmt.Fprintln(os.Stderr, "usage: wordcount IN OUT")
		os.Exit(2)
	}
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	err := count(ctx, os.Args[1], os.Args[2])
	if stop(); err != nil {
		fmt.Fprintln(os.Stderr, "wordcount:", err)
		os.Exit(1)
	}
}

func count(ctx context.Context, in, out string) error {
	return flow.Run(ctx, func(ctx context.Context) error {
		// The order of these two calls does not matter, because each command starts when its input is ready.
		sorted := flow.Temp("sorted")
		flow.Start(ctx, flow.App{Command: []string{"uniq", "-c"}, Stdin: sorted, Stdout: flow.Named(out)})
		flow.Start(ctx, flow.App{Command: []string{"sort"}, Stdin: flow.Input(in), Stdout: sorted})
		return nil
	})
}
