package sched_test

import (
	"context"
	"fmt"

	"github.com/tarai/tarai/future"
	"github.com/tarai/tarai/plet"
	"github.com/tarai/tarai/sched"
)

func Example() {
	var stats sched.Stats
	answer, err := sched.Run(context.Background(), func(ctx context.Context) (int, error) {
		needed := future.New(ctx, func(context.Context) (int, error) { return 42, nil })
		future.New(ctx, func(context.Context) (int, error) { return 43, nil }) //tarai:ignore it is left to Run
		return needed.Read(ctx)
	}, sched.Workers(1), sched.WithStats(&stats))
	fmt.Println(answer, err, stats.AbortedBeforeStart)
	// Output: 42 <nil> 1
}

func ExampleBlocking() {
	reply, _ := sched.Run(context.Background(), func(ctx context.Context) (reply string, _ error) {
		replies := make(chan string)
		//tarai:ignore it replies on the channel
		future.New(ctx, func(context.Context) (int, error) {
			replies <- "ran while the first task was blocked"
			return 0, nil
		})
		sched.Blocking(ctx, func() { reply = <-replies })
		return reply, nil
	}, sched.Workers(1))
	fmt.Println(reply)
	// Output: ran while the first task was blocked
}

func ExampleWithSchedule() {
	var visited []string
	var visit func(context.Context, string) (int, error)
	visit = func(ctx context.Context, path string) (int, error) {
		if visited = append(visited, path); len(path) == 3 {
			return 1, nil
		}
		left, right, err := plet.Args2(ctx, visit, path+"l", path+"r")
		return left + right, err
	}
	for _, schedule := range []sched.Schedule{sched.DepthFirst, sched.BreadthFirst} {
		visited = nil
		leaves, err := sched.Run(context.Background(), func(ctx context.Context) (int, error) {
			return visit(ctx, "/")
		}, sched.WithSchedule(schedule), sched.Workers(1))
		fmt.Println(schedule, visited, leaves, err)
	}
	// Output:
	// depth-first [/ /l /ll /lr /r /rl /rr] 4 <nil>
	// breadth-first [/ /l /r /ll /lr /rl /rr] 4 <nil>
}
