package profiled_test

import (
	"context"
	"flag"
	"fmt"

	"github.com/tarai/tarai/examples/pfib/fib"
	"github.com/tarai/tarai/examples/profiled"
)

func Example() {
	var files profiled.Files
	files.AddFlags(flag.NewFlagSet("fib", flag.ExitOnError))
	fmt.Println(profiled.Run(context.Background(), files, func(ctx context.Context) (int, error) { return fib.Args(ctx, 20) }))
	// Output: 6765 <nil> <nil>
}
