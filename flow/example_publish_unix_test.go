//go:build unix

package flow_test

import (
	"context"
	"fmt"
	"log"
	"os"
	"path/filepath"

	"github.com/tarai/tarai/flow"
)

// The program split chooses how many files it writes, so the flow finds them in the listing of its work folder.
func ExampleWorkFolder() {
	dir, err := os.MkdirTemp("", "")
	if err != nil {
		log.Fatal(err)
	}
	defer func() { _ = os.RemoveAll(dir) }()
	err = flow.Run(context.Background(), func(ctx context.Context) error {
		work := flow.WorkFolder("pieces")
		flow.Start(ctx, flow.App{
			Command: []string{"split", "-l", "2"}, Stdin: flow.Literal("a\nb\nc\n"), Out: flow.Files{"out": work},
		})
		listing, err := work.Listing(ctx)
		if err != nil {
			return err
		}
		results := flow.Files{}
		for _, entry := range listing.Entries {
			fmt.Println(entry.Name, entry.Size)
			results[filepath.Join(dir, entry.Name+".txt")] = listing.File(entry.Name)
		}
		_, err = flow.Publish(ctx, results)
		return err
	}, flow.Dir(filepath.Join(dir, "state")))
	fmt.Println(err)
	// Output:
	// xaa 4
	// xab 2
	// <nil>
}
