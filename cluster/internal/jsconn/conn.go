// Package jsconn makes a connection to NATS JetStream dependable for the packages above it.
//
// A [Conn] adds three things to the NATS client:
//
//   - [Conn.Retry] repeats a request through restarts and leader elections (retry.go).
//   - A [Publisher] distinguishes an outage from a server that silently drops writes (publish.go).
//   - [Conn.CreateStream] and the size helpers fit streams and messages to the servers' number and limits
//     (replicas.go, limits.go).
//
// Package cluster dials and authenticates the connection.
package jsconn

import (
	"math"
	"sync/atomic"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"
)

// A Conn is a connection to a server, or to several that replicate each other. Its exported fields are set
// before first use and do not change. It is then safe for concurrent use.
type Conn struct {
	NATS       *nats.Conn
	JS         jetstream.JetStream
	Hosts      []string      // the HOST:PORT of each server in the URL; empty if the server is embedded
	Replicas   int           // of each new stream, or 0 to choose by the number of servers
	Patience   time.Duration // how long Retry waits for servers that are down
	TryTimeout time.Duration // of each try of a request; RequestTimeout except in tests

	reconnectedAt atomic.Pointer[time.Time] // nil until the first reconnect
	closeCause    atomic.Pointer[error]     // nil unless the Conn has closed itself
}

// RecordReconnect must be called whenever the client has restored a lost connection.
func (c *Conn) RecordReconnect() { c.reconnectedAt.Store(new(time.Now())) }

// SinceReconnect returns the time since the last reconnect, or the largest duration if there has been none.
func (c *Conn) SinceReconnect() time.Duration {
	if at := c.reconnectedAt.Load(); at != nil {
		return time.Since(*at)
	}
	return math.MaxInt64
}
