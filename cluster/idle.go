package cluster

import (
	"context"
	"time"

	"github.com/tarai/tarai/internal/shared/delay"
)

// WaitIdle returns when no client has been connected for the time d, or when ctx ends.
func (s *Server) WaitIdle(ctx context.Context, d time.Duration) {
	for lastUsed := time.Now(); time.Since(lastUsed) < d && delay.For(ctx, min(d/10, time.Second)); {
		if s.nats.NumClients() > 0 {
			lastUsed = time.Now()
		}
	}
}
