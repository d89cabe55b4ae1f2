package cluster

import (
	"cmp"
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"io"
	"log"
	"net"
	"net/url"
	"os"
	"path/filepath"
	"strconv"
	"sync"
	"time"

	"github.com/gofrs/flock"
	"github.com/nats-io/nats-server/v2/server"
)

// DefaultListen is where a server listens unless it is told otherwise.
const DefaultListen = "127.0.0.1:4222"

const (
	routeUser        = "tarai"
	clusterName      = "tarai"
	handshakeSeconds = 10 // NATS's default of two is too short when hundreds of workers start at once
)

// A ServerConfig says how to [Serve]. The zero value is a server on [DefaultListen], with temporary
// data and the default credential.
type ServerConfig struct {
	// Listen is the HOST:PORT for clients. Port 0 picks a free one.
	Listen string
	// Dir is the folder for the data. With "" it is a temporary one, which Close removes.
	Dir string
	// CredentialFile holds the token that clients and peers must give. It is generated if it does not exist.
	// The default is $TARAI_CREDENTIAL, or else tarai/credential under [os.UserConfigDir].
	//
	// Clients and peers send the token only after the server has proved that it has the token too. If the
	// server did not generate the file, it writes a marker, FILE.bound, which tells clients to require that
	// proof.
	CredentialFile string
	// TLSCert and TLSKey are PEM files that turn on TLS, for clients and peers alike. They are
	// required if Listen, Route or any peer is beyond loopback.
	TLSCert, TLSKey string

	// Name, Route and Peers make this one of several servers that replicate each other. Each server needs a
	// different Name, and must keep that name for as long as it uses the same Dir. Route is the HOST:PORT on
	// which it listens for its peers. Such a server needs a 64-bit machine.
	Name, Route string
	// Peers are the Routes of the other servers. This server's own Route may be among them.
	Peers []string
	// TLSCA is a PEM file of the certificates with which to verify the peers. The default is the system's
	// certificates and this server's own.
	TLSCA string

	// Log gets the server's warnings and errors, if it is not nil.
	Log io.Writer
}

// A Server is a NATS server with JetStream, which syncs every write to disk before it acknowledges it.
type Server struct {
	nats           *server.Server
	url            string
	credentialFile string
	close          func() error
}

// Serve starts a server for other processes, and returns when it is listening. Replicated servers can be used
// once a majority of them are up. The context bounds only the start: the server runs until Close is called.
func Serve(ctx context.Context, cfg ServerConfig) (*Server, error) {
	opts, err := cfg.options(ctx)
	if err != nil {
		return nil, fmt.Errorf("cluster: %w", err)
	}
	credentialFile := cmp.Or(cfg.CredentialFile, os.Getenv(credentialVariable))
	if credentialFile == "" {
		if credentialFile, err = defaultCredentialFile(); err != nil {
			return nil, fmt.Errorf("cluster: name a file for the credential: %w", err)
		}
	}
	token, err := ensureCredential(credentialFile)
	if err != nil {
		return nil, fmt.Errorf("cluster: %w", err)
	}
	u := url.URL{Scheme: "nats"}
	if opts.TLSConfig != nil {
		u.Scheme = "tls"
	}
	key, err := newProofKey(token)
	if err == nil {
		err = requireToken(opts, token, key)
	}
	if err != nil {
		return nil, fmt.Errorf("cluster: %w", err)
	}
	if err := markBound(credentialFile, token, key); err != nil && cfg.Log != nil {
		// The file may be on a read-only mount, and its clients on other machines.
		_, _ = fmt.Fprintf(cfg.Log, "Clients of %s will not ask this server for a proof: %v\n", credentialFile, err)
	}
	host := opts.Host
	s, err := startServer(ctx, opts, cfg.Dir, cfg.Log)
	if err != nil {
		return nil, err
	}
	if net.ParseIP(host).IsUnspecified() {
		name, _ := os.Hostname()
		host = cmp.Or(name, "localhost")
	}
	u.Host = net.JoinHostPort(host, strconv.Itoa(s.nats.Addr().(*net.TCPAddr).Port))
	s.url, s.credentialFile = u.String(), credentialFile
	return s, nil
}

// requireToken configures the server to demand the token from clients and peers, and to prove to them that it
// has the token.
func requireToken(opts *server.Options, token string, key proofKey) error {
	proofAlone := opts.TLSConfig == nil
	accepting, err := key.presentProof(opts.TLSConfig)
	if err != nil {
		return err
	}
	// Without a certificate the server is on loopback, where NATS's own tools may connect without TLS.
	opts.Authorization, opts.TLSConfig, opts.AllowNonTLS = token, accepting, proofAlone
	if len(opts.Routes) == 0 {
		return nil
	}
	// NATS uses one configuration for both ends of a route, but only the end that dials receives a proof.
	opts.Cluster.TLSConfig = key.requireProof(accepting, proofAlone)
	opts.Cluster.TLSConfig.GetConfigForClient = func(*tls.ClientHelloInfo) (*tls.Config, error) { return accepting, nil }
	opts.Cluster.Username, opts.Cluster.Password = routeUser, token
	for _, route := range opts.Routes {
		route.User = url.UserPassword(routeUser, token)
	}
	return nil
}

// URL is what clients pass to [Connect]. It holds no secret.
func (s *Server) URL() string { return s.url }

// CredentialFile is the path of the file that clients pass to [TokenFile].
func (s *Server) CredentialFile() string { return s.credentialFile }

// Close stops the server and releases its folder. It may be called more than once.
func (s *Server) Close() error { return s.close() }

// options checks the configuration and converts it for NATS. It binds no port and writes no file.
func (cfg ServerConfig) options(ctx context.Context) (*server.Options, error) {
	switch {
	case (cfg.TLSCert == "") != (cfg.TLSKey == ""):
		return nil, errors.New("a TLS certificate and its key go together")
	case cfg.TLSCA != "" && cfg.TLSCert == "":
		return nil, errors.New("a CA for the peers needs a TLS certificate and key")
	case (cfg.Route != "" || len(cfg.Peers) > 0) && (cfg.Name == "" || cfg.Route == "" || len(cfg.Peers) == 0):
		return nil, errors.New("a replicated server needs a name, a route address and peers")
	case cfg.Route != "" && strconv.IntSize < 64:
		// nats-server 2.15.3 would panic on an unaligned atomic in metaClusterSnapshotStats.
		return nil, errors.New("a replicated server needs a 64-bit machine")
	}
	opts := &server.Options{ServerName: cfg.Name, AuthTimeout: handshakeSeconds, TLSTimeout: handshakeSeconds}
	var err error
	if opts.Host, opts.Port, err = cfg.address(ctx, cmp.Or(cfg.Listen, DefaultListen)); err != nil {
		return nil, err
	}
	if cfg.Route != "" {
		opts.Cluster = server.ClusterOpts{Name: clusterName, AuthTimeout: handshakeSeconds, TLSTimeout: handshakeSeconds}
		if opts.Cluster.Host, opts.Cluster.Port, err = cfg.address(ctx, cfg.Route); err != nil {
			return nil, err
		}
	}
	for _, peer := range cfg.Peers {
		if _, port, err := cfg.address(ctx, peer); err != nil {
			return nil, err
		} else if port == server.RANDOM_PORT {
			return nil, fmt.Errorf("the peer %s needs a port other than 0", peer)
		}
		opts.Routes = append(opts.Routes, &url.URL{Scheme: "nats-route", Host: peer})
	}
	if cfg.TLSCert != "" {
		if opts.TLSConfig, err = cfg.tls(); err != nil {
			return nil, err
		}
	}
	return opts, nil
}

// address splits HOST:PORT into the values that NATS expects. It rejects an address beyond loopback unless
// there is a TLS certificate.
func (cfg ServerConfig) address(ctx context.Context, address string) (host string, port int, err error) {
	host, digits, splitErr := net.SplitHostPort(address)
	number, parseErr := strconv.ParseUint(digits, 10, 16)
	if splitErr != nil || parseErr != nil {
		return "", 0, fmt.Errorf("the address %q is not HOST:PORT", address)
	}
	if cfg.TLSCert == "" && !isLoopback(ctx, host) {
		return "", 0, fmt.Errorf("%s is beyond loopback, which requires TLS: give a certificate and its key", address)
	}
	return cmp.Or(host, server.DEFAULT_HOST), cmp.Or(int(number), server.RANDOM_PORT), nil // NATS takes 0 to mean 4222
}

func (cfg ServerConfig) tls() (*tls.Config, error) {
	cert, err := tls.LoadX509KeyPair(cfg.TLSCert, cfg.TLSKey)
	if err != nil {
		return nil, fmt.Errorf("loading the TLS certificate: %w", err)
	}
	roots := x509.NewCertPool()
	if cfg.TLSCA == "" {
		if system, err := x509.SystemCertPool(); err == nil {
			roots = system
		}
	}
	trusted := cmp.Or(cfg.TLSCA, cfg.TLSCert)
	pem, err := os.ReadFile(trusted)
	if err != nil {
		return nil, fmt.Errorf("loading the CA: %w", err)
	}
	if !roots.AppendCertsFromPEM(pem) {
		return nil, fmt.Errorf("%s holds no PEM certificate", trusted)
	}
	return &tls.Config{Certificates: []tls.Certificate{cert}, RootCAs: roots, MinVersion: tls.VersionTLS12}, nil
}

// startEmbedded starts a server that only this process can reach, and so needs no credential.
func startEmbedded(ctx context.Context, dir string) (*Server, error) {
	return startServer(ctx, &server.Options{DontListen: true}, dir, nil)
}

func startServer(ctx context.Context, opts *server.Options, dir string, logTo io.Writer) (*Server, error) {
	dir, release, err := claimDir(dir)
	if err != nil {
		return nil, fmt.Errorf("cluster: %w", err)
	}
	opts.JetStream, opts.StoreDir, opts.SyncAlways = true, dir, true
	opts.NoSigs, opts.NoLog = true, true
	logger := &serverLog{
		out:    log.New(cmp.Or(logTo, io.Discard), "", log.LstdFlags),
		secret: opts.Authorization,
		fatal:  make(chan string, 1),
	}
	ns, err := server.NewServer(opts)
	if err != nil {
		return nil, errors.Join(fmt.Errorf("cluster: %w", err), release())
	}
	ns.SetLogger(logger, false, false)
	s := &Server{nats: ns, close: sync.OnceValue(func() error {
		ns.Shutdown()
		ns.WaitForShutdown()
		return release()
	})}
	ns.Start()
	for {
		// NATS reports a failure only to the logger, and binds the route's port after Start has returned.
		ready := ns.ReadyForConnections(time.Millisecond)
		select {
		case why := <-logger.fatal:
			return nil, errors.Join(fmt.Errorf("cluster: the server cannot start: %s", why), s.Close())
		case <-ctx.Done():
			return nil, errors.Join(context.Cause(ctx), s.Close())
		default:
		}
		if ready {
			return s, nil
		}
	}
}

// claimDir locks the data folder, because NATS would let two servers corrupt it. The operating system
// releases the lock if the process dies. If dir is "", claimDir makes a temporary folder, which release
// removes.
func claimDir(dir string) (path string, release func() error, err error) {
	if dir == "" {
		path, err = os.MkdirTemp("", "tarai-")
		return path, func() error { return os.RemoveAll(path) }, err
	}
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return "", nil, err
	}
	lock := flock.New(filepath.Join(dir, "tarai.lock"))
	if locked, err := lock.TryLock(); err != nil {
		return "", nil, fmt.Errorf("locking the folder %s: %w", dir, err)
	} else if !locked {
		return "", nil, fmt.Errorf("the folder %s is in use by another server", dir)
	}
	return dir, lock.Unlock, nil
}
