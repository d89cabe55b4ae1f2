//tarai:ignore these futures are left to run

package deliberate

import (
	"context"

	"github.com/tarai/tarai/future"
)

func inIgnoredFile(ctx context.Context) { future.New(ctx, fetch) }
