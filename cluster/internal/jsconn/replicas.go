package jsconn

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"
)

// MaxReplicas is JetStream's limit on the replicas of a stream.
const MaxReplicas = 5

const (
	defaultReplicas = 3

	codeNotClustered jetstream.ErrorCode = 10074
)

// createReplicated tries once to create a stream with c.Replicas replicas or, if that is zero, with three if
// there are enough servers and otherwise one.
//
// The client cannot count the servers from the addresses that it knows: one server may have several
// addresses, and a server that is down has none. So createReplicated asks for three replicas, and falls back
// to one if JetStream says that there are too few servers.
func (c *Conn) createReplicated(ctx context.Context, config jetstream.StreamConfig) (jetstream.Stream, error) {
	if c.Replicas != 0 {
		config.Replicas = c.Replicas
		return c.JS.CreateStream(ctx, config)
	}
	clustered := c.NATS.ConnectedClusterName() != ""
	if !c.NATS.IsConnected() { // the cluster name is also empty while the client is disconnected
		return nil, nats.ErrDisconnected
	}
	if clustered {
		config.Replicas = defaultReplicas
		stream, err := c.JS.CreateStream(ctx, config)
		if !tooFewServers(err) {
			return stream, err
		}
		if named := len(slices.Compact(slices.Sorted(slices.Values(c.Hosts)))); named >= defaultReplicas {
			return nil, fmt.Errorf("the URL names %d servers, but fewer than %d have met each other: start the rest, or set Replicas: %w",
				named, defaultReplicas, err)
		}
	}
	config.Replicas = 1
	return c.JS.CreateStream(ctx, config)
}

// tooFewServers reports whether JetStream rejected a replicated stream only because there are too few
// servers. If a server is offline or full, JetStream appends that reason to the description.
func tooFewServers(err error) bool {
	api, ok := errors.AsType[*jetstream.APIError](err)
	return ok && (api.ErrorCode == codeNotClustered ||
		api.ErrorCode == codeNoPeers && api.Description == "no suitable peers for placement")
}
