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

// A wiretap is a dialer that sends every connection to one server on loopback, whatever address was asked
// for. It records what the client sends.
type wiretap struct {
	server string
	mu     sync.Mutex
	sent   bytes.Buffer
}

type tappedConn struct {
	net.Conn
	tap *wiretap
}

func (tap *wiretap) Dial(network, _ string) (net.Conn, error) {
	conn, err := net.Dial(network, tap.server)
	return tappedConn{conn, tap}, err
}

func (c tappedConn) Write(p []byte) (int, error) {
	c.tap.mu.Lock()
	c.tap.sent.Write(p)
	c.tap.mu.Unlock()
	return c.Conn.Write(p)
}

func (tap *wiretap) saw(text string) bool {
	tap.mu.Lock()
	defer tap.mu.Unlock()
	return strings.Contains(tap.sent.String(), text)
}

func TestEmbeddedServerListensOnNothingAndLeavesNothing(t *testing.T) {
	t.Parallel()
	c := MustConnect(t, "")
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
	t.Parallel()
	dir := t.TempDir()
	first := MustConnect(t, "", Dir(dir))
	h, err := blob.Put(first.WithBlobs(t.Context()), strings.NewReader("kept"))
	require.NoError(t, err)
	_, err = Connect(t.Context(), "", Dir(dir))
	require.ErrorContains(t, err, "in use")
	require.NoError(t, first.Close())

	part, err := blob.GetPart(MustConnect(t, "", Dir(dir)).WithBlobs(t.Context()), h, 0, 4)
	require.NoError(t, err)
	assert.Equal(t, "kept", string(part))
}

func TestConnectFindsTheCredential(t *testing.T) {
	useEmptyHome(t)
	usual := serve(t, ServerConfig{})
	MustConnect(t, usual.URL())
	MustConnect(t, FreeAddresses(t, 1)[0]+", "+usual.URL())

	other := serve(t, ServerConfig{CredentialFile: tempFile(t, []byte("other\n"))})
	_, err := Connect(t.Context(), other.URL())
	require.ErrorIs(t, err, ErrRefused)
	MustConnect(t, other.URL(), Token("other"))
	MustConnect(t, other.URL(), TokenFile(other.CredentialFile()))
	t.Setenv(credentialVariable, other.CredentialFile())
	MustConnect(t, other.URL())
}

func TestConnectToForeignServers(t *testing.T) {
	useEmptyHome(t)
	MustConnect(t, "nats://ann:secret@"+serveForeign(t, &server.Options{JetStream: true, Username: "ann", Password: "secret"}))

	key, err := nkeys.CreateUser()
	require.NoError(t, err)
	public, err := key.PublicKey()
	require.NoError(t, err)
	seed, err := key.Seed()
	require.NoError(t, err)
	MustConnect(t, serveForeign(t, &server.Options{JetStream: true, Nkeys: []*server.NkeyUser{{Nkey: public}}}), NKeyFile(tempFile(t, seed)))

	_, err = Connect(t.Context(), serveForeign(t, &server.Options{}))
	require.ErrorIs(t, err, ErrNoJetStream)
}

func TestConnectWithAnOperatorsCredentialsFile(t *testing.T) {
	t.Parallel()
	operator, system, account := must(nkeys.CreateOperator()), must(nkeys.CreateAccount()), must(nkeys.CreateAccount())
	accounts := new(server.MemAccResolver)
	for _, key := range []nkeys.KeyPair{system, account} {
		claims := jwt.NewAccountClaims(must(key.PublicKey()))
		if key == account {
			claims.Limits.JetStreamLimits = jwt.JetStreamLimits{DiskStorage: jwt.NoLimit, MemoryStorage: jwt.NoLimit}
		}
		require.NoError(t, accounts.Store(claims.Subject, must(claims.Encode(operator))))
	}
	address := serveForeign(t, &server.Options{
		JetStream: true, AccountResolver: accounts, SystemAccount: must(system.PublicKey()),
		TrustedOperators: []*jwt.OperatorClaims{must(jwt.DecodeOperatorClaims(must(jwt.NewOperatorClaims(must(operator.PublicKey())).Encode(operator))))},
	})
	signedBy := func(issuer nkeys.KeyPair) Option {
		user := must(nkeys.CreateUser())
		token := must(jwt.NewUserClaims(must(user.PublicKey())).Encode(issuer))
		return CredsFile(tempFile(t, must(jwt.FormatUserConfig(token, must(user.Seed())))))
	}
	_, err := blob.Put(MustConnect(t, address, signedBy(account)).WithBlobs(t.Context()), strings.NewReader("stored"))
	require.NoError(t, err)
	_, err = Connect(t.Context(), address, signedBy(must(nkeys.CreateAccount())))
	require.ErrorIs(t, err, ErrRefused)
}

func TestConnectToAServerThatWantsACertificate(t *testing.T) {
	t.Parallel()
	cert, key := selfSignedCertificate(t)
	config, err := server.GenTLSConfig(&server.TLSConfigOpts{CertFile: cert, KeyFile: key, CaFile: cert, Verify: true})
	require.NoError(t, err)
	address := serveForeign(t, &server.Options{JetStream: true, TLSConfig: config, TLSVerify: true, TLSTimeout: 30})
	MustConnect(t, address, CAFile(cert), ClientCert(cert, key))
	_, err = Connect(t.Context(), address, CAFile(cert))
	require.Error(t, err)
}

func TestConnectErrorsAreClearAndKeepSecrets(t *testing.T) {
	t.Parallel()
	up := strings.TrimPrefix(serve(t, ServerConfig{}).URL(), "nats://")
	down := FreeAddresses(t, 1)[0]
	silent, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(t, err)
	defer func() { assert.NoError(t, silent.Close()) }()
	for _, c := range []struct {
		url  string
		opts []Option
		want string
	}{
		{up, []Option{Token("hunter2")}, "refused the credential"},
		{up + "," + down, []Option{Token("hunter2"), NATS(nats.DontRandomize())}, "refused the credential"},
		{"nats://ann:hunter2@" + up, nil, "refused the credential"},
		{"nats://hunter2@" + down, nil, "no server answers at " + down},
		{silent.Addr().String(), []Option{NATS(nats.Timeout(50 * time.Millisecond))}, "no server answers"},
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
	useEmptyHome(t)
	s := serve(t, ServerConfig{})
	token, err := readCredential(s.CredentialFile())
	require.NoError(t, err)
	const far = "192.0.2.1:4222" // never dialled: the tap goes to s
	tap := &wiretap{server: strings.TrimPrefix(s.URL(), "nats://")}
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
	_, err = MustConnect(t, s.URL(), tapped).conn.NATS.Opts.CustomDialer.Dial("tcp", far)
	require.ErrorContains(t, err, "beyond loopback")

	MustConnect(t, far, tapped, AllowPlaintext())
	assert.True(t, tap.saw(token))
}

func TestCredentialIsPrivateAndLasts(t *testing.T) {
	t.Parallel()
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

	_, err := ensureCredential(tempFile(t, []byte(" \n")))
	require.ErrorContains(t, err, "empty")
	_, err = ensureCredential(tempFile(t, []byte("two words")))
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

func TestRetryOutlastsARestartButNotClose(t *testing.T) {
	t.Parallel()
	s := serve(t, ServerConfig{})
	lost, back := make(chan struct{}, 2), make(chan struct{}, 2)
	c := MustConnect(t, s.URL(), NATS(
		nats.DisconnectErrHandler(func(*nats.Conn, error) { lost <- struct{}{} }),
		nats.ReconnectHandler(func(*nats.Conn) { back <- struct{}{} })))
	assert.Greater(t, c.conn.SinceReconnect(), 1000*time.Hour)

	require.NoError(t, s.Close())
	<-lost
	require.ErrorIs(t, c.conn.NATS.Publish("x", nil), nats.ErrReconnectBufExceeded)
	serve(t, ServerConfig{Listen: strings.TrimPrefix(s.URL(), "nats://")})
	require.NoError(t, c.conn.Retry(t.Context(), c.conn.NATS.FlushWithContext))
	<-back
	assert.Less(t, c.conn.SinceReconnect(), time.Hour)

	require.NoError(t, c.Close())
	require.ErrorIs(t, c.conn.Retry(t.Context(), func(context.Context) error { return nats.ErrTimeout }), nats.ErrConnectionClosed)
}
