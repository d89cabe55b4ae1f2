package cluster

import (
	"bufio"
	"crypto/tls"
	"fmt"
	"io"
	"net"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"github.com/nats-io/nats-server/v2/server"
	"github.com/nats-io/nats.go"
	"github.com/nats-io/nkeys"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// uncheckedTLS has a certificate of its own, and accepts any.
func uncheckedTLS(t *testing.T) *tls.Config {
	t.Helper()
	cert, err := tls.LoadX509KeyPair(connectCertificate(t))
	require.NoError(t, err)
	return &tls.Config{Certificates: []tls.Certificate{cert}, InsecureSkipVerify: true}
}

// A stranger is a listener that greets like a NATS server, notes the first thing that it is sent, and refuses it.
type stranger struct {
	address string
	visited chan struct{} // gets a value for each connection that has ended, while there is room
	mu      sync.Mutex
	heard   string
}

// newStranger speaks TLS if config is not nil: after its greeting, or at once for a route.
func newStranger(t *testing.T, address string, config *tls.Config, route bool) *stranger {
	t.Helper()
	l, err := net.Listen("tcp", address)
	require.NoError(t, err)
	s := &stranger{address: l.Addr().String(), visited: make(chan struct{}, 100)}
	var wg sync.WaitGroup
	wg.Go(func() {
		for conn, err := l.Accept(); err == nil; conn, err = l.Accept() {
			wg.Go(func() { s.serve(conn, config, route) })
		}
	})
	t.Cleanup(func() {
		assert.NoError(t, l.Close())
		wg.Wait()
	})
	return s
}

type bufferedConn struct {
	net.Conn
	reader io.Reader
}

func (c bufferedConn) Read(p []byte) (int, error) { return c.reader.Read(p) }

func (s *stranger) serve(conn net.Conn, config *tls.Config, route bool) {
	defer func(raw net.Conn) { _ = raw.Close() }(conn)
	if !route {
		_, _ = fmt.Fprintf(conn, "INFO {\"auth_required\":true,\"tls_available\":%t,\"max_payload\":1024}\r\n", config != nil)
	}
	if config != nil {
		// Like a real server, it takes clients without TLS too.
		buffered := bufio.NewReader(conn)
		conn = bufferedConn{conn, buffered}
		if first, _ := buffered.Peek(1); string(first) != "C" {
			conn = tls.Server(conn, config)
		}
	}
	first := make([]byte, 4096)
	n, _ := conn.Read(first)
	s.mu.Lock()
	s.heard += string(first[:n])
	s.mu.Unlock()
	_, _ = io.WriteString(conn, "-ERR 'Authorization Violation'\r\n")
	select {
	case s.visited <- struct{}{}:
	default:
	}
}

func (s *stranger) assertNotTold(t *testing.T, token string) {
	t.Helper()
	<-s.visited
	s.mu.Lock()
	defer s.mu.Unlock()
	assert.NotContains(t, s.heard, token)
}

func hostOf(s *Server) string { return s.nats.Addr().String() }

func tokenOf(t *testing.T, s *Server) string {
	t.Helper()
	token, err := readCredential(s.CredentialFile())
	require.NoError(t, err)
	return token
}

// chainOf returns the certificates that a server shows to anybody.
func chainOf(t *testing.T, s *Server) (chain [][]byte) {
	t.Helper()
	state, err := connectTo(t, s.URL()).nc.TLSConnectionState()
	require.NoError(t, err)
	for _, cert := range state.PeerCertificates {
		chain = append(chain, cert.Raw)
	}
	return chain
}

func TestCredentialGoesToNoStranger(t *testing.T) {
	connectHome(t)
	usual := connectServe(t, ServerConfig{})
	named := connectServe(t, ServerConfig{CredentialFile: filepath.Join(t.TempDir(), "credential")})
	chosen := connectServe(t, ServerConfig{CredentialFile: connectFile(t, []byte("chosen-by-hand"))})
	copied := connectFile(t, []byte(tokenOf(t, named)))

	withProofLast, withProofFirst := uncheckedTLS(t), uncheckedTLS(t)
	withProofLast.Certificates[0].Certificate = append(withProofLast.Certificates[0].Certificate, chainOf(t, usual)...)
	withProofFirst.Certificates[0].Certificate = chainOf(t, usual)

	for name, c := range map[string]struct {
		server   *Server
		config   *tls.Config
		user     string
		variable string
		opts     []Option
	}{
		"default":                {server: usual},
		"default, TLS":           {server: usual, config: uncheckedTLS(t)},
		"default, copied proof":  {server: usual, config: withProofLast},
		"default, copied chain":  {server: usual, config: withProofFirst},
		"default, any TLS":       {server: usual, config: uncheckedTLS(t), opts: []Option{NATS(nats.Secure(uncheckedTLS(t)))}},
		"default, plaintext":     {server: usual, opts: []Option{AllowPlaintext()}},
		"default, as text":       {server: usual, opts: []Option{Token(tokenOf(t, usual))}},
		"default, in the URL":    {server: usual, user: tokenOf(t, usual) + "@"},
		"named by the variable":  {server: named, variable: named.CredentialFile()},
		"a copy, named by hand":  {server: named, opts: []Option{TokenFile(copied)}},
		"a token chosen by hand": {server: chosen, opts: []Option{TokenFile(chosen.CredentialFile())}},
	} {
		t.Run(name, func(t *testing.T) {
			t.Setenv(credentialVariable, c.variable)
			other := newStranger(t, "127.0.0.1:0", c.config, false)
			_, err := Connect(t.Context(), c.user+other.address, c.opts...)
			require.Error(t, err)
			if c.config != withProofFirst {
				require.ErrorIs(t, err, ErrRefused)
				require.ErrorContains(t, err, "has not proved")
			}
			connectTo(t, c.user+other.address+","+c.user+hostOf(c.server), append(c.opts, NATS(nats.DontRandomize()))...)
			other.assertNotTold(t, tokenOf(t, c.server))
		})
	}
}

func TestATrustedCertificateIsNoProof(t *testing.T) {
	connectHome(t)
	cert, key := connectCertificate(t)
	s := connectServe(t, ServerConfig{TLSCert: cert, TLSKey: key})
	other := newStranger(t, "127.0.0.1:0", &tls.Config{Certificates: []tls.Certificate{must(tls.LoadX509KeyPair(cert, key))}}, false)
	_, err := Connect(t.Context(), "tls://"+other.address, CAFile(cert), TokenFile(s.CredentialFile()))
	require.ErrorContains(t, err, "has not proved")
	other.assertNotTold(t, tokenOf(t, s))
}

func TestCredentialIsNotSentInTheClearEvenToItsServer(t *testing.T) {
	connectHome(t)
	s := connectServe(t, ServerConfig{})
	tap := &connectTap{server: hostOf(s)}
	connectTo(t, s.URL(), NATS(nats.SetCustomDialer(tap)))
	assert.False(t, tap.saw(tokenOf(t, s)))
	assert.False(t, tap.saw("CONNECT"))
}

func TestReconnectNeedsTheProofAgain(t *testing.T) {
	connectHome(t)
	s := connectServe(t, ServerConfig{})
	address, back := hostOf(s), make(chan struct{})
	c := connectTo(t, s.URL(), NATS(nats.ReconnectHandler(func(*nats.Conn) { close(back) })))
	require.NoError(t, s.Close())
	for name, config := range map[string]*tls.Config{"plain": nil, "TLS": uncheckedTLS(t)} {
		t.Run(name, func(t *testing.T) { newStranger(t, address, config, false).assertNotTold(t, tokenOf(t, s)) })
	}
	connectServe(t, ServerConfig{Listen: address})
	<-back
	require.NoError(t, c.nc.Flush())
}

func TestCredentialGoesToNoStrangePeer(t *testing.T) {
	connectHome(t)
	connectNeedsRoutes(t)
	cert, key := connectCertificate(t)
	trusted := &tls.Config{Certificates: []tls.Certificate{must(tls.LoadX509KeyPair(cert, key))}}
	for _, c := range []struct {
		config *tls.Config
		server ServerConfig
	}{{}, {config: trusted}, {trusted, ServerConfig{TLSCert: cert, TLSKey: key}}} {
		other := newStranger(t, "127.0.0.1:0", c.config, true)
		c.server.Name, c.server.Route, c.server.Peers = "a", "127.0.0.1:0", []string{other.address}
		s := connectServe(t, c.server)
		other.assertNotTold(t, tokenOf(t, s))
		require.NoError(t, s.Close())
	}
}

func TestOtherServersAndClientsStillWork(t *testing.T) {
	connectHome(t)
	s := connectServe(t, ServerConfig{})
	plain, err := nats.Connect(s.URL(), nats.Token(tokenOf(t, s)))
	require.NoError(t, err, "NATS's own tools know of no proof")
	plain.Close()

	open := connectForeign(t, &server.Options{JetStream: true})
	assert.Empty(t, connectTo(t, open).nc.Opts.Token)
	_, err = Connect(t.Context(), open, TokenFile(s.CredentialFile()))
	require.ErrorContains(t, err, "has not proved", "whoever names a credential means its server")

	// A marker is for the token that the file held then.
	file := connectFile(t, []byte("ours"))
	connectServe(t, ServerConfig{CredentialFile: file})
	require.NoError(t, os.WriteFile(file, []byte("theirs"), 0o600))
	guarded := connectForeign(t, &server.Options{JetStream: true, Authorization: "theirs"})
	connectTo(t, guarded, TokenFile(file))
	t.Setenv(credentialVariable, file)
	connectTo(t, guarded)
}

func TestExistingCredentialFilesKeepWorking(t *testing.T) {
	for _, content := range []string{"6TJ4Q2XK7MZB3WNC5HRDVYLPFA\n", byteOrderMark + "6TJ4Q2XK7MZB3WNC5HRDVYLPFA\r\n\r\n", "chosen-by-hand"} {
		connectHome(t)
		path := must(defaultCredentialFile())
		require.NoError(t, os.MkdirAll(filepath.Dir(path), 0o700))
		require.NoError(t, os.WriteFile(path, []byte(content), 0o600))
		c := connectTo(t, connectServe(t, ServerConfig{}).URL())
		assert.Equal(t, strings.Trim(content, byteOrderMark+"\r\n"), c.nc.Opts.Token)
		assert.Equal(t, content, string(must(os.ReadFile(path))))
		assert.Len(t, must(os.ReadDir(filepath.Dir(path))), 1)
	}
	_, err := readCredential(connectFile(t, []byte("\xff\xfea\x00b\x00")))
	require.ErrorContains(t, err, "not UTF-8")
}

func TestSignaturesDoNotLeaveLoopbackUnencrypted(t *testing.T) {
	connectHome(t)
	key := must(nkeys.CreateUser())
	tap := &connectTap{server: connectForeign(t, &server.Options{JetStream: true, Nkeys: []*server.NkeyUser{{Nkey: must(key.PublicKey())}}})}
	const far = "192.0.2.1:4222" // never dialled: the tap goes to the server above
	opts := []Option{NATS(nats.SetCustomDialer(tap)), NKeyFile(connectFile(t, must(key.Seed())))}
	_, err := Connect(t.Context(), far, opts...)
	require.ErrorContains(t, err, "no TLS")
	assert.False(t, tap.saw(`"sig"`))
	connectTo(t, far, append(opts, AllowPlaintext())...)
}
