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

// Token gives the secret that the server asks for. Unless it is the default credential, it goes to
// whichever server the URL names: prefer [TokenFile] for a server of Tarai's.
func Token(token string) Option { return NATS(nats.Token(token)) }

// TokenFile reads the token from a file, such as the one that "tarai serve" makes. Only its owner
// may have access to the file. If [Serve] has made or used it, the token goes only to a server
// which proves that it has the same one.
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

// AllowPlaintext lets a credential go beyond loopback without TLS, where anybody on the path can
// read or relay it, and then have the workers run what they like.
func AllowPlaintext() Option { return func(c *connectConfig) { c.plaintext = true } }

// A login is a credential, with the rules for where it may go. They hold on reconnects too.
type login struct {
	opts         nats.Options
	loopbackOnly bool // it may travel unencrypted, or is the default one
	needsProof   bool
	// anonymous is for a server that gives no proof. It is nil unless the credential was found, not
	// given: the caller may then have meant a server that asks for none.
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

// hasCredential counts a signing key as one, since a listener can have it sign another server's nonce.
func hasCredential(opts nats.Options, servers []*url.URL) bool {
	return opts.Token != "" || opts.TokenHandler != nil || opts.User != "" || opts.Password != "" || opts.UserInfo != nil ||
		opts.Nkey != "" || opts.UserJWT != nil || slices.ContainsFunc(servers, func(u *url.URL) bool { return u.User != nil })
}

// findCredential returns the file that the environment names and its token, or else, for servers on
// loopback, no file and the default token.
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

// boundToken returns the token, among the options' and the URLs', that needs a proof, or "".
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

// isLoopback reports whether every address of a host is on loopback. In doubt it says no.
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
