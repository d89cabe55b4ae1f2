package cluster

import (
	"bytes"
	"net"
	"sync/atomic"
	"testing"

	"github.com/nats-io/nats-server/v2/server"
	"github.com/nats-io/nats.go"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// A versionDialer makes the server claim another version.
type versionDialer struct{ version atomic.Value }

type versionConn struct {
	net.Conn
	version string
}

func (d *versionDialer) Dial(network, address string) (net.Conn, error) {
	conn, err := net.Dial(network, address)
	return versionConn{conn, d.version.Load().(string)}, err
}

func (c versionConn) Read(p []byte) (int, error) {
	n, err := c.Conn.Read(p[:len(p)/2+1])
	return copy(p, bytes.ReplaceAll(p[:n], []byte(`"`+server.VERSION+`"`), []byte(`"`+c.version+`"`))), err
}

func TestOldServersAreRefused(t *testing.T) {
	t.Parallel()
	address := serveForeign(t, &server.Options{JetStream: true})
	var dialer versionDialer
	for _, version := range []string{"1.4.1", "2.9.25", "2.10.29", "2.11.0", "2.11.6", "2.11.6-RC.1", "unknown"} {
		dialer.version.Store(version)
		_, err := Connect(t.Context(), address, NATS(nats.SetCustomDialer(&dialer)))
		require.ErrorContains(t, err, `"`+version+`" is too old`)
	}
	for _, version := range []string{"2.11.7", "2.11.8", "2.11.10", "2.12.0-preview.1", "3.0.0"} {
		dialer.version.Store(version)
		assert.Equal(t, version, MustConnect(t, address, NATS(nats.SetCustomDialer(&dialer))).conn.NATS.ConnectedServerVersion())
	}
}

func TestOldServerIsRefusedOnReconnect(t *testing.T) {
	t.Parallel()
	var dialer versionDialer
	dialer.version.Store("2.11.8")
	closed := make(chan struct{})
	c := MustConnect(t, serveForeign(t, &server.Options{JetStream: true}),
		NATS(nats.SetCustomDialer(&dialer), nats.ClosedHandler(func(*nats.Conn) { close(closed) })))
	dialer.version.Store("2.11.6")
	require.NoError(t, c.conn.NATS.ForceReconnect())
	<-closed
	require.ErrorContains(t, c.conn.Retry(t.Context(), c.conn.NATS.FlushWithContext), "too old")
}
