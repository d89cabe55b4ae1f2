package cluster

import (
	"context"
	"errors"
	"strings"
	"testing"
	"time"

	"github.com/nats-io/nats.go/jetstream"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// replicasOfNewStream creates a stream, and returns how many servers hold it.
func replicasOfNewStream(t *testing.T, c *Cluster, name string) (replicas int, err error) {
	t.Helper()
	err = c.conn.Retry(t.Context(), func(ctx context.Context) error {
		stream, err := c.conn.CreateStream(ctx, jetstream.StreamConfig{Name: name})
		if errors.Is(err, jetstream.ErrStreamNameAlreadyInUse) { // an earlier try succeeded, but timed out
			stream, err = c.conn.JS.Stream(ctx, name)
		}
		if err == nil {
			replicas = stream.CachedInfo().Config.Replicas
		}
		return err
	})
	return replicas, err
}

func TestTwoServersUnderOtherNamesHoldOneReplica(t *testing.T) {
	t.Parallel()
	servers := serveReplicated(t, 2, ServerConfig{})
	urls := strings.ReplaceAll(servers[0].URL()+","+servers[1].URL(), "127.0.0.1", "localhost")
	replicas, err := replicasOfNewStream(t, MustConnect(t, urls, quickRetries), "two")
	require.NoError(t, err)
	assert.Equal(t, 1, replicas)

	_, err = replicasOfNewStream(t, MustConnect(t, urls+","+FreeAddresses(t, 1)[0], quickRetries), "three")
	require.ErrorContains(t, err, "names 3 servers", "a run that was meant for three servers must not be stored once")
}

func TestAServerThatIsDownStillCounts(t *testing.T) {
	t.Parallel()
	servers := serveReplicated(t, 3, ServerConfig{})
	insisting := MustConnect(t, servers[0].URL(), quickRetries, Replicas(3))
	require.Eventually(t, func() bool {
		_, err := replicasOfNewStream(t, insisting, "met")
		return err == nil
	}, 2*time.Minute, 20*time.Millisecond)
	require.NoError(t, servers[2].Close())
	replicas, err := replicasOfNewStream(t, MustConnect(t, servers[0].URL(), quickRetries), "after")
	require.NoError(t, err)
	assert.Equal(t, 3, replicas)
}
