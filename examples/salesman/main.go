// Salesman finds a shortest tour of random cities by branch and bound, first serially and then in parallel.
// Every tour is as long as its reverse, so there are several shortest tours, but both searches return the same
// one.
//
// The two searches are in search.go. To search for something else, replace roads.go.
package main

import (
	"context"
	"flag"
	"fmt"
	"io"
	"os"
	"runtime"
	"time"

	"github.com/tarai/tarai/sched"
)

func main() {
	cities := flag.Int("cities", maxCities, "how many cities to visit")
	seed := flag.Uint64("seed", 1, "chooses where the cities are")
	workers := flag.Int("workers", runtime.GOMAXPROCS(0), "how many tasks run at once")
	flag.Parse()
	if flag.NArg() > 0 {
		flag.Usage()
		os.Exit(2)
	}
	if err := compare(context.Background(), os.Stdout, *cities, *seed, *workers); err != nil {
		fmt.Fprintln(os.Stderr, "salesman:", err)
		os.Exit(1)
	}
}

// compare runs both searches on one random map, and prints the tour and the time of each.
func compare(ctx context.Context, out io.Writer, cities int, seed uint64, workers int) error {
	if cities < 2 || cities > maxCities || workers < 1 {
		return fmt.Errorf("-cities must be from 2 to %d, and -workers at least 1", maxCities)
	}
	m := randomMap(cities, seed)
	report := func(name string, search func(context.Context) (path, error)) error {
		began := time.Now()
		tour, err := sched.Run(ctx, search, sched.Workers(workers))
		if err == nil {
			_, err = fmt.Fprintf(out, "%-8s  %v  length %d  %v\n", name, m.cities(tour), tour.atLeast, time.Since(began).Round(time.Microsecond))
		}
		return err
	}
	if err := report("serial", func(context.Context) (path, error) { return solveSerially(m), nil }); err != nil {
		return err
	}
	return report("parallel", func(ctx context.Context) (path, error) { return solve(ctx, m) })
}
