package cluster

import (
	"fmt"
	"math/rand/v2"
	"net"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/nats-io/nats-server/v2/server"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tarai/tarai/cluster/internal/session"
)

// This file holds the helpers of the package's tests. The exported ones are also for package cluster_test.

// releasedTokenRounds is the real value of chosenTokenRounds, which would make each test with such a token slow.
var releasedTokenRounds = chosenTokenRounds

func init() { chosenTokenRounds = 100 }

// TryTimeout shortens the wait for a reply that will never come, such as one from a server that has been killed.
func TryTimeout(d time.Duration) Option { return func(c *connectConfig) { c.tryTimeout = d } }

// TimestampIdle sets the flush delay of that name.
func TimestampIdle(d time.Duration) RunOption {
	return func(c *session.Config) { c.FlushDelays.TimestampIdle = d }
}

// HomeVariables are the environment variables that decide where the default credential is.
var HomeVariables = []string{"HOME", "XDG_CONFIG_HOME", "AppData"}

// CredentialVariable names the file of the credential.
const CredentialVariable = credentialVariable

// useEmptyHome gives a test a home folder with no credential. Other tests share the one from TestMain.
func useEmptyHome(t *testing.T) {
	t.Helper()
	home := t.TempDir()
	for _, name := range HomeVariables {
		t.Setenv(name, home)
	}
}

// Size returns full, or short under -short.
func Size(full, short int) int {
	if testing.Short() {
		return short
	}
	return full
}

// These ports are below the range from which systems choose a port for whoever asks for any.
const firstPort, ports = 20_000, 12_000

var (
	portOffset = rand.N(ports)
	portsTried atomic.Int32
)

// FreeAddresses returns addresses on loopback on which nothing listens, and which no other test here will get.
func FreeAddresses(t testing.TB, n int) (addresses []string) {
	t.Helper()
	for len(addresses) < n {
		tried := int(portsTried.Add(1))
		require.Less(t, tried, ports, "no port is free")
		address := fmt.Sprint("127.0.0.1:", firstPort+(portOffset+tried)%ports)
		if l, err := net.Listen("tcp", address); err == nil {
			require.NoError(t, l.Close())
			addresses = append(addresses, address)
		}
	}
	return addresses
}

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

// quickRetries is for replicated servers, which drop requests while they elect a leader.
var quickRetries = TryTimeout(time.Second)

func serve(t *testing.T, cfg ServerConfig) *Server {
	t.Helper()
	if cfg.Listen == "" {
		cfg.Listen = FreeAddresses(t, 1)[0]
	}
	s, err := Serve(t.Context(), cfg)
	// A child that another test is starting holds a copy of a closed listener, until it runs its program.
	for tries := 0; err != nil && strings.Contains(err.Error(), "address already in use") && tries < 100; tries++ {
		time.Sleep(20 * time.Millisecond)
		s, err = Serve(t.Context(), cfg)
	}
	require.NoError(t, err)
	t.Cleanup(func() { assert.NoError(t, s.Close()) })
	return s
}

// MustConnect connects for the rest of the test.
func MustConnect(t testing.TB, url string, opts ...Option) *Cluster {
	t.Helper()
	c, err := Connect(t.Context(), url, opts...)
	require.NoError(t, err)
	t.Cleanup(func() { assert.NoError(t, c.Close()) })
	return c
}

// serveForeign starts a NATS server that Tarai did not configure, and returns its address.
func serveForeign(t *testing.T, opts *server.Options) string {
	t.Helper()
	opts.Host, opts.Port, opts.NoSigs, opts.StoreDir = "127.0.0.1", server.RANDOM_PORT, true, t.TempDir()
	s, err := server.NewServer(opts)
	require.NoError(t, err)
	s.Start()
	t.Cleanup(s.Shutdown)
	return s.Addr().String()
}

func tempFile(t *testing.T, content []byte) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), "file")
	require.NoError(t, os.WriteFile(path, content, 0o600))
	return path
}

// skipUnlessReplicable skips the rest of a test where servers cannot replicate.
func skipUnlessReplicable(t *testing.T) {
	t.Helper()
	if strconv.IntSize < 64 {
		_, err := ServerConfig{Name: "a", Route: "127.0.0.1:1", Peers: []string{"127.0.0.1:2"}}.options(t.Context())
		require.ErrorContains(t, err, "64-bit")
		t.Skip(err)
	}
}

// serveReplicated starts n servers that replicate each other.
func serveReplicated(t *testing.T, n int, cfg ServerConfig) []*Server {
	t.Helper()
	skipUnlessReplicable(t)
	addresses := FreeAddresses(t, 2*n)
	cfg.Peers = addresses[:n]
	var servers []*Server
	for i, route := range cfg.Peers {
		cfg.Name, cfg.Route, cfg.Listen = fmt.Sprint("s", i), route, addresses[n+i]
		servers = append(servers, serve(t, cfg))
	}
	return servers
}
