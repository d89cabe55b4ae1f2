package cluster

import (
	"context"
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
	err = c.retry(t.Context(), func(ctx context.Context) error {
		stream, err := c.createStream(ctx, jetstream.StreamConfig{Name: name})
		if err == nil {
			replicas = stream.CachedInfo().Config.Replicas
		}
		return err
	})
	return replicas, err
}

func TestTwoServersUnderOtherNamesHoldOneReplica(t *testing.T) {
	connectHome(t)
	servers := connectReplicated(t, 2, ServerConfig{})
	urls := strings.ReplaceAll(servers[0].URL()+","+servers[1].URL(), "127.0.0.1", "localhost")
	replicas, err := replicasOfNewStream(t, connectTo(t, urls), "two")
	require.NoError(t, err)
	assert.Equal(t, 1, replicas)

	_, err = replicasOfNewStream(t, connectTo(t, urls+","+FreeAddresses(t, 1)[0]), "three")
	require.ErrorContains(t, err, "names 3 servers", "a run that was meant for three servers must not be stored once")
}

func TestAServerThatIsDownStillCounts(t *testing.T) {
	connectHome(t)
	servers := connectReplicated(t, 3, ServerConfig{})
	insisting := connectTo(t, servers[0].URL(), Replicas(3))
	require.Eventually(t, func() bool {
		_, err := replicasOfNewStream(t, insisting, "met")
		return err == nil
	}, time.Minute, 20*time.Millisecond)
	require.NoError(t, servers[2].Close())
	replicas, err := replicasOfNewStream(t, connectTo(t, servers[0].URL()), "after")
	require.NoError(t, err)
	assert.Equal(t, 3, replicas)
}
