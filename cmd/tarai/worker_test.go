//go:build unix

package main

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"math/rand/v2"
	"os"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/nats-io/nats-server/v2/server"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tarai/tarai/blob"
	"github.com/tarai/tarai/cluster"
	"github.com/tarai/tarai/flow"
)

// serveWithoutCredential starts a server in this process. It also returns a function that counts the messages
// in which the server stores blobs.
func (f flowFolder) serveWithoutCredential() (_ *serverProcess, stored func() uint64) {
	f.Setenv("XDG_CONFIG_HOME", f.TempDir())
	s, err := server.NewServer(&server.Options{Host: "127.0.0.1", Port: server.RANDOM_PORT, JetStream: true, StoreDir: f.TempDir(), NoSigs: true})
	require.NoError(f, err)
	s.Start()
	f.Cleanup(s.Shutdown)
	require.True(f, s.ReadyForConnections(time.Minute))
	return &serverProcess{url: s.ClientURL()}, func() (messages uint64) {
		info, err := s.Jsz(&server.JSzOptions{Accounts: true, Streams: true})
		assert.NoError(f, err)
		for _, account := range info.AccountDetails {
			for _, stream := range account.Streams {
				if stream.Name == "TARAI_BLOBS" {
					messages += stream.State.Msgs
				}
			}
		}
		return messages
	}
}

func (f flowFolder) connectWithoutCredential(s *serverProcess) *cluster.Cluster {
	c, err := cluster.Connect(f.Context(), s.url)
	require.NoError(f, err)
	f.Cleanup(func() { assert.NoError(f, c.Close()) })
	return c
}

func TestAKilledWorkersAppsGoToAnother(t *testing.T) {
	f := newFlowFolder(t)
	s, stored := f.serveWithoutCredential()
	f.write("hold", "1")
	first, firstDir := f.worker(s, "first")
	submitter := f.submit(s.url)
	f.untilHeld(2)
	assert.Len(t, cachedIn(firstDir), 3, "the script, the input and one output, once each")
	assert.Contains(t, f.log("held"), firstDir)
	assert.NotZero(t, stored())

	f.kill(first)
	f.untilNoAppIsAlive()
	require.NoError(t, os.Remove("hold"))
	second, secondDir := f.worker(s, "second")
	require.NoError(t, submitter.Wait())
	assert.Equal(t, fannedOut, f.log("out"))
	assert.Len(t, madeAt(t, "first"), 1)
	assert.Len(t, madeAt(t, "second"), flowWidth)
	assert.Zero(t, stored())
	f.until("the cache is removed", func() bool { return len(cachedIn(secondDir)) == 0 })

	require.NoError(t, second.Process.Signal(os.Interrupt))
	require.NoError(t, second.Wait())
	left, err := os.ReadDir(secondDir)
	require.NoError(t, err)
	assert.Empty(t, left)
}

func TestAKilledSubmitterResumesAndPicksUpItsApps(t *testing.T) {
	f := newFlowFolder(t)
	s, stored := f.serveWithoutCredential()
	f.write("script", `#!/bin/sh
		echo >>"$TOP/held"; until [ $1 = 0 ] || [ -e "$TOP/go" ]; do sleep 0.01; done; printf '%s ' $1; cat`)
	f.worker(s, "only")
	submitter := f.submit(s.url)
	f.untilHeld(3) // the first has finished, and the worker runs two at once
	f.kill(submitter)

	submitter = f.submit(s.url)
	f.write("go", "")
	require.NoError(t, submitter.Wait())
	assert.Equal(t, fannedOut, f.log("out"))
	assert.Len(t, f.log("held"), flowWidth, "no app has started twice")
	assert.Zero(t, stored())
}

func TestAKilledSubmitterResumesAndItsOutdatedAppsAreCancelled(t *testing.T) {
	f := newFlowFolder(t)
	s, stored := f.serveWithoutCredential()
	f.write("hold", "1")
	f.worker(s, "only")
	submitter := f.submit(s.url)
	f.untilHeld(2) // the worker runs only two at once
	f.kill(submitter)
	assert.NotZero(t, stored())

	require.NoError(t, os.Remove("hold"))
	f.write("in", "y\n")
	f.worker(s, "another")
	require.NoError(t, f.submit(s.url).Wait())
	assert.Equal(t, strings.ReplaceAll(fannedOut, "x", "y"), f.log("out"))
	assert.Equal(t, flowWidth+1, strings.Count(f.log("ran"), "\n"))
	assert.Zero(t, stored())
	f.untilNoAppIsAlive()
}

func TestOutputsThatAKilledSubmitterNeverReceivedAreFreed(t *testing.T) {
	f := newFlowFolder(t)
	s, stored := f.serveWithoutCredential()
	f.write("script", `#!/bin/sh
		echo >>"$TOP/held"; until [ -e "$TOP/go" ]; do sleep 0.01; done; echo $$`)
	f.worker(s, "only")
	submitter := f.submit(s.url)
	f.untilHeld(1)
	f.kill(submitter)
	inputs := stored()
	f.write("go", "")
	f.until("the output is on the server", func() bool { return stored() >= inputs+2 })
	require.NoError(t, f.submit(s.url).Wait())
	assert.Zero(t, stored())
}

func TestBlobsListedByAnEarlierRunAreFreed(t *testing.T) {
	f := newFlowFolder(t)
	s, stored := f.serveWithoutCredential()
	h, err := blob.Put(f.connectWithoutCredential(s).WithBlobs(t.Context()), strings.NewReader("left"))
	require.NoError(t, err)
	require.NoError(t, os.Mkdir(".tarai", 0o700))
	f.write(".tarai/tarai-shipped", h.ID+"\n")
	f.worker(s, "only")
	require.NoError(t, f.submit(s.url).Wait())
	assert.Zero(t, stored())
	assert.NoFileExists(t, ".tarai/tarai-shipped")
}

func TestAWorkerOutlivesRunsThatFailOrAreInterrupted(t *testing.T) {
	if ranInChild(t) {
		return
	}
	f := newFlowFolder(t)
	s, stored := f.serveWithoutCredential()
	f.worker(s, "only")
	var failure *flow.AppError
	require.ErrorAs(t, flow.Run(t.Context(), func(ctx context.Context) error {
		flow.Start(ctx, flow.App{Command: []string{"sh", "-c", `echo >>"$TOP/tries"; echo oops >&2; exit 3`}})
		return nil
	}, flow.On(f.connectWithoutCredential(s).Pool("flow", cluster.SubmitOnly()))), &failure)
	assert.Equal(t, []any{"only", 3, "oops\n", "\n\n\n"}, []any{failure.Site, failure.ExitStatus, failure.Stderr, f.log("tries")})

	f.write("hold", "1")
	submitter := f.submit(s.url)
	f.untilHeld(2)
	assert.NotZero(t, stored())
	require.NoError(t, submitter.Process.Signal(os.Interrupt))
	require.Error(t, submitter.Wait())
	f.untilNoAppIsAlive()
	assert.Zero(t, stored())

	require.NoError(t, os.Remove("hold"))
	require.NoError(t, f.submit(s.url).Wait())
	assert.Equal(t, fannedOut, f.log("out"))
}

func TestAReplicatedAppRunsOnce(t *testing.T) {
	f := newFlowFolder(t)
	s := f.serve()
	on := flow.On(s.connect(t).Pool("flow", cluster.SubmitOnly()))
	for round, after := range []time.Duration{time.Millisecond, 1, time.Millisecond, 5 * time.Millisecond, 20 * time.Millisecond, time.Hour} {
		if round == 1 {
			f.worker(s, "rival")
		}
		f.write("in", fmt.Sprintln(round))
		f.write("ran", "")
		require.NoError(t, flow.Run(t.Context(), fanOut, on, flow.Replicate(after)))
		assert.Equal(t, strings.ReplaceAll(fannedOut, "x", fmt.Sprint(round)), f.log("out"))
		assert.Equal(t, flowWidth, strings.Count(f.log("ran"), "\n"), f.log("ran"))
	}
	assert.Contains(t, madeAt(t, "rival"), "out")
}

func TestAWorkersInputsMatchTheSubmittersAndCannotChange(t *testing.T) {
	if ranInChild(t) {
		return
	}
	f := newFlowFolder(t)
	s := f.serve()
	f.worker(s, "only")
	on := flow.On(s.connect(t).Pool("flow", cluster.SubmitOnly()))
	require.NoError(t, os.WriteFile("plain", []byte("same\n"), 0o644))
	require.NoError(t, os.WriteFile("program", []byte("same\n"), 0o755))
	copyWith := func(script string) error {
		return flow.Run(t.Context(), func(ctx context.Context) error {
			for _, name := range []string{"plain", "program"} {
				out := flow.Named(name + ".copy")
				flow.Start(ctx, flow.App{
					Command: []string{"sh", "-c", script},
					In:      map[string]*flow.File{"in": flow.Input(name)}, Out: map[string]*flow.File{"out": out},
				})
				if _, err := out.Read(ctx); err != nil {
					return err
				}
			}
			return nil
		}, on)
	}

	// The first attempt changes the worker's copy of the input. The retry must get a clean copy.
	require.NoError(t, copyWith(`mkdir "$TOP/spoilt" 2>/dev/null && echo SAME >in; cp in out && echo more >>out`))
	for name, executable := range map[string]bool{"plain.copy": false, "program.copy": true} {
		info, err := os.Stat(name)
		require.NoError(t, err)
		assert.Equal(t, executable, info.Mode()&0o100 != 0, name)
		assert.Equal(t, "same\nmore\n", f.log(name))
	}
	require.NoError(t, copyWith("chmod +x in; cp in out"))
	assert.ErrorContains(t, copyWith("echo more >>in; cp in out"), `its input "in" changed while it ran`)
}

func TestOnlyFaultsInARowEndAWorker(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		fault := assert.AnError
		results := []error{fault, fault, nil, fault, fault, fault}
		var log strings.Builder
		require.ErrorIs(t, keepWorking(t.Context(), func() (err error) {
			err, results = results[0], results[1:]
			return err
		}, &log), fault)
		assert.Empty(t, results)
		assert.Equal(t, 4, strings.Count(log.String(), "trying again"))
	})
}

func TestASecondSubmitterOnAJournalLeavesTheFirstAlone(t *testing.T) {
	if ranInChild(t) {
		return
	}
	f := newFlowFolder(t)
	s := f.serve()
	on := flow.On(s.connect(t).Pool("flow", cluster.SubmitOnly()))
	require.NoError(t, flow.Run(t.Context(), func(ctx context.Context) error {
		//tarai:ignore this run stands for another process
		assert.ErrorContains(t, flow.Run(t.Context(), fanOut, on), "another run is using it")
		f.worker(s, "only")
		return fanOut(ctx)
	}, on))
	assert.Equal(t, fannedOut, f.log("out"))
}

// runOn runs one app on the server's workers.
func (f flowFolder) runOn(s *serverProcess, app func() flow.App, opts ...flow.Option) error {
	return flow.Run(f.Context(), func(ctx context.Context) error {
		flow.Start(ctx, app())
		return nil
	}, append(opts, flow.On(s.connect(f.T).Pool("flow", cluster.SubmitOnly())))...)
}

func TestAllThatAnAppPrintsOnAWorkerArrives(t *testing.T) {
	if ranInChild(t) {
		return
	}
	f := newFlowFolder(t)
	s := f.serve()
	f.worker(s, "only")
	text := make([]byte, 3<<20)
	_, _ = rand.NewChaCha8([32]byte{}).Read(text) // it cannot fail
	f.write("in", string(text))
	printing := func(status string) func() flow.App {
		return func() flow.App {
			return flow.App{Command: []string{"sh", "-c", "cat in; cat in >&2; exit " + status}, In: flow.Files{"in": flow.Input("in")}}
		}
	}
	for _, status := range []string{"0", "1"} {
		var stdout, stderr bytes.Buffer
		err := f.runOn(s, printing(status), flow.Output(&stdout, &stderr), flow.Retries(0))
		assert.Equal(t, status == "1", err != nil, err)
		assert.True(t, bytes.Equal(text, stdout.Bytes()), "%d bytes of standard output", stdout.Len())
		assert.True(t, bytes.Equal(text, stderr.Bytes()), "%d bytes of standard error", stderr.Len())
	}

	reader, closed := io.Pipe()
	require.NoError(t, reader.Close())
	assert.ErrorContains(t, f.runOn(s, printing("00"), flow.Output(closed, nil), flow.Retries(0)), io.ErrClosedPipe.Error())
}

func TestAWorkerNoticesARewrittenInputWhoseTimeIsPutBack(t *testing.T) {
	if ranInChild(t) {
		return
	}
	f := newFlowFolder(t)
	s := f.serve()
	f.worker(s, "only")
	require.NoError(t, f.runOn(s, func() flow.App {
		const spoil = `mkdir "$TOP/spoilt" 2>/dev/null && touch -r in time && echo y >in && touch -r time in; cat in`
		return flow.App{Command: []string{"sh", "-c", spoil}, In: flow.Files{"in": flow.Input("in")}, Stdout: flow.Named("out")}
	}))
	assert.Equal(t, "x\n", f.log("out"))
}

func TestAWorkerKeepsItsOwnEnvironment(t *testing.T) {
	f := newFlowFolder(t)
	s := f.serve()
	t.Setenv("CUDA_VISIBLE_DEVICES", "1")
	f.worker(s, "only")
	t.Setenv("CUDA_VISIBLE_DEVICES", "0")
	t.Setenv("TARAI_TEST_SECRET", "hunter2")
	f.write("r.json", `{"stages": {"show": {"command": "env > {}.env"}}}`)
	code, _, stderr := tarai(t, "run", "--cluster", s.url, "r.json", "a")
	require.Zero(t, code, stderr)
	assert.True(t, strings.Contains(f.log("a.env"), "CUDA_VISIBLE_DEVICES=1\n"))
	assert.False(t, strings.Contains(f.log("a.env"), "hunter2"))
}

func TestAWorkerWaitsForItsServerAndLeavesWhenIdle(t *testing.T) {
	f := newFlowFolder(t)
	s := f.serve()
	worker := func(args ...string) (int, string, string) {
		return tarai(t, append([]string{"worker", "--idle", "100ms", "--dir", t.TempDir(), "--cluster"}, args...)...)
	}
	code, stdout, stderr := worker(s.url, "-j", "3", "--memory", "2G", "--resource", "licence=4")
	assert.Zero(t, code, stderr)
	assert.Regexp(t, `with 3 cores, 2G of memory, .*licence=4\nleaving after 100ms without a job\n$`, stdout)

	require.NoError(t, os.WriteFile("wrong", []byte("wrong"), 0o600))
	for _, credential := range []string{"wrong", "missing"} {
		code, _, stderr = worker(s.url, "--credential", credential)
		assert.Equal(t, exitFailure, code)
		assert.Contains(t, stderr, "credential")
	}

	// A server that has gone leaves a port on which nothing listens.
	gone, err := cluster.Serve(t.Context(), cluster.ServerConfig{Listen: "127.0.0.1:0", Dir: t.TempDir()})
	require.NoError(t, err)
	require.NoError(t, gone.Close())
	code, _, stderr = worker(gone.URL())
	assert.Zero(t, code)
	assert.Contains(t, stderr, "; waiting up to 100ms\n")
}
