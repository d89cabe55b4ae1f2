package cluster

import (
	"context"
	"fmt"
	"net"
	"net/netip"
	"net/url"
	"os"
	"slices"

	"github.com/nats-io/nats.go"
)

// Token gives the secret that the server asks for. Unless it is the default credential, it is sent to
// whichever server the URL names, so prefer [TokenFile] for a server that Tarai runs.
func Token(token string) Option { return NATS(nats.Token(token)) }

// TokenFile reads the token from a file, such as the one that "tarai serve" generates. Only the file's owner
// may have access to it. If [Serve] has generated or used the file, the token is sent only to a server which
// proves that it has the same token.
func TokenFile(path string) Option {
	return func(c *connectConfig) {
		c.tokenFile = path
		c.nats = append(c.nats, func(opts *nats.Options) (err error) {
			opts.Token, err = readCredential(path)
			return err
		})
	}
}

// CredsFile authenticates with a NATS credentials file, which holds a user's JWT and seed.
func CredsFile(path string) Option { return NATS(nats.UserCredentials(path)) }

// NKeyFile authenticates with the nkey whose seed is in a file.
func NKeyFile(path string) Option {
	return NATS(func(opts *nats.Options) error {
		opt, err := nats.NkeyOptionFromSeed(path)
		if err != nil {
			return err
		}
		return opt(opts)
	})
}

// CAFile requires TLS, and trusts the certificates in a PEM file in place of the system's.
func CAFile(path string) Option { return NATS(nats.RootCAs(path)) }

// ClientCert requires TLS, and presents a certificate to the server. The files are PEM.
func ClientCert(certFile, keyFile string) Option { return NATS(nats.ClientCert(certFile, keyFile)) }

// AllowPlaintext lets a credential be sent beyond loopback without TLS. Anybody on the network path can then
// read or relay the credential, and make the workers run any of their handlers.
func AllowPlaintext() Option { return func(c *connectConfig) { c.plaintext = true } }

// A login is a credential together with the rules for where it may be sent. The rules also apply to
// reconnects.
type login struct {
	opts         nats.Options
	loopbackOnly bool // the credential may be sent unencrypted, or is the default one
	needsProof   bool // the server must prove that it has the token; see proof.go
	// anonymous holds the options for connecting with no credential, to a server that gives no proof. It is
	// nil if the caller gave the credential explicitly. If the credential was only found, the caller may have
	// meant a server that needs none.
	anonymous *nats.Options
}

// newLogin finds a credential if opts has none, and decides how it is protected: by the server's
// proof, by TLS, or by staying on loopback.
func newLogin(ctx context.Context, opts nats.Options, servers []*url.URL, cfg connectConfig) (login, error) {
	ctx, cancel := context.WithTimeout(ctx, opts.Timeout)
	defer cancel()
	local := !slices.ContainsFunc(servers, func(u *url.URL) bool { return !isLoopback(ctx, u.Hostname()) })
	wantsTLS := opts.Secure || slices.ContainsFunc(servers, func(u *url.URL) bool { return u.Scheme == "tls" || u.Scheme == "wss" })
	given, file := hasCredential(opts, servers), cfg.tokenFile
	if !given {
		var err error
		if file, opts.Token, err = findCredential(local); err != nil || opts.Token == "" {
			return login{opts: opts}, err
		}
	}
	if !local && !wantsTLS && cfg.plaintext {
		return login{opts: opts}, nil
	}
	opts.Secure = wantsTLS || !local
	l := login{opts: opts, loopbackOnly: local && (!wantsTLS && !cfg.plaintext || !given && file == "")}
	token := boundToken(file, opts.Token, servers)
	if token == "" {
		return l, nil
	}
	key, err := newProofKey(token)
	if err != nil {
		return l, fmt.Errorf("cluster: %w", err)
	}
	l.needsProof, l.opts.Secure, l.opts.TLSConfig = true, true, key.requireProof(opts.TLSConfig, !opts.Secure)
	if !given {
		opts.Token = ""
		l.anonymous = &opts
	}
	return l, nil
}

// hasCredential reports whether the options or URLs include a credential. A signing key counts as one,
// because a listener could make the client sign another server's nonce.
func hasCredential(opts nats.Options, servers []*url.URL) bool {
	return opts.Token != "" || opts.TokenHandler != nil || opts.User != "" || opts.Password != "" || opts.UserInfo != nil ||
		opts.Nkey != "" || opts.UserJWT != nil || slices.ContainsFunc(servers, func(u *url.URL) bool { return u.User != nil })
}

// findCredential returns the file that the environment names, and the token in it. If the environment names
// none and the servers are on loopback, it returns the default token and no file.
func findCredential(local bool) (file, token string, err error) {
	if file = os.Getenv(credentialVariable); file != "" {
		if token, err = readCredential(file); err != nil {
			err = fmt.Errorf("cluster: $%s: %w", credentialVariable, err)
		}
	} else if local {
		token, err = defaultToken()
	}
	return file, token, err
}

// boundToken returns the token, from the options or the URLs, that requires a proof from the server. It
// returns "" if no token does.
func boundToken(file, token string, servers []*url.URL) string {
	for _, u := range servers {
		if u.User != nil && isBound("", u.User.Username()) {
			return u.User.Username()
		}
	}
	if token != "" && isBound(file, token) {
		return token
	}
	return ""
}

// isLoopback reports whether every address of a host is on loopback. It reports false if the lookup fails.
func isLoopback(ctx context.Context, host string) bool {
	if addr, err := netip.ParseAddr(host); err == nil {
		return addr.IsLoopback()
	}
	if host == "" {
		return false
	}
	addrs, err := net.DefaultResolver.LookupNetIP(ctx, "ip", host)
	return err == nil && len(addrs) > 0 && !slices.ContainsFunc(addrs, func(a netip.Addr) bool { return !a.IsLoopback() })
}
