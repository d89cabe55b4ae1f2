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

	// lightClient, as a contender's form, makes it the client. Its arguments are the server's port and a time.
	lightClient = "light-client"

	stepsPerMicrosecond = 600 // of spin, roughly
	lightLeaves         = 8
	lightSteps          = 10 * stepsPerMicrosecond
	endless             = 1 << 30
)

// lightPaths are those of a light request that is a parallel loop, and of one that is the serial loop.
var lightPaths = []string{"/parallel", "/serial"}

// heavyRequest computes until its context ends, and calls done with the result of each unit of work.
type heavyRequest struct {
	title     string
	leafSteps int // if it is a loop, which has hand-written forms too
	unit      func(ctx context.Context) (int, error)
}

var heavyRequests = []heavyRequest{
	{title: "fine forks", unit: func(ctx context.Context) (int, error) { return fibArgs(ctx, 28) }},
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

// goroutineLoop has a goroutine for each processor. Unless tokens is nil, each leaf holds one of those.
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

// newServer starts one of the given form, whose heavy request counts its units.
func newServer(form string, heavy heavyRequest, units *atomic.Int64) *httptest.Server {
	mux, loop := http.NewServeMux(), parallelLoop(taraiLoop)
	server := httptest.NewUnstartedServer(mux)
	switch form {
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

// sendLight sends one light request at a time for so long, to each path in turn, and prints the nanoseconds that each took.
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

func sendLightFromProcess(port, length string, out io.Writer) error {
	self, err := os.Executable()
	if err != nil {
		return err
	}
	cmd := exec.CommandContext(context.Background(), self, lightClient, port, length)
	cmd.Env, cmd.Stdout, cmd.Stderr = append(os.Environ(), serveVar+"=1"), out, os.Stderr
	return cmd.Run()
}

// serverRun is what one server did.
type serverRun struct {
	latencies [2][]float64 // for each of lightPaths, sorted
	rate      float64      // the heavy request's units in a second
}

// measureServer has no heavy request if that has no title.
func measureServer(form string, heavy heavyRequest, send func(port, length string, out io.Writer) error, period time.Duration) (run serverRun, _ error) {
	var units atomic.Int64
	server := newServer(form, heavy, &units)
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

const serverMethod = "The server is net/http's, on loopback. A light request is a loop of eight leaves of 10 µs, in parallel as the server's " +
	"other loops are, or serial. One is sent every 1 to 3 ms. The hand-written servers have a goroutine for each processor in a loop, " +
	"and the semaphore has a token for each processor, which a leaf holds. The heavy request's speed includes what the light ones take from it."

func serverTarget(name, where string, send func(port, length string, out io.Writer) error) target {
	return target{name: "target/limits-server-" + name, custom: func(b *bench) (lines []line, _ error) {
		period, heavies := time.Duration(b.rounds)*80*time.Millisecond, append([]heavyRequest{{}}, heavyRequests...)
		if b.tiny {
			period, heavies = 0, []heavyRequest{{}, heavyRequests[2]}
		}
		rows := [][]string{{"heavy request", "server", "parallel: median", "99%", "serial: median", "99%", "heavy speed"}}
		for _, heavy := range heavies {
			forms, runs := []string{tarai, sharedLimit}, map[string]serverRun{}
			if heavy.leafSteps != 0 {
				forms = append(forms, goroutines, semaphore)
			}
			for _, form := range forms {
				run, err := measureServer(form, heavy, send, period)
				if err != nil {
					return nil, fmt.Errorf("%s, %s: %w", form, heavy.title, err)
				}
				runs[form] = run
				rows = append(rows, run.row(heavy.title, form, runs[tarai].rate))
			}
			if heavy.title != "" {
				lines = append(lines, serverLine("median light request beside "+heavy.title+", client in "+where, runs))
			}
		}
		lines[0].method, lines[0].details = serverMethod, table("Light requests, with the client in "+where+".", rows)
		return lines, nil
	}}
}

func (r serverRun) row(heavy, form string, usualRate float64) []string {
	row := []string{heavy, form}
	for _, sorted := range r.latencies {
		row = append(row, duration(median(sorted)), duration(sorted[len(sorted)*99/100]))
	}
	if heavy == "" {
		row[0] = "none"
	}
	if usualRate == 0 {
		return append(row, none)
	}
	return append(row, times(r.rate/usualRate))
}

func serverLine(measure string, runs map[string]serverRun) line {
	slower := func(form string) float64 {
		return max(median(runs[form].latencies[0]), median(runs[form].latencies[1]))
	}
	must := goal{"< 3 ms", func(ns float64) bool { return ns < float64(3*time.Millisecond) }}
	ns := slower(sharedLimit)
	return line{measure: measure, measured: duration(ns), from: duration(slower(tarai)) + " with no limit", must: must.verdict(ns)}
}
