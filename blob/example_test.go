package blob_test

import (
	"context"
	"fmt"
	"log"
	"strings"

	"github.com/tarai/tarai/blob"
)

func Example() {
	ctx := context.Background() // in this process; (*cluster.Cluster).WithBlobs gives one for a cluster

	h, err := blob.Put(ctx, strings.NewReader("a large matrix"))
	if err != nil {
		log.Fatal(err)
	}
	if err := blob.Update(ctx, h, 2, strings.NewReader("dense")); err != nil {
		log.Fatal(err)
	}
	part, err := blob.GetPart(ctx, h, 2, 12)
	fmt.Printf("%s %v\n", part, err)
	fmt.Println(blob.Free(ctx, h))
	// Output:
	// dense matrix <nil>
	// <nil>
}
