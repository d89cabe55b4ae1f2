package cluster

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net"
	"net/netip"
	"net/url"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"unicode"

	"github.com/nats-io/nats.go"
)

const (
	credentialVariable = "TARAI_CREDENTIAL"
	maxCredential      = 1024 // bytes; the server reads at most 4096 in a line of its protocol
)

// Token gives the secret that the server asks for.
func Token(token string) Option { return NATS(nats.Token(token)) }

// TokenFile reads the token from a file, such as the one that "tarai serve" makes. Only its owner
// may have access to the file.
func TokenFile(path string) Option {
	return NATS(func(opts *nats.Options) (err error) {
		opts.Token, err = readCredential(path)
		return err
	})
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

// AllowPlaintext lets a token or password go beyond loopback without TLS, where anybody on the
// path can read it, and then have the workers run what they like.
func AllowPlaintext() Option { return func(c *connectConfig) { c.plaintext = true } }

// authenticate finds a credential if opts has none, and sees that no secret travels unencrypted:
// either opts requires TLS, or the connection must stay on loopback, wherever it is sent later.
func authenticate(ctx context.Context, opts *nats.Options, servers []*url.URL, plaintext bool) (loopbackOnly bool, err error) {
	ctx, cancel := context.WithTimeout(ctx, opts.Timeout)
	defer cancel()
	local := !slices.ContainsFunc(servers, func(u *url.URL) bool { return !isLoopback(ctx, u.Hostname()) })
	secret := opts.Token != "" || opts.TokenHandler != nil || opts.User != "" || opts.Password != "" || opts.UserInfo != nil ||
		slices.ContainsFunc(servers, func(u *url.URL) bool { return u.User != nil })
	signs := opts.Nkey != "" || opts.UserJWT != nil // a signature gives nothing away

	if !secret && !signs {
		if path := os.Getenv(credentialVariable); path != "" {
			if opts.Token, err = readCredential(path); err != nil {
				return false, fmt.Errorf("cluster: $%s: %w", credentialVariable, err)
			}
			secret = true
		} else if local {
			opts.Token, err = defaultToken()
			return opts.Token != "", err
		}
	}
	if !secret || plaintext || opts.Secure {
		return false, nil
	}
	opts.Secure = !local
	return local, nil
}

// defaultToken is "" if no server has made one.
func defaultToken() (string, error) {
	path, err := defaultCredentialFile()
	if err != nil {
		return "", nil // without a home there is no such file
	}
	token, err := readCredential(path)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return "", fmt.Errorf("cluster: %w", err)
	}
	return token, nil
}

func defaultCredentialFile() (string, error) {
	dir, err := os.UserConfigDir()
	return filepath.Join(dir, "tarai", "credential"), err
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

func readCredential(path string) (string, error) {
	f, err := os.Open(path)
	if err != nil {
		return "", fmt.Errorf("reading the credential: %w", err)
	}
	defer func() { _ = f.Close() }()
	info, err := f.Stat()
	if err != nil {
		return "", fmt.Errorf("reading the credential: %w", err)
	}
	data, err := io.ReadAll(io.LimitReader(f, maxCredential+1))
	token := strings.TrimSpace(string(data))
	switch {
	case err != nil:
		return "", fmt.Errorf("reading the credential: %w", err)
	case runtime.GOOS != "windows" && info.Mode().Perm()&0o077 != 0: // Windows has no such bits
		return "", fmt.Errorf("the credential file %s is open to other users: chmod 600 it, or replace it if they may have read it", path)
	case token == "":
		return "", fmt.Errorf("the credential file %s is empty", path)
	case len(data) > maxCredential || strings.ContainsFunc(token, unicode.IsSpace):
		return "", fmt.Errorf("the credential file %s must hold one word of at most %d bytes", path, maxCredential)
	}
	return token, nil
}

// ensureCredential reads the file, after making it if there is none.
func ensureCredential(path string) (string, error) {
	if _, err := os.Lstat(path); errors.Is(err, fs.ErrNotExist) {
		if err := makeCredential(path); err != nil {
			return "", fmt.Errorf("making the credential: %w", err)
		}
	}
	return readCredential(path)
}

// makeCredential links a finished file into place, so that servers that start together agree on
// one secret, and neither they nor a crash can leave or see an empty file.
func makeCredential(path string) error {
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return err
	}
	f, err := os.CreateTemp(filepath.Dir(path), ".credential-") // 0600, with O_EXCL
	if err != nil {
		return err
	}
	defer func() { _ = os.Remove(f.Name()) }()
	_, err = fmt.Fprintln(f, rand.Text())
	if err := errors.Join(err, f.Sync(), f.Close()); err != nil {
		return err
	}
	if err := os.Link(f.Name(), path); !errors.Is(err, fs.ErrExist) {
		return err
	}
	return nil
}
