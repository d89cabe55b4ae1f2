package cluster

import (
	"crypto/ed25519"
	"crypto/rand"
	"crypto/x509"
	"encoding/pem"
	"fmt"
	"net"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/nats-io/nats-server/v2/server"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// connectCertificate makes a self-signed certificate for 127.0.0.1.
func connectCertificate(t *testing.T) (certFile, keyFile string) {
	t.Helper()
	public, private, err := ed25519.GenerateKey(nil)
	require.NoError(t, err)
	template := &x509.Certificate{IPAddresses: []net.IP{net.IPv4(127, 0, 0, 1)}, NotAfter: time.Now().Add(time.Hour)}
	cert, err := x509.CreateCertificate(rand.Reader, template, template, public, private)
	require.NoError(t, err)
	key, err := x509.MarshalPKCS8PrivateKey(private)
	require.NoError(t, err)
	return connectFile(t, pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: cert})),
		connectFile(t, pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: key}))
}

// connectNeedsRoutes skips the rest of a test where servers cannot replicate.
func connectNeedsRoutes(t *testing.T) {
	t.Helper()
	if strconv.IntSize < 64 {
		_, err := ServerConfig{Name: "a", Route: "127.0.0.1:1", Peers: []string{"127.0.0.1:2"}}.options(t.Context())
		require.ErrorContains(t, err, "64-bit")
		t.Skip(err)
	}
}

// connectReplicated starts n servers that replicate each other.
func connectReplicated(t *testing.T, n int, cfg ServerConfig) []*Server {
	t.Helper()
	connectNeedsRoutes(t)
	addresses := FreeAddresses(t, 2*n)
	cfg.Peers = addresses[:n]
	var servers []*Server
	for i, route := range cfg.Peers {
		cfg.Name, cfg.Route, cfg.Listen = fmt.Sprint("s", i), route, addresses[n+i]
		servers = append(servers, connectServe(t, cfg))
	}
	return servers
}

// These go only as far as the check, so that nothing is bound even if it is broken.
func TestServeChecksItsAddresses(t *testing.T) {
	near := []string{"127.0.0.1:1"}
	cert, key := connectCertificate(t)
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
	connectHome(t)
	s := connectServe(t, ServerConfig{})
	assert.True(t, s.nats.JetStreamConfig().SyncAlways)
	taken, dir := strings.TrimPrefix(s.URL(), "nats://"), t.TempDir()
	for _, cfg := range []ServerConfig{
		{Dir: dir, Listen: taken},
		{Dir: dir, Listen: "127.0.0.1:0", Name: "a", Route: taken, Peers: []string{taken}},
	} {
		if cfg.Route != "" {
			connectNeedsRoutes(t)
		}
		_, err := Serve(t.Context(), cfg)
		require.ErrorContains(t, err, "listening on")
	}
}

func TestRoutesWithTLS(t *testing.T) {
	connectHome(t)
	cert, key := connectCertificate(t)
	servers := connectReplicated(t, 2, ServerConfig{TLSCert: cert, TLSKey: key})
	replicas, err := replicasOfNewStream(t, connectTo(t, servers[0].URL(), CAFile(cert)), "two")
	require.NoError(t, err)
	assert.Equal(t, 1, replicas, "two servers cannot hold three replicas")
}

func TestServeWithTLS(t *testing.T) {
	connectHome(t)
	cert, key := connectCertificate(t)
	s := connectServe(t, ServerConfig{TLSCert: cert, TLSKey: key})
	assert.True(t, strings.HasPrefix(s.URL(), "tls://"))
	_, err := connectTo(t, s.URL(), CAFile(cert), ClientCert(cert, key)).nc.TLSConnectionState()
	require.NoError(t, err)

	stranger, _ := connectCertificate(t)
	_, err = Connect(t.Context(), s.URL(), CAFile(stranger))
	require.ErrorContains(t, err, "certificate")
}

// A connectLog passes on the lines that there is room for.
type connectLog chan string

func (l connectLog) Write(p []byte) (int, error) {
	select {
	case l <- string(p):
	default:
	}
	return len(p), nil
}

func TestRoutesNeedTheCredential(t *testing.T) {
	connectNeedsRoutes(t)
	routes, lines := FreeAddresses(t, 1), make(connectLog, 100)
	s := connectServe(t, ServerConfig{Name: "a", Route: routes[0], Peers: routes, CredentialFile: connectFile(t, []byte("hunter1")), Log: lines})
	// This peer asks for no proof, and so gets as far as giving its own password.
	connectForeign(t, &server.Options{
		Routes:  server.RoutesFromStr("nats-route://tarai:hunter2@" + routes[0]),
		Cluster: server.ClusterOpts{Name: clusterName, Host: "127.0.0.1", Port: server.RANDOM_PORT, TLSTimeout: 30, TLSConfig: uncheckedTLS(t)},
	})
	for line := ""; !strings.Contains(line, "authentication error"); {
		line = <-lines
		assert.NotContains(t, line, "hunter")
	}
	assert.Zero(t, s.nats.NumRoutes())
}
