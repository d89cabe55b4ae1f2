package cluster

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/url"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"github.com/nats-io/nats.go"
)

// parseURLs parses a comma-separated list. Its errors quote neither the input nor the parser's error, because
// either may contain a password.
func parseURLs(list string) ([]*url.URL, error) {
	if list == "" {
		return nil, nil
	}
	var servers []*url.URL
	for item := range strings.SplitSeq(list, ",") {
		if item = strings.TrimSpace(item); !strings.Contains(item, "://") {
			item = "nats://" + item
		}
		u, err := url.Parse(item)
		// An "@" after the host means that the parser split a password, and mistook a part of it for the
		// host.
		if err != nil || u.Hostname() == "" || strings.Contains(u.Path+u.RawQuery+u.Fragment, "@") ||
			(u.User == nil && strings.Contains(list, "@") && u.Port() == "") {
			return nil, fmt.Errorf("cluster: URL number %d is not like nats://[USER:PASSWORD@]HOST:PORT", len(servers)+1)
		}
		servers = append(servers, u)
	}
	return servers, nil
}

// dial connects to one of the servers, or returns an error that explains why it cannot.
func dial(ctx context.Context, servers []*url.URL, opts nats.Options, cfg connectConfig) (*nats.Conn, error) {
	l, err := newLogin(ctx, opts, servers, cfg)
	if err != nil {
		return nil, err
	}
	nc, err := dialAny(ctx, servers, l.opts, l.loopbackOnly)
	if l.anonymous != nil && (errors.Is(err, nats.ErrSecureConnWanted) || errors.Is(err, nats.ErrTLS)) {
		if other, otherErr := dialAny(ctx, servers, *l.anonymous, false); !needsCredential(otherErr) {
			nc, err = other, otherErr
		}
	}
	if l.needsProof && l.opts.TLSConfig.InsecureSkipVerify && errors.Is(err, nats.ErrSecureConnWanted) {
		err = errUnproven // TLS was wanted only for the proof
	}
	switch {
	case err == nil:
		return nc, nil
	case ctx.Err() != nil:
		return nil, context.Cause(ctx)
	}
	return nil, explainConnect(strings.Join(hostsOf(servers), ", "), err)
}

// dialAny tries each of the servers. If all fail, it returns the most informative error.
func dialAny(ctx context.Context, servers []*url.URL, opts nats.Options, loopbackOnly bool) (*nats.Conn, error) {
	d := &dialer{next: opts.CustomDialer, timeout: opts.Timeout, loopbackOnly: loopbackOnly}
	if d.next == nil && opts.Dialer != nil {
		d.next = opts.Dialer
	} else if d.next == nil {
		d.next = &net.Dialer{Timeout: opts.Timeout}
	}
	opts.CustomDialer = d
	hosts := hostsOf(servers)
	for _, u := range servers {
		opts.Servers = append(opts.Servers, u.String())
	}
	nc, err := connectUntil(ctx, opts)
	if lastReached := d.lastReached.Load(); err != nil && lastReached != nil && len(servers) > 1 {
		// The client reports only the error of the last server that it tried. The error of a server that
		// accepted the connection is more useful, so try that server alone.
		if i := slices.Index(hosts, *lastReached); i >= 0 {
			alone := opts
			alone.Servers = opts.Servers[i : i+1]
			if nc, err = connectUntil(ctx, alone); err == nil {
				_ = nc.SetServerPool(opts.Servers) // cannot fail, because the URLs have already been parsed
			}
		}
	}
	if lastError := d.lastError.Load(); lastError != nil && errors.Is(err, nats.ErrNoServers) {
		err = *lastError
	}
	return nc, err
}

func hostsOf(servers []*url.URL) (hosts []string) {
	for _, u := range servers {
		hosts = append(hosts, u.Host)
	}
	return hosts
}

func isAuthError(err error) bool {
	return errors.Is(err, nats.ErrAuthorization) || errors.Is(err, nats.ErrAuthExpired) || errors.Is(err, nats.ErrAuthRevoked)
}

// needsCredential reports whether the server rejected an anonymous connection, or simply closed it.
func needsCredential(err error) bool {
	_, network := errors.AsType[*net.OpError](err)
	return isAuthError(err) || errors.Is(err, io.EOF) || network && !errors.Is(err, nats.ErrTLS)
}

// An unprovenError is an [ErrRefused] for the case that the client rejected the server, which gave no proof.
type unprovenError struct{ hosts string }

func (e unprovenError) Error() string {
	return fmt.Sprintf("cluster: refused the server at %s: %v (give that server's own file with TokenFile or $%s, or restart it if it is an older Tarai)",
		e.hosts, errUnproven, credentialVariable)
}

func (unprovenError) Unwrap() error { return ErrRefused }

// explainConnect turns an error of the NATS client into one that says what to do.
func explainConnect(hosts string, err error) error {
	_, network := errors.AsType[*net.OpError](err)
	switch {
	case errors.Is(err, errUnproven):
		return unprovenError{hosts}
	case isAuthError(err):
		return fmt.Errorf("%w at %s (give its file with TokenFile or $%s): %w", ErrRefused, hosts, credentialVariable, err)
	case errors.Is(err, nats.ErrSecureConnWanted), hasOnlyProof(err):
		return fmt.Errorf("cluster: no TLS at %s, which a credential needs beyond loopback unless AllowPlaintext is given: %w", hosts, err)
	case network && !errors.Is(err, nats.ErrTLS), errors.Is(err, nats.ErrNoServers):
		return fmt.Errorf("%w at %s: %w", ErrUnreachable, hosts, err)
	}
	return fmt.Errorf("cluster: connecting to %s: %w", hosts, err)
}

// connectUntil is opts.Connect, but returns early if ctx ends.
func connectUntil(ctx context.Context, opts nats.Options) (*nats.Conn, error) {
	if ctx.Err() != nil {
		return nil, context.Cause(ctx)
	}
	type result struct {
		nc  *nats.Conn
		err error
	}
	done := make(chan result)
	go func() {
		nc, err := opts.Connect()
		select {
		case done <- result{nc, err}:
		case <-ctx.Done():
			if err == nil {
				nc.Close()
			}
		}
	}()
	select {
	case r := <-done:
		return r.nc, r.err
	case <-ctx.Done():
		return nil, context.Cause(ctx)
	}
}

// A dialer intercepts every connection that the client makes, including those to addresses that it has
// learned from a server.
type dialer struct {
	next         nats.CustomDialer
	timeout      time.Duration
	loopbackOnly bool

	lastReached atomic.Pointer[string] // the last address that accepted a connection
	lastError   atomic.Pointer[error]  // the last failure to dial, which the client does not report
	lastConn    atomic.Pointer[net.Conn]
}

func (d *dialer) Dial(network, address string) (net.Conn, error) {
	// The client does not close a connection whose handshake fails while it reconnects.
	if previous := d.lastConn.Swap(nil); previous != nil {
		_ = (*previous).Close()
	}
	if d.loopbackOnly {
		ctx, cancel := context.WithTimeout(context.Background(), d.timeout)
		defer cancel()
		if host, _, _ := net.SplitHostPort(address); !isLoopback(ctx, host) {
			return nil, fmt.Errorf("%s is beyond loopback, where this credential may not go", address)
		}
	}
	conn, err := d.next.Dial(network, address)
	if err != nil {
		d.lastError.Store(&err)
		return nil, err
	}
	d.lastReached.Store(&address)
	d.lastConn.Store(&conn)
	return conn, nil
}
