package cluster

import (
	"strconv"
	"strings"
	"testing"

	"github.com/nats-io/nats-server/v2/server"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// This calls only the check, so that no address is bound even if the check is broken.
func TestServeChecksItsAddresses(t *testing.T) {
	t.Parallel()
	near := []string{"127.0.0.1:1"}
	cert, key := selfSignedCertificate(t)
	for _, cfg := range []ServerConfig{
		{Listen: ":0"}, {Listen: "0.0.0.0:0"}, {Listen: "[::]:0"}, {Listen: "192.0.2.1:0"},
		{Name: "a", Route: "0.0.0.0:1", Peers: near},
		{Name: "a", Route: near[0], Peers: []string{"192.0.2.1:1"}},
	} {
		if cfg.Route != "" && strconv.IntSize < 64 {
			continue
		}
		_, err := cfg.options(t.Context())
		require.ErrorContains(t, err, "requires TLS", cfg)
		cfg.TLSCert, cfg.TLSKey = cert, key
		_, err = cfg.options(t.Context())
		require.NoError(t, err)
	}
	for _, listen := range []string{"", "localhost:0", "[::1]:0"} {
		_, err := ServerConfig{Listen: listen}.options(t.Context())
		require.NoError(t, err)
	}
	for want, cfg := range map[string]ServerConfig{
		"not HOST:PORT": {Listen: "127.0.0.1:65536"},
		"go together":   {TLSCert: cert},
		"loading":       {TLSCert: key, TLSKey: key},
		"needs a name":  {Route: near[0], Peers: near},
	} {
		_, err := cfg.options(t.Context())
		require.ErrorContains(t, err, want)
	}
}

func TestServeReportsATakenPort(t *testing.T) {
	t.Parallel()
	s := serve(t, ServerConfig{})
	assert.True(t, s.nats.JetStreamConfig().SyncAlways)
	taken, dir := strings.TrimPrefix(s.URL(), "nats://"), t.TempDir()
	for _, cfg := range []ServerConfig{
		{Dir: dir, Listen: taken},
		{Dir: dir, Listen: "127.0.0.1:0", Name: "a", Route: taken, Peers: []string{taken}},
	} {
		if cfg.Route != "" {
			skipUnlessReplicable(t)
		}
		_, err := Serve(t.Context(), cfg)
		require.ErrorContains(t, err, "listening on")
	}
}

func TestRoutesWithTLS(t *testing.T) {
	t.Parallel()
	cert, key := selfSignedCertificate(t)
	servers := serveReplicated(t, 2, ServerConfig{TLSCert: cert, TLSKey: key})
	replicas, err := replicasOfNewStream(t, MustConnect(t, servers[0].URL(), CAFile(cert), quickRetries), "two")
	require.NoError(t, err)
	assert.Equal(t, 1, replicas, "two servers cannot hold three replicas")
}

func TestServeWithTLS(t *testing.T) {
	t.Parallel()
	cert, key := selfSignedCertificate(t)
	s := serve(t, ServerConfig{TLSCert: cert, TLSKey: key})
	assert.True(t, strings.HasPrefix(s.URL(), "tls://"))
	_, err := MustConnect(t, s.URL(), CAFile(cert), ClientCert(cert, key)).conn.NATS.TLSConnectionState()
	require.NoError(t, err)

	otherCert, _ := selfSignedCertificate(t)
	_, err = Connect(t.Context(), s.URL(), CAFile(otherCert))
	require.ErrorContains(t, err, "certificate")
}

// A logLines is a log that drops a line if the channel is full.
type logLines chan string

func (l logLines) Write(p []byte) (int, error) {
	select {
	case l <- string(p):
	default:
	}
	return len(p), nil
}

func TestRoutesNeedTheCredential(t *testing.T) {
	t.Parallel()
	skipUnlessReplicable(t)
	routes, lines := FreeAddresses(t, 1), make(logLines, 100)
	s := serve(t, ServerConfig{Name: "a", Route: routes[0], Peers: routes, CredentialFile: tempFile(t, []byte("hunter1")), Log: lines})
	// This peer asks for no proof, and so gets as far as giving its own password.
	serveForeign(t, &server.Options{
		Routes:  server.RoutesFromStr("nats-route://tarai:hunter2@" + routes[0]),
		Cluster: server.ClusterOpts{Name: clusterName, Host: "127.0.0.1", Port: server.RANDOM_PORT, TLSTimeout: 30, TLSConfig: uncheckedTLS(t)},
	})
	for line := ""; !strings.Contains(line, "authentication error"); {
		line = <-lines
		assert.NotContains(t, line, "hunter")
	}
	assert.Zero(t, s.nats.NumRoutes())
}
