package jsconn

import (
	"context"
	"errors"
	"fmt"
	"testing"
	"testing/synctest"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestOutagesAreTransientAndRejectionsAreNot(t *testing.T) {
	api := func(status int, code jetstream.ErrorCode, text string) error {
		return fmt.Errorf("nats: %w", &jetstream.APIError{Code: status, ErrorCode: code, Description: text})
	}
	for _, err := range []error{
		context.DeadlineExceeded, nats.ErrNoResponders, nats.ErrReconnectBufExceeded, jetstream.ErrNoStreamResponse,
		api(503, 10008, "JetStream system temporarily unavailable"), api(400, 10164, "wrong last sequence"),
		api(503, 10077, "store is closed"), api(503, 0, "raft: not leader"),
	} {
		assert.True(t, isTransient(err), err)
	}
	for _, err := range []error{
		jetstream.ErrMsgNotFound, jetstream.ErrStreamNotFound, nats.ErrMaxPayload, nats.ErrConnectionClosed,
		api(400, 10071, "wrong last sequence: 3"), api(503, 10077, "maximum bytes exceeded"), api(503, 10023, "insufficient resources"),
	} {
		assert.False(t, isTransient(err), err)
	}
}

func TestRetryEndsWithItsPatienceOrItsContext(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		c := &Conn{NATS: &nats.Conn{}, Patience: time.Minute, TryTimeout: RequestTimeout}
		hang := func(ctx context.Context) error {
			<-ctx.Done()
			return ctx.Err()
		}
		start := time.Now()
		err := c.Retry(t.Context(), hang)
		require.ErrorIs(t, err, ErrOutage)
		assert.False(t, isTransient(err))
		assert.InDelta(t, 60, time.Since(start).Seconds(), 5)

		cause := errors.New("enough")
		ctx, cancel := context.WithTimeoutCause(t.Context(), 10*time.Second, cause)
		defer cancel()
		require.ErrorIs(t, c.Retry(ctx, hang), cause)
	})
}
