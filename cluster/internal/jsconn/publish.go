package jsconn

import (
	"context"
	"errors"
	"fmt"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"
)

var errWritesIgnored = errors.New("the server answers, but ignores writes")

// A Publisher stores one message in a stream, and keeps state between the tries that this takes.
//
// After a write to its disk has failed, a server ignores that stream's messages until it is restarted. This
// looks like an outage, except that the server still describes the stream, and the stream does not grow. A
// Publisher detects that case and fails, where Retry alone would wait for the whole of its patience.
type Publisher struct {
	Conn   *Conn
	Stream string

	ignored int    // how many consecutive tries have timed out while the stream was in service
	lastSeq uint64 // the stream's last sequence after the latest of those tries
}

// Try publishes m once. It is meant to be called under [Conn.Retry], which gives ctx a timeout.
func (p *Publisher) Try(ctx context.Context, m *nats.Msg, opts ...jetstream.PublishOpt) (*jetstream.PubAck, error) {
	const maxIgnored = 3
	ack, err := p.Conn.JS.PublishMsg(ctx, m, opts...)
	if !errors.Is(err, context.DeadlineExceeded) {
		p.ignored = 0
		return ack, err
	}
	probe, cancel := context.WithTimeout(context.WithoutCancel(ctx), RequestTimeout/4)
	defer cancel()
	stream, errProbe := p.Conn.JS.Stream(probe, p.Stream)
	if errProbe != nil || !isInService(stream.CachedInfo()) {
		p.ignored = 0
		return nil, err
	}
	if lastSeq := stream.CachedInfo().State.LastSeq; lastSeq != p.lastSeq {
		p.ignored, p.lastSeq = 0, lastSeq
	}
	if p.ignored++; p.ignored < maxIgnored {
		return nil, err
	}
	return nil, fmt.Errorf("%w to %s: if its disk is or was full, free some space and restart it; "+
		"otherwise see its log, and check that this user may publish to tarai.>", errWritesIgnored, p.Stream)
}

// isInService reports whether a stream has a leader and enough replicas to store a message.
func isInService(info *jetstream.StreamInfo) bool {
	if info.Config.Replicas <= 1 {
		return true
	}
	if info.Cluster == nil || info.Cluster.Leader == "" {
		return false
	}
	live := 1
	for _, peer := range info.Cluster.Replicas {
		if peer.Current && !peer.Offline && peer.Active < RequestTimeout {
			live++
		}
	}
	return 2*live > info.Config.Replicas
}

// IsServerError reports whether the server rejected a request, in which case other processes would probably
// get the same error.
func IsServerError(err error) bool { return errors.Is(err, errWritesIgnored) || ErrorCode(err) != 0 }
