//go:build !wasm

package promises

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strconv"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.uber.org/atomic"
	"go.uber.org/goleak"

	"github.com/tarai/tarai/plet"
)

// This file runs Tarai as a guest in a program that it does not control: an HTTP server whose handlers each
// fork, with a thousand requests at once.

const (
	maxRequests = 1000
	leafSteps   = 5000 // about 10 microseconds
)

// A span is the leaves of one request that are numbered from lo up to hi.
type span struct {
	lo, hi int
	leaf   func(ctx ctxT, i int) uint64
}

func (s span) halves() (left, right span) {
	mid := (s.lo + s.hi) / 2
	return span{s.lo, mid, s.leaf}, span{mid, s.hi, s.leaf}
}

func sumForking(ctx ctxT, s span) (uint64, error) {
	if s.hi-s.lo == 1 {
		return s.leaf(ctx, s.lo), nil
	}
	left, right := s.halves()
	a, b, err := plet.Args2(ctx, sumForking, left, right)
	return a + b, err
}

func sumSerially(ctx ctxT, s span) (sum uint64, _ error) {
	for i := s.lo; i < s.hi; i++ {
		if err := ctx.Err(); err != nil {
			return 0, err
		}
		sum += s.leaf(ctx, i)
	}
	return sum, nil
}

// churn takes time, and returns a number that depends only on i.
func churn(i int) uint64 {
	x := uint64(i) + 1
	for range leafSteps {
		x ^= x << 13
		x ^= x >> 7
		x ^= x << 17
	}
	return x
}

// A host is a loopback server whose handlers sum leaves, together with its client. The middle leaf of every
// third request makes the client hang up.
type host struct {
	sum      func(ctxT, span) (uint64, error)
	requests int  // in each round
	leaves   int  // in each request
	lockstep bool // all handlers wait for each other, and a hang-up is waited for

	server  *httptest.Server
	total   uint64 // of the leaves
	hangUp  [maxRequests]atomic.Pointer[context.CancelFunc]
	arrived sync.WaitGroup
	stopped atomic.Int32
}

func (h *host) start() (stop func()) {
	for i := range h.leaves {
		h.total += churn(i)
	}
	h.server = httptest.NewServer(h)
	h.server.Client().Transport.(*http.Transport).MaxIdleConnsPerHost = h.requests
	return h.server.Close
}

func (h *host) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	id, _ := strconv.Atoi(r.URL.Query().Get("id"))
	if h.lockstep {
		h.arrived.Done()
		h.arrived.Wait()
	}
	sum, err := h.sum(r.Context(), span{0, h.leaves, func(ctx ctxT, i int) uint64 {
		if id%3 == 0 && i >= h.leaves/2 {
			if (*h.hangUp[id].Load())(); h.lockstep {
				<-ctx.Done()
			}
		}
		return churn(i) + uint64(id)
	}})
	if err != nil {
		h.stopped.Inc()
		return
	}
	_, _ = fmt.Fprint(w, sum)
}

// round makes all the requests at once.
func (h *host) round(t testing.TB) {
	h.arrived.Add(h.requests)
	var clients sync.WaitGroup
	for id := range h.requests {
		clients.Go(func() {
			ctx, cancel := context.WithCancel(background)
			defer cancel()
			h.hangUp[id].Store(&cancel)
			got, err := h.get(ctx, id)
			if id%3 != 0 || err == nil {
				assert.Equal(t, []any{fmt.Sprint(h.total + uint64(id*h.leaves)), nil}, []any{got, err})
			}
		})
	}
	clients.Wait()
}

func (h *host) get(ctx ctxT, id int) (string, error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, fmt.Sprint(h.server.URL, "?id=", id), nil)
	if err != nil {
		return "", err
	}
	response, err := h.server.Client().Do(request)
	if err != nil {
		return "", err
	}
	defer func() { _ = response.Body.Close() }()
	body, err := io.ReadAll(response.Body)
	return string(body), err
}

func TestGuestInAnHTTPServer(t *testing.T) {
	requests := sized(maxRequests, 200)
	serve := func(sum func(ctxT, span) (uint64, error)) (heap int64) {
		h := &host{sum: sum, requests: requests, leaves: 16, lockstep: true}
		stop := h.start()
		h.round(t)
		stop()
		require.Greater(t, h.stopped.Load(), int32(requests/6), "handlers that stopped early")
		goleak.VerifyNone(t)
		liveHeap() // net/http's pools take two collections to empty
		return liveHeap()
	}
	preallocateGoroutines(10 * requests)
	baseline := serve(sumSerially)
	assert.Less(t, serve(sumForking)-baseline, int64(200*maxRequests), "bytes kept; a request's scheduler takes a thousand")
}

// BenchmarkGuest reports the throughput of handlers that fork, as a share of that of
// serial ones. The processors are saturated, so forking has nothing to gain.
func BenchmarkGuest(b *testing.B) {
	for _, leaves := range []int{16, 128, 1024} {
		b.Run(fmt.Sprint("leaves=", leaves), func(b *testing.B) {
			hosts := []*host{
				{sum: sumSerially, requests: maxRequests, leaves: leaves},
				{sum: sumForking, requests: maxRequests, leaves: leaves},
			}
			for _, h := range hosts {
				defer h.start()()
				h.round(b)
			}
			var took [2]time.Duration
			for b.Loop() {
				for i, h := range hosts {
					start := time.Now()
					h.round(b)
					took[i] += time.Since(start)
				}
			}
			b.ReportMetric(0, "ns/op")
			b.ReportMetric(float64(took[0])/float64(took[1]), "of-serial")
		})
	}
}
