//go:build unix

package cwl_test

import (
	"context"
	"fmt"
	"log"
	"os"
	"path/filepath"

	"github.com/tarai/tarai/flow"
	"github.com/tarai/tarai/flow/cwl"
)

func Example() {
	dir, err := os.MkdirTemp("", "example")
	if err != nil {
		log.Fatal(err)
	}
	defer func() { _ = os.RemoveAll(dir) }()

	ctx := context.Background()
	job, err := cwl.Load(ctx, "testdata/greet.cwl", "")
	if err != nil {
		log.Panic(err)
	} else if err := job.Set("name", "world"); err != nil {
		log.Panic(err)
	}
	outputs, err := job.Run(ctx, cwl.Options{OutDir: dir}, flow.Dir(filepath.Join(dir, ".tarai")))
	if err != nil {
		log.Panic(err)
	}
	fmt.Print(outputs["greeting"])
	// Output: Hello, world
}
