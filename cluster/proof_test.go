package cluster

import (
	"bufio"
	"crypto/ed25519"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"encoding/hex"
	"encoding/pem"
	"fmt"
	"io"
	"net"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/nats-io/nats-server/v2/server"
	"github.com/nats-io/nats.go"
	"github.com/nats-io/nkeys"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// selfSignedCertificate makes a self-signed certificate for 127.0.0.1.
func selfSignedCertificate(t *testing.T) (certFile, keyFile string) {
	t.Helper()
	public, private, err := ed25519.GenerateKey(nil)
	require.NoError(t, err)
	template := &x509.Certificate{IPAddresses: []net.IP{net.IPv4(127, 0, 0, 1)}, NotAfter: time.Now().Add(time.Hour)}
	cert, err := x509.CreateCertificate(rand.Reader, template, template, public, private)
	require.NoError(t, err)
	key, err := x509.MarshalPKCS8PrivateKey(private)
	require.NoError(t, err)
	return tempFile(t, pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: cert})),
		tempFile(t, pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: key}))
}

// uncheckedTLS has a certificate of its own, and accepts any.
func uncheckedTLS(t *testing.T) *tls.Config {
	t.Helper()
	cert, err := tls.LoadX509KeyPair(selfSignedCertificate(t))
	require.NoError(t, err)
	return &tls.Config{Certificates: []tls.Certificate{cert}, InsecureSkipVerify: true}
}

// An impostor is a listener that greets a client as a NATS server does, records the first thing that it
// receives, and then rejects the client.
type impostor struct {
	address  string
	finished chan struct{} // gets a value for each connection that has ended, while there is room
	mu       sync.Mutex
	received string
}

// newImpostor starts an impostor. If config is not nil it speaks TLS: after its greeting or, for a route, at
// once.
func newImpostor(t *testing.T, address string, config *tls.Config, route bool) *impostor {
	t.Helper()
	l, err := net.Listen("tcp", address)
	require.NoError(t, err)
	s := &impostor{address: l.Addr().String(), finished: make(chan struct{}, 100)}
	var wg sync.WaitGroup
	wg.Go(func() {
		for conn, err := l.Accept(); err == nil; conn, err = l.Accept() {
			wg.Go(func() { s.handle(conn, config, route) })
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

func (s *impostor) handle(conn net.Conn, config *tls.Config, route bool) {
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
	s.received += string(first[:n])
	s.mu.Unlock()
	_, _ = io.WriteString(conn, "-ERR 'Authorization Violation'\r\n")
	select {
	case s.finished <- struct{}{}:
	default:
	}
}

func (s *impostor) assertNotReceived(t *testing.T, token string) {
	t.Helper()
	<-s.finished
	s.mu.Lock()
	defer s.mu.Unlock()
	assert.NotContains(t, s.received, token)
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
	state, err := MustConnect(t, s.URL()).conn.NATS.TLSConnectionState()
	require.NoError(t, err)
	for _, cert := range state.PeerCertificates {
		chain = append(chain, cert.Raw)
	}
	return chain
}

func TestCredentialIsNotSentToAnImpostor(t *testing.T) {
	useEmptyHome(t)
	usual := serve(t, ServerConfig{})
	named := serve(t, ServerConfig{CredentialFile: filepath.Join(t.TempDir(), "credential")})
	chosen := serve(t, ServerConfig{CredentialFile: tempFile(t, []byte("chosen-by-hand"))})
	copied := tempFile(t, []byte(tokenOf(t, named)))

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
			other := newImpostor(t, "127.0.0.1:0", c.config, false)
			_, err := Connect(t.Context(), c.user+other.address, c.opts...)
			require.Error(t, err)
			if c.config != withProofFirst {
				require.ErrorIs(t, err, ErrRefused)
				require.ErrorContains(t, err, "has not proved")
			}
			MustConnect(t, c.user+other.address+","+c.user+hostOf(c.server), append(c.opts, NATS(nats.DontRandomize()))...)
			other.assertNotReceived(t, tokenOf(t, c.server))
		})
	}
}

func TestATrustedCertificateIsNoProof(t *testing.T) {
	t.Parallel()
	cert, key := selfSignedCertificate(t)
	s := serve(t, ServerConfig{TLSCert: cert, TLSKey: key})
	other := newImpostor(t, "127.0.0.1:0", &tls.Config{Certificates: []tls.Certificate{must(tls.LoadX509KeyPair(cert, key))}}, false)
	_, err := Connect(t.Context(), "tls://"+other.address, CAFile(cert), TokenFile(s.CredentialFile()))
	require.ErrorContains(t, err, "has not proved")
	other.assertNotReceived(t, tokenOf(t, s))
}

func TestCredentialIsNotSentInTheClearEvenToItsServer(t *testing.T) {
	t.Parallel()
	s := serve(t, ServerConfig{})
	tap := &wiretap{server: hostOf(s)}
	MustConnect(t, s.URL(), NATS(nats.SetCustomDialer(tap)))
	assert.False(t, tap.saw(tokenOf(t, s)))
	assert.False(t, tap.saw("CONNECT"))
}

func TestReconnectNeedsTheProofAgain(t *testing.T) {
	t.Parallel()
	s := serve(t, ServerConfig{})
	address, back := hostOf(s), make(chan struct{})
	c := MustConnect(t, s.URL(), NATS(nats.ReconnectHandler(func(*nats.Conn) { close(back) })))
	require.NoError(t, s.Close())
	for name, config := range map[string]*tls.Config{"plain": nil, "TLS": uncheckedTLS(t)} {
		t.Run(name, func(t *testing.T) { newImpostor(t, address, config, false).assertNotReceived(t, tokenOf(t, s)) })
	}
	serve(t, ServerConfig{Listen: address})
	<-back
	require.NoError(t, c.conn.NATS.Flush())
}

func TestCredentialIsNotSentToAnImpostorPeer(t *testing.T) {
	t.Parallel()
	skipUnlessReplicable(t)
	cert, key := selfSignedCertificate(t)
	trusted := &tls.Config{Certificates: []tls.Certificate{must(tls.LoadX509KeyPair(cert, key))}}
	for _, c := range []struct {
		config *tls.Config
		server ServerConfig
	}{{}, {config: trusted}, {trusted, ServerConfig{TLSCert: cert, TLSKey: key}}} {
		other := newImpostor(t, "127.0.0.1:0", c.config, true)
		c.server.Name, c.server.Route, c.server.Peers = "a", "127.0.0.1:0", []string{other.address}
		s := serve(t, c.server)
		other.assertNotReceived(t, tokenOf(t, s))
		require.NoError(t, s.Close())
	}
}

func TestOtherServersAndClientsStillWork(t *testing.T) {
	useEmptyHome(t)
	s := serve(t, ServerConfig{})
	plain, err := nats.Connect(s.URL(), nats.Token(tokenOf(t, s)))
	require.NoError(t, err, "NATS's own tools know of no proof")
	plain.Close()

	open := serveForeign(t, &server.Options{JetStream: true})
	assert.Empty(t, MustConnect(t, open).conn.NATS.Opts.Token)
	_, err = Connect(t.Context(), open, TokenFile(s.CredentialFile()))
	require.ErrorContains(t, err, "has not proved", "whoever names a credential means its server")

	// A marker applies only to the token that the file held when the marker was written.
	file := tempFile(t, []byte("ours"))
	serve(t, ServerConfig{CredentialFile: file})
	require.NoError(t, os.WriteFile(file, []byte("theirs"), 0o600))
	guarded := serveForeign(t, &server.Options{JetStream: true, Authorization: "theirs"})
	MustConnect(t, guarded, TokenFile(file))
	t.Setenv(credentialVariable, file)
	MustConnect(t, guarded)
}

func TestExistingCredentialFilesKeepWorking(t *testing.T) {
	for _, content := range []string{"6TJ4Q2XK7MZB3WNC5HRDVYLPFA\n", byteOrderMark + "6TJ4Q2XK7MZB3WNC5HRDVYLPFA\r\n\r\n", "chosen-by-hand"} {
		useEmptyHome(t)
		path := must(defaultCredentialFile())
		require.NoError(t, os.MkdirAll(filepath.Dir(path), 0o700))
		require.NoError(t, os.WriteFile(path, []byte(content), 0o600))
		c := MustConnect(t, serve(t, ServerConfig{}).URL())
		assert.Equal(t, strings.Trim(content, byteOrderMark+"\r\n"), c.conn.NATS.Opts.Token)
		assert.Equal(t, content, string(must(os.ReadFile(path))))
		assert.Len(t, must(os.ReadDir(filepath.Dir(path))), 1)
	}
	_, err := readCredential(tempFile(t, []byte("\xff\xfea\x00b\x00")))
	require.ErrorContains(t, err, "not UTF-8")
}

func TestSignaturesDoNotLeaveLoopbackUnencrypted(t *testing.T) {
	t.Parallel()
	key := must(nkeys.CreateUser())
	tap := &wiretap{server: serveForeign(t, &server.Options{JetStream: true, Nkeys: []*server.NkeyUser{{Nkey: must(key.PublicKey())}}})}
	const far = "192.0.2.1:4222" // never dialled: the tap goes to the server above
	opts := []Option{NATS(nats.SetCustomDialer(tap)), NKeyFile(tempFile(t, must(key.Seed())))}
	_, err := Connect(t.Context(), far, opts...)
	require.ErrorContains(t, err, "no TLS")
	assert.False(t, tap.saw(`"sig"`))
	MustConnect(t, far, append(opts, AllowPlaintext())...)
}

// Clients and servers of different releases must derive the same key from a token.
func TestTheKeyOfAChosenTokenIsUnchanged(t *testing.T) {
	require.Equal(t, 600_000, releasedTokenRounds)
	if testing.Short() {
		t.Skip("deriving the key takes seconds under the race detector")
	}
	defer func(rounds int) { chosenTokenRounds = rounds }(chosenTokenRounds)
	chosenTokenRounds = releasedTokenRounds
	assert.Equal(t, "5d9279a93b6de7541874cc209d05bd3cfb28a752f79bc221cc41b61861ecaf5b", hex.EncodeToString(must(newProofKey("chosen-by-hand")).public()))
}
