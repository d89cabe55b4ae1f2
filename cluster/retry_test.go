package cluster

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestRetryTellsOutagesFromRefusals(t *testing.T) {
	api := func(status int, code jetstream.ErrorCode, text string) error {
		return fmt.Errorf("nats: %w", &jetstream.APIError{Code: status, ErrorCode: code, Description: text})
	}
	for _, err := range []error{
		context.DeadlineExceeded, nats.ErrNoResponders, nats.ErrReconnectBufExceeded, jetstream.ErrNoStreamResponse,
		api(503, 10008, "JetStream system temporarily unavailable"), api(400, 10164, "wrong last sequence"),
		api(503, 10077, "store is closed"), api(503, 0, "raft: not leader"),
	} {
		assert.True(t, transient(err), err)
	}
	for _, err := range []error{
		jetstream.ErrMsgNotFound, jetstream.ErrStreamNotFound, nats.ErrMaxPayload, nats.ErrConnectionClosed,
		api(400, 10071, "wrong last sequence: 3"), api(503, 10077, "maximum bytes exceeded"), api(503, 10023, "insufficient resources"),
	} {
		assert.False(t, transient(err), err)
	}
}

func TestRetryEnds(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		c := &Cluster{nc: &nats.Conn{}, patience: time.Minute}
		hang := func(ctx context.Context) error {
			<-ctx.Done()
			return ctx.Err()
		}
		start := time.Now()
		err := c.retry(t.Context(), hang)
		require.ErrorIs(t, err, ErrOutage)
		assert.False(t, transient(err))
		assert.InDelta(t, 60, time.Since(start).Seconds(), 5)

		cause := errors.New("enough")
		ctx, cancel := context.WithTimeoutCause(t.Context(), 10*time.Second, cause)
		defer cancel()
		require.ErrorIs(t, c.retry(ctx, hang), cause)
	})
}

func TestRetryOutlastsARestartButNotClose(t *testing.T) {
	connectHome(t)
	s := connectServe(t, ServerConfig{})
	lost, back := make(chan struct{}, 2), make(chan struct{}, 2)
	c := connectTo(t, s.URL(), NATS(
		nats.DisconnectErrHandler(func(*nats.Conn, error) { lost <- struct{}{} }),
		nats.ReconnectHandler(func(*nats.Conn) { back <- struct{}{} })))
	assert.Greater(t, c.sinceReconnect(), 1000*time.Hour)

	require.NoError(t, s.Close())
	<-lost
	require.ErrorIs(t, c.nc.Publish("x", nil), nats.ErrReconnectBufExceeded)
	connectServe(t, ServerConfig{Listen: strings.TrimPrefix(s.URL(), "nats://")})
	require.NoError(t, c.retry(t.Context(), c.nc.FlushWithContext))
	<-back
	assert.Less(t, c.sinceReconnect(), time.Hour)

	require.NoError(t, c.Close())
	require.ErrorIs(t, c.retry(t.Context(), func(context.Context) error { return nats.ErrTimeout }), nats.ErrConnectionClosed)
}
