package jsconn

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"net"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/tarai/tarai/internal/shared/delay"
)

// RequestTimeout is how long to wait for the reply to one request.
const RequestTimeout = 4 * time.Second

const (
	firstBackOff   = 10 * time.Millisecond
	longestBackOff = 250 * time.Millisecond
)

// ErrOutage means that the servers were out of service for longer than [Conn.Patience].
var ErrOutage = errors.New("cluster: the server has been unavailable for too long")

// JetStream's codes, from errors.json in the server's source.
const (
	codeIncomplete        jetstream.ErrorCode = 10004
	codeNoPeers           jetstream.ErrorCode = 10005
	codeUnavailable       jetstream.ErrorCode = 10008
	codeNotLeader         jetstream.ErrorCode = 10009
	codeOffForAccount     jetstream.ErrorCode = 10039
	codeOff               jetstream.ErrorCode = 10076
	codeStreamOffline     jetstream.ErrorCode = 10118
	codeConsumerOffline   jetstream.ErrorCode = 10119
	codeDuplicateInFlight jetstream.ErrorCode = 10158
	codeSequenceNotReady  jetstream.ErrorCode = 10163
	codeSequenceInFlight  jetstream.ErrorCode = 10164
	codeTooManyRequests   jetstream.ErrorCode = 10167
)

// Retry calls op, with a timeout, and calls it again for as long as it fails in a way that a restart or a
// leader election explains. A try that timed out may have taken effect, so op must be idempotent.
func (c *Conn) Retry(ctx context.Context, op func(ctx context.Context) error) error {
	start := time.Now()
	for pause := firstBackOff; ctx.Err() == nil; pause = min(2*pause, longestBackOff) {
		err := c.tryOnce(ctx, op)
		switch {
		case err == nil:
			return nil
		case ctx.Err() != nil:
			return context.Cause(ctx)
		case errors.Is(err, nats.ErrConnectionClosed), isTransient(err) && c.NATS.IsClosed():
			return c.closedError()
		case !isTransient(err):
			return err
		case time.Since(start) > c.Patience:
			// err is not wrapped, or an outer Retry would treat it as transient and start again.
			return fmt.Errorf("%w (over %v): %s", ErrOutage, c.Patience, err.Error())
		}
		delay.For(ctx, pause/2+rand.N(pause/2))
	}
	return context.Cause(ctx)
}

func (c *Conn) tryOnce(ctx context.Context, op func(ctx context.Context) error) error {
	ctx, cancel := context.WithTimeout(ctx, c.TryTimeout)
	defer cancel()
	return op(ctx)
}

var transientErrors = []error{
	context.DeadlineExceeded,
	nats.ErrTimeout,
	nats.ErrNoResponders,
	nats.ErrDisconnected,
	nats.ErrConnectionReconnecting,
	nats.ErrReconnectBufExceeded, // any publish while disconnected, since there is no buffer
	nats.ErrStaleConnection,
	jetstream.ErrNoStreamResponse,
	jetstream.ErrServerShutdown,
	jetstream.ErrConsumerLeadershipChanged,
	jetstream.ErrAsyncPublishTimeout,
	net.ErrClosed, // a large publish, on a TLS connection that is being replaced
}

// isTransient reports whether err may go away when the servers are back in service.
func isTransient(err error) bool {
	if api, ok := errors.AsType[*jetstream.APIError](err); ok {
		switch api.ErrorCode {
		case codeIncomplete, codeUnavailable, codeNotLeader, codeStreamOffline, codeConsumerOffline,
			codeDuplicateInFlight, codeSequenceNotReady, codeSequenceInFlight, codeTooManyRequests:
			return true
		case codeOff, codeOffForAccount: // JetStream was on when the client connected, so the server is shutting down
			return true
		case codeNoPeers:
			return strings.Contains(api.Description, "offline")
		}
		// A full store and one that is closing have the same status, and differ only in the description.
		return (api.Code == http.StatusServiceUnavailable || api.Code == http.StatusInternalServerError) &&
			slices.ContainsFunc([]string{"closed", "not leader", "no leader", "temporarily unavailable"},
				func(words string) bool { return strings.Contains(api.Description, words) })
	}
	_, broken := errors.AsType[*net.OpError](err) // a large publish writes to the socket itself
	return broken || slices.ContainsFunc(transientErrors, func(target error) bool { return errors.Is(err, target) })
}

// ErrorCode returns the code of an error from JetStream's API, or 0 for any other error.
func ErrorCode(err error) jetstream.ErrorCode {
	if api, ok := errors.AsType[*jetstream.APIError](err); ok {
		return api.ErrorCode
	}
	return 0
}
