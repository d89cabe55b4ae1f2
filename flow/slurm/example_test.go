package slurm_test

import (
	"context"
	"log"

	"github.com/tarai/tarai/flow"
	"github.com/tarai/tarai/flow/slurm"
)

// This example needs Slurm, and the tarai command in $PATH.
func Example() {
	ctx := context.Background()
	c, err := slurm.Open(ctx, slurm.Config{Options: []string{"--partition=short"}, Workers: 4})
	if err != nil {
		log.Print(err)
		return
	}
	defer func() { _ = c.Close() }()

	err = flow.Run(ctx, func(context.Context) error {
		// Start apps here, as in any flow.
		return nil
	}, flow.On(c.Pool()))
	if err != nil {
		log.Print(err)
	}
}
