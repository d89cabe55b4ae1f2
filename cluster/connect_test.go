package cluster

import (
	"bytes"
	"context"
	"net"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/nats-io/jwt/v2"
	"github.com/nats-io/nats-server/v2/server"
	"github.com/nats-io/nats.go"
	"github.com/nats-io/nkeys"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tarai/tarai/blob"
)

// connectHome keeps a test away from the real user's credential.
func connectHome(t *testing.T) {
	t.Helper()
	home := t.TempDir()
	for _, name := range []string{"HOME", "XDG_CONFIG_HOME", "AppData"} {
		t.Setenv(name, home)
	}
	t.Setenv(credentialVariable, "")
}

func connectServe(t *testing.T, cfg ServerConfig) *Server {
	t.Helper()
	if cfg.Listen == "" {
		cfg.Listen = "127.0.0.1:0"
	}
	s, err := Serve(t.Context(), cfg)
	require.NoError(t, err)
	t.Cleanup(func() { assert.NoError(t, s.Close()) })
	return s
}

func connectTo(t *testing.T, url string, opts ...Option) *Cluster {
	t.Helper()
	c, err := Connect(t.Context(), url, opts...)
	require.NoError(t, err)
	t.Cleanup(func() { assert.NoError(t, c.Close()) })
	return c
}

// connectForeign starts a server that somebody else configured, and returns its address.
func connectForeign(t *testing.T, opts *server.Options) string {
	t.Helper()
	opts.Host, opts.Port, opts.NoSigs, opts.StoreDir = "127.0.0.1", server.RANDOM_PORT, true, t.TempDir()
	s, err := server.NewServer(opts)
	require.NoError(t, err)
	s.Start()
	t.Cleanup(s.Shutdown)
	return s.Addr().String()
}

// FreeAddresses returns different ones on loopback.
func FreeAddresses(t testing.TB, n int) []string {
	t.Helper()
	var addresses []string
	for range n {
		l, err := net.Listen("tcp", "127.0.0.1:0")
		require.NoError(t, err)
		defer func() { assert.NoError(t, l.Close()) }()
		addresses = append(addresses, l.Addr().String())
	}
	return addresses
}

func connectFile(t *testing.T, content []byte) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), "file")
	require.NoError(t, os.WriteFile(path, content, 0o600))
	return path
}

// A connectTap takes every connection to one server on loopback, whatever address was asked for,
// and records what the client sends.
type connectTap struct {
	server string
	mu     sync.Mutex
	sent   bytes.Buffer
}

type connectTapped struct {
	net.Conn
	tap *connectTap
}

func (tap *connectTap) Dial(network, _ string) (net.Conn, error) {
	conn, err := net.Dial(network, tap.server)
	return connectTapped{conn, tap}, err
}

func (c connectTapped) Write(p []byte) (int, error) {
	c.tap.mu.Lock()
	c.tap.sent.Write(p)
	c.tap.mu.Unlock()
	return c.Conn.Write(p)
}

func (tap *connectTap) saw(text string) bool {
	tap.mu.Lock()
	defer tap.mu.Unlock()
	return strings.Contains(tap.sent.String(), text)
}

func TestEmbeddedServerListensOnNothingAndLeavesNothing(t *testing.T) {
	c := connectTo(t, "")
	ns := c.embedded.nats
	assert.Nil(t, ns.Addr())
	assert.Nil(t, ns.MonitorAddr())
	assert.Nil(t, ns.ClusterAddr())
	assert.Nil(t, ns.ProfilerAddr())
	assert.True(t, ns.JetStreamConfig().SyncAlways)
	dir := filepath.Dir(ns.StoreDir())
	require.DirExists(t, dir)
	require.NoError(t, c.Close())
	assert.NoDirExists(t, dir)
}

func TestEmbeddedDirPersistsAndIsExclusive(t *testing.T) {
	dir := t.TempDir()
	first := connectTo(t, "", Dir(dir))
	h, err := blob.Put(first.WithBlobs(t.Context()), strings.NewReader("kept"))
	require.NoError(t, err)
	_, err = Connect(t.Context(), "", Dir(dir))
	require.ErrorContains(t, err, "in use")
	require.NoError(t, first.Close())

	part, err := blob.GetPart(connectTo(t, "", Dir(dir)).WithBlobs(t.Context()), h, 0, 4)
	require.NoError(t, err)
	assert.Equal(t, "kept", string(part))
}

func TestConnectFindsTheCredential(t *testing.T) {
	connectHome(t)
	usual := connectServe(t, ServerConfig{})
	connectTo(t, usual.URL())
	connectTo(t, FreeAddresses(t, 1)[0]+", "+usual.URL())

	other := connectServe(t, ServerConfig{CredentialFile: connectFile(t, []byte("other\n"))})
	_, err := Connect(t.Context(), other.URL())
	require.ErrorIs(t, err, ErrRefused)
	connectTo(t, other.URL(), Token("other"))
	connectTo(t, other.URL(), TokenFile(other.CredentialFile()))
	t.Setenv(credentialVariable, other.CredentialFile())
	connectTo(t, other.URL())
}

func TestConnectToForeignServers(t *testing.T) {
	connectHome(t)
	connectTo(t, "nats://ann:secret@"+connectForeign(t, &server.Options{JetStream: true, Username: "ann", Password: "secret"}))

	key, err := nkeys.CreateUser()
	require.NoError(t, err)
	public, err := key.PublicKey()
	require.NoError(t, err)
	seed, err := key.Seed()
	require.NoError(t, err)
	connectTo(t, connectForeign(t, &server.Options{JetStream: true, Nkeys: []*server.NkeyUser{{Nkey: public}}}), NKeyFile(connectFile(t, seed)))

	_, err = Connect(t.Context(), connectForeign(t, &server.Options{}))
	require.ErrorIs(t, err, ErrNoJetStream)
}

func TestConnectWithAnOperatorsCredentialsFile(t *testing.T) {
	connectHome(t)
	operator, system, account := must(nkeys.CreateOperator()), must(nkeys.CreateAccount()), must(nkeys.CreateAccount())
	accounts := new(server.MemAccResolver)
	for _, key := range []nkeys.KeyPair{system, account} {
		claims := jwt.NewAccountClaims(must(key.PublicKey()))
		if key == account {
			claims.Limits.JetStreamLimits = jwt.JetStreamLimits{DiskStorage: jwt.NoLimit, MemoryStorage: jwt.NoLimit}
		}
		require.NoError(t, accounts.Store(claims.Subject, must(claims.Encode(operator))))
	}
	address := connectForeign(t, &server.Options{
		JetStream: true, AccountResolver: accounts, SystemAccount: must(system.PublicKey()),
		TrustedOperators: []*jwt.OperatorClaims{must(jwt.DecodeOperatorClaims(must(jwt.NewOperatorClaims(must(operator.PublicKey())).Encode(operator))))},
	})
	signedBy := func(issuer nkeys.KeyPair) Option {
		user := must(nkeys.CreateUser())
		token := must(jwt.NewUserClaims(must(user.PublicKey())).Encode(issuer))
		return CredsFile(connectFile(t, must(jwt.FormatUserConfig(token, must(user.Seed())))))
	}
	_, err := blob.Put(connectTo(t, address, signedBy(account)).WithBlobs(t.Context()), strings.NewReader("stored"))
	require.NoError(t, err)
	_, err = Connect(t.Context(), address, signedBy(must(nkeys.CreateAccount())))
	require.ErrorIs(t, err, ErrRefused)
}

func TestConnectToAServerThatWantsACertificate(t *testing.T) {
	connectHome(t)
	cert, key := connectCertificate(t)
	config, err := server.GenTLSConfig(&server.TLSConfigOpts{CertFile: cert, KeyFile: key, CaFile: cert, Verify: true})
	require.NoError(t, err)
	address := connectForeign(t, &server.Options{JetStream: true, TLSConfig: config, TLSVerify: true, TLSTimeout: 30})
	connectTo(t, address, CAFile(cert), ClientCert(cert, key))
	_, err = Connect(t.Context(), address, CAFile(cert))
	require.Error(t, err)
}

func TestConnectErrorsAreClearAndKeepSecrets(t *testing.T) {
	connectHome(t)
	up := strings.TrimPrefix(connectServe(t, ServerConfig{}).URL(), "nats://")
	down := FreeAddresses(t, 1)[0]
	mute, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(t, err)
	defer func() { assert.NoError(t, mute.Close()) }()
	for _, c := range []struct {
		url  string
		opts []Option
		want string
	}{
		{up, []Option{Token("hunter2")}, "refused the credential"},
		{up + "," + down, []Option{Token("hunter2"), NATS(nats.DontRandomize())}, "refused the credential"},
		{"nats://ann:hunter2@" + up, nil, "refused the credential"},
		{"nats://hunter2@" + down, nil, "no server answers at " + down},
		{mute.Addr().String(), []Option{NATS(nats.Timeout(50 * time.Millisecond))}, "no server answers"},
		{"nats://ann:hunter2%@" + up, nil, "is not like"},
		{"nats://ann:hunter2/x@" + up, nil, "is not like"},
		{up + ",", nil, "URL number 2"},
		{up, []Option{TokenFile(filepath.Join(t.TempDir(), "absent"))}, "reading the credential"},
		{up, []Option{Dir(t.TempDir())}, "embedded"},
		{up, []Option{Replicas(6)}, "replicas"},
		{up, []Option{Patience(0)}, "patience"},
	} {
		_, err := Connect(t.Context(), c.url, c.opts...)
		require.ErrorContains(t, err, c.want, c.url)
		assert.NotContains(t, err.Error(), "hunter2")
	}
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	_, err = Connect(ctx, up)
	require.ErrorIs(t, err, context.Canceled)
}

func TestSecretsDoNotLeaveLoopbackUnencrypted(t *testing.T) {
	connectHome(t)
	s := connectServe(t, ServerConfig{})
	token, err := readCredential(s.CredentialFile())
	require.NoError(t, err)
	const far = "192.0.2.1:4222" // never dialled: the tap goes to s
	tap := &connectTap{server: strings.TrimPrefix(s.URL(), "nats://")}
	tapped := NATS(nats.SetCustomDialer(tap))

	_, err = Connect(t.Context(), far, tapped, AllowPlaintext())
	require.ErrorIs(t, err, ErrRefused, "the default credential is for loopback alone")
	_, err = Connect(t.Context(), far, tapped, Token(token))
	require.ErrorContains(t, err, "no TLS")
	_, err = Connect(t.Context(), "nats://ann:"+token+"@"+far, tapped)
	require.ErrorContains(t, err, "no TLS")
	t.Setenv(credentialVariable, s.CredentialFile())
	_, err = Connect(t.Context(), s.URL()+","+far, tapped)
	require.ErrorContains(t, err, "no TLS")
	assert.False(t, tap.saw(token))

	// Nor to a server that the client hears of later.
	_, err = connectTo(t, s.URL(), tapped).nc.Opts.CustomDialer.Dial("tcp", far)
	require.ErrorContains(t, err, "beyond loopback")

	connectTo(t, far, tapped, AllowPlaintext())
	assert.True(t, tap.saw(token))
}

func TestCredentialIsPrivateAndLasts(t *testing.T) {
	path := filepath.Join(t.TempDir(), "new", "credential")
	var tokens [8]string
	var wg sync.WaitGroup
	for i := range tokens {
		wg.Go(func() {
			var err error
			tokens[i], err = ensureCredential(path)
			assert.NoError(t, err)
		})
	}
	wg.Wait()
	for _, token := range tokens {
		assert.Equal(t, tokens[0], token)
	}
	assert.GreaterOrEqual(t, len(tokens[0]), 26)

	_, err := ensureCredential(connectFile(t, []byte(" \n")))
	require.ErrorContains(t, err, "empty")
	_, err = ensureCredential(connectFile(t, []byte("two words")))
	require.ErrorContains(t, err, "one word")
	if runtime.GOOS == "windows" {
		return
	}
	for name, want := range map[string]os.FileMode{path: 0o600, filepath.Dir(path): 0o700} {
		info, err := os.Stat(name)
		require.NoError(t, err)
		assert.Equal(t, want, info.Mode().Perm())
	}
	require.NoError(t, os.Chmod(path, 0o640))
	_, err = ensureCredential(path)
	require.ErrorContains(t, err, "open to other users")
}
