package profile_test

import (
	"context"
	"fmt"
	"log"

	"github.com/tarai/tarai/par"
	"github.com/tarai/tarai/profile"
)

func Example() {
	// Each of a hundred items makes a vector of 8,000 bytes, and lets go of it.
	program := func(ctx context.Context) ([]int64, error) {
		return par.Map(ctx, make([]int64, 100), func(ctx context.Context, _ int64) (int64, error) {
			vector, err := par.Map(ctx, make([]struct{}, 1000), func(context.Context, struct{}) (int64, error) { return 1, nil })
			return vector[0], err
		})
	}
	_, p, err := profile.Record(context.Background(), program, profile.Limit(1<<19))
	if err != nil {
		log.Fatal(err)
	}
	for _, policy := range []profile.Policy{profile.BreadthFirst, profile.DepthFirst} {
		s, err := p.Simulate(policy, profile.Machine{Workers: 1})
		if err != nil {
			log.Fatal(err)
		}
		fmt.Printf("%s: %d bytes at the peak, most of them from %s\n", policy.Name(), s.Peak, p.Sites[s.Holders[0].Site].Call)
	}
	// Output:
	// breadth-first: 801600 bytes at the peak, most of them from par.Map
	// depth-first: 9600 bytes at the peak, most of them from par.Map
}
