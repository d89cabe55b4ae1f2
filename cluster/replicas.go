package cluster

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"
)

const (
	usualReplicas = 3
	maxReplicas   = 5 // JetStream's limit

	codeNotClustered jetstream.ErrorCode = 10074
)

// createStream makes one attempt to create a stream, with as many replicas as [Replicas] describes.
//
// The addresses that the client knows do not count the servers: one server may have several, and one
// that is down has none. So it asks for three replicas, and takes one if the servers are too few.
func (c *Cluster) createStream(ctx context.Context, config jetstream.StreamConfig) (jetstream.Stream, error) {
	if c.replicas != 0 {
		config.Replicas = c.replicas
		return c.js.CreateStream(ctx, config)
	}
	clustered := c.nc.ConnectedClusterName() != ""
	if !c.nc.IsConnected() { // in which case it has no cluster name either
		return nil, nats.ErrDisconnected
	}
	if clustered {
		config.Replicas = usualReplicas
		stream, err := c.js.CreateStream(ctx, config)
		if !tooFewServers(err) {
			return stream, err
		}
		if named := len(slices.Compact(slices.Sorted(slices.Values(c.hosts)))); named >= usualReplicas {
			return nil, fmt.Errorf("the URL names %d servers, but fewer than %d have met each other: start the rest, or set Replicas: %w",
				named, usualReplicas, err)
		}
	}
	config.Replicas = 1
	return c.js.CreateStream(ctx, config)
}

// tooFewServers reports whether JetStream refused several replicas for that reason alone. When a
// server is offline or full, it appends the reason to these words.
func tooFewServers(err error) bool {
	api, ok := errors.AsType[*jetstream.APIError](err)
	return ok && (api.ErrorCode == codeNotClustered ||
		api.ErrorCode == codeNoPeers && api.Description == "no suitable peers for placement")
}
