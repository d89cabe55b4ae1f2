package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/tarai/tarai/par"
	"github.com/tarai/tarai/sched"
)

// This file measures how long light requests take while an HTTP server on loopback computes a heavy one.

const (
	goroutines  = "goroutines"
	semaphore   = "goroutines and a semaphore"
	sharedLimit = "Tarai, shared limit"

	// lightClient, in place of a variant's name, makes a contender's process the client. Its other arguments
	// are the server's port and a length of time.
	lightClient = "light-client"

	stepsPerMicrosecond = 600 // of spin, roughly
	lightLeaves         = 8
	lightSteps          = 10 * stepsPerMicrosecond
	endless             = 1 << 30
)

// lightPaths are the URL paths of the two light requests: a parallel loop, and the same loop run serially.
var lightPaths = []string{"/parallel", "/serial"}

// A heavyRequest computes until its context ends. It is either a loop of leaves, or repeats one unit of work.
type heavyRequest struct {
	title     string
	leafSteps int // for a loop, which the hand-written servers can run too
	unit      func(ctx context.Context) (int, error)
}

var heavyRequests = []heavyRequest{
	{title: "fine-grained forks", unit: func(ctx context.Context) (int, error) { return fibArgs(ctx, 28) }},
	{title: "speculative search", unit: func(ctx context.Context) (int, error) { return firstTarai(ctx, emptyBoard(22)) }},
	{title: "loop of 10 µs leaves", leafSteps: 10 * stepsPerMicrosecond},
	{title: "loop of 0.1 ms leaves", leafSteps: 100 * stepsPerMicrosecond},
	{title: "loop of 1 ms leaves", leafSteps: 1000 * stepsPerMicrosecond},
}

// parallelLoop calls leaf on the indexes below n, until ctx ends.
type parallelLoop func(ctx context.Context, n int, leaf func(i int))

func taraiLoop(ctx context.Context, n int, leaf func(int)) {
	_ = par.For(ctx, n, func(_ context.Context, i int) error { leaf(i); return nil }) // it fails only if ctx ends
}

// goroutineLoop returns a loop that has a goroutine for each processor. If tokens is not nil, it is a
// semaphore, and each leaf holds a token while it runs.
func goroutineLoop(tokens chan struct{}) parallelLoop {
	return func(ctx context.Context, n int, leaf func(int)) {
		var wg sync.WaitGroup
		var next atomic.Int64
		for range runtime.GOMAXPROCS(0) {
			wg.Go(func() {
				for i := int(next.Add(1)) - 1; i < n && ctx.Err() == nil; i = int(next.Add(1)) - 1 {
					if tokens == nil {
						leaf(i)
						continue
					}
					tokens <- struct{}{}
					leaf(i)
					<-tokens
				}
			})
		}
		wg.Wait()
	}
}

// run computes until ctx ends, and calls done with the result of each leaf or unit.
func (h heavyRequest) run(ctx context.Context, loop parallelLoop, done func(result int)) {
	if h.unit == nil {
		loop(ctx, endless, func(i int) { done(spin(uint64(i), h.leafSteps)) })
		return
	}
	_, _ = sched.Run(ctx, func(ctx context.Context) (int, error) { // it ends only when ctx does
		for {
			result, err := h.unit(ctx)
			if err != nil {
				return 0, err
			}
			done(result)
		}
	})
}

// newServer starts a server of the given variant. Its heavy request counts its leaves or units of work in
// units.
func newServer(variant string, heavy heavyRequest, units *atomic.Int64) *httptest.Server {
	mux, loop := http.NewServeMux(), parallelLoop(taraiLoop)
	server := httptest.NewUnstartedServer(mux)
	switch variant {
	case goroutines:
		loop = goroutineLoop(nil)
	case semaphore:
		loop = goroutineLoop(make(chan struct{}, runtime.GOMAXPROCS(0)))
	case sharedLimit:
		limit := sched.NewSharedLimit(runtime.GOMAXPROCS(0))
		server.Config.BaseContext = func(net.Listener) context.Context { return limit.Context(context.Background()) }
	}
	mux.HandleFunc("/heavy", func(w http.ResponseWriter, r *http.Request) {
		var sum atomic.Int64 // it uses each result, so that the compiler cannot drop the work
		heavy.run(r.Context(), loop, func(result int) { sum.Add(int64(result)); units.Add(1) })
		_, _ = fmt.Fprint(w, sum.Load()) // the client has gone
	})
	for path, loop := range map[string]parallelLoop{lightPaths[0]: loop, lightPaths[1]: serialLoop} {
		mux.HandleFunc(path, func(w http.ResponseWriter, r *http.Request) {
			var sum atomic.Int64
			loop(r.Context(), lightLeaves, func(i int) { sum.Add(int64(spin(uint64(i), lightSteps))) })
			_, _ = fmt.Fprint(w, sum.Load()) // the client checks it
		})
	}
	server.Start()
	return server
}

func serialLoop(_ context.Context, n int, leaf func(int)) {
	for i := range n {
		leaf(i)
	}
}

func get(ctx context.Context, client *http.Client, port, path string) (string, error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, "http://127.0.0.1:"+port+path, nil)
	if err != nil {
		return "", err
	}
	response, err := client.Do(request)
	if err != nil {
		return "", err
	}
	body, err := io.ReadAll(response.Body)
	return string(body), errors.Join(err, response.Body.Close())
}

// A lightSender sends light requests to a port for a length of time, and prints the nanoseconds that each took.
type lightSender func(port, length string, out io.Writer) error

// sendLight is the lightSender that runs in this process. It sends one request at a time, to each path in turn.
func sendLight(port, length string, out io.Writer) error {
	period, err := time.ParseDuration(length)
	if err != nil {
		return err
	}
	client, want := &http.Client{Transport: new(http.Transport)}, 0
	defer client.CloseIdleConnections()
	serialLoop(context.Background(), lightLeaves, func(i int) { want += spin(uint64(i), lightSteps) })
	pauses := rand.New(rand.NewPCG(1, 1))
	var report []byte
	for round, end := 0, time.Now().Add(period); round < 2 || time.Now().Before(end); round++ {
		for _, path := range lightPaths {
			time.Sleep(time.Millisecond + time.Duration(pauses.Int64N(int64(2*time.Millisecond))))
			began := time.Now()
			if got, err := get(context.Background(), client, port, path); err != nil || got != strconv.Itoa(want) {
				return errors.Join(fmt.Errorf("%s answered %q, not %d", path, got, want), err)
			}
			if round > 0 { // the first makes the connection
				report = fmt.Appendln(report, int64(time.Since(began)))
			}
		}
	}
	_, err = out.Write(report)
	return err
}

// sendLightFromProcess runs sendLight in a process of its own.
func sendLightFromProcess(port, length string, out io.Writer) error {
	self, err := os.Executable()
	if err != nil {
		return err
	}
	cmd := exec.CommandContext(context.Background(), self, lightClient, port, length)
	cmd.Env, cmd.Stdout, cmd.Stderr = append(os.Environ(), contenderVar+"=1"), out, os.Stderr
	return cmd.Run()
}

// A serverRun holds the measurements of one server.
type serverRun struct {
	latencies [2][]float64 // for each of lightPaths, sorted
	rate      float64      // the heavy request's units in a second
}

// measureServer measures light requests for the given period, while the server computes heavy. If heavy has no
// title, no heavy request is sent.
func measureServer(variant string, heavy heavyRequest, send lightSender, period time.Duration) (run serverRun, _ error) {
	var units atomic.Int64
	server := newServer(variant, heavy, &units)
	defer server.Close()
	port := strconv.Itoa(server.Listener.Addr().(*net.TCPAddr).Port)
	ctx, cancel := context.WithCancel(context.Background())
	defer cancel()
	if heavy.title != "" {
		failed := make(chan error, 1)
		go func() { _, err := get(ctx, server.Client(), port, "/heavy"); failed <- err }()
		for units.Load() == 0 {
			select {
			case err := <-failed:
				return run, errors.Join(errors.New("the heavy request ended"), err)
			case <-time.After(time.Millisecond):
			}
		}
	}
	var report strings.Builder
	began, before := time.Now(), units.Load()
	if err := send(port, period.String(), &report); err != nil {
		return run, err
	}
	run.rate = float64(units.Load()-before) / time.Since(began).Seconds()
	for i, field := range strings.Fields(report.String()) {
		ns, err := strconv.ParseFloat(field, 64)
		if err != nil {
			return run, err
		}
		run.latencies[i%2] = append(run.latencies[i%2], ns)
	}
	slices.Sort(run.latencies[0])
	slices.Sort(run.latencies[1])
	return run, nil
}

// serverTable measures each variant of the server beside each heavy request. send is the client of the light
// requests, and where says in which process it runs.
func serverTable(name, where string, send lightSender) table {
	head := []string{"heavy request", "server", "parallel: median", "99%", "serial: median", "99%", "heavy speed"}
	return table{"Light requests, with the client in " + where + ".", head, []experiment{{"server/" + name, func(b *bench) (rows []row, _ error) {
		period, heavies := time.Duration(b.rounds)*80*time.Millisecond, append([]heavyRequest{{}}, heavyRequests...)
		if b.tiny {
			period, heavies = 0, []heavyRequest{{}, heavyRequests[2]}
		}
		for _, heavy := range heavies {
			variants := []string{tarai, sharedLimit}
			if heavy.leafSteps != 0 {
				variants = append(variants, goroutines, semaphore)
			}
			var taraiRate float64
			for _, variant := range variants {
				run, err := measureServer(variant, heavy, send, period)
				if err != nil {
					return nil, fmt.Errorf("%s, %s: %w", variant, heavy.title, err)
				}
				if variant == tarai {
					taraiRate = run.rate
				}
				rows = append(rows, run.cells(heavy.title, variant, taraiRate))
			}
		}
		return rows, nil
	}}}}
}

// cells returns the run's row. taraiRate is the heavy request's rate under Tarai with no limit.
func (r serverRun) cells(heavy, variant string, taraiRate float64) row {
	cells := row{heavy, variant}
	for _, sorted := range r.latencies {
		cells = append(cells, duration(median(sorted)), duration(sorted[len(sorted)*99/100]))
	}
	if heavy == "" {
		cells[0] = "none"
	}
	if taraiRate == 0 {
		return append(cells, none)
	}
	return append(cells, times(r.rate/taraiRate))
}
