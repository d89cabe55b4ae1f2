package cluster

import (
	"context"
	"errors"
	"fmt"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"
)

var errNotStoring = errors.New("the server answers, but ignores writes")

// A publisher stores one message in a stream, over as many tries as that takes.
//
// Once a write to its disk has failed, a server ignores that stream's messages until it is restarted. That
// looks like an outage, except that the server still describes the stream, and the stream stands still.
type publisher struct {
	c      *Cluster
	stream string

	ignored int    // how many tries in a row have timed out like that
	lastSeq uint64 // the stream's, after the last of them
}

// try makes one try. The context must end with it.
func (p *publisher) try(ctx context.Context, m *nats.Msg, opts ...jetstream.PublishOpt) (*jetstream.PubAck, error) {
	const conclusive = 3
	ack, err := p.c.js.PublishMsg(ctx, m, opts...)
	if !errors.Is(err, context.DeadlineExceeded) {
		p.ignored = 0
		return ack, err
	}
	probe, cancel := context.WithTimeout(context.WithoutCancel(ctx), attemptTimeout/4)
	defer cancel()
	stream, errProbe := p.c.js.Stream(probe, p.stream)
	if errProbe != nil || !isInService(stream.CachedInfo()) {
		p.ignored = 0
		return nil, err
	}
	if lastSeq := stream.CachedInfo().State.LastSeq; lastSeq != p.lastSeq {
		p.ignored, p.lastSeq = 0, lastSeq
	}
	if p.ignored++; p.ignored < conclusive {
		return nil, err
	}
	return nil, fmt.Errorf("%w to %s: if its disk is or was full, free some space and restart it; "+
		"otherwise see its log, and check that this user may publish to tarai.>", errNotStoring, p.stream)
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
		if peer.Current && !peer.Offline && peer.Active < attemptTimeout {
			live++
		}
	}
	return 2*live > info.Config.Replicas
}

// isRefusal reports whether err is the server's, so that every other process would meet it too.
func isRefusal(err error) bool { return errors.Is(err, errNotStoring) || apiCode(err) != 0 }
