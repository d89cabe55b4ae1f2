package main

import (
	"bufio"
	"bytes"
	"crypto/sha256"
	"flag"
	"fmt"
	"io"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tarai/tarai/blob"
	"github.com/tarai/tarai/cluster"
)

var full = flag.Bool("full", false, "also send 3 GiB through a server, which needs as much disk")

// beTarai is an environment variable that makes the test binary act as the tarai command.
const beTarai = "TARAI_TEST_BE_THE_COMMAND"

func TestMain(m *testing.M) {
	if os.Getenv(beTarai) != "" {
		main()
	}
	// Under the race detector, each child process would otherwise sleep for a second when it exits.
	if err := os.Setenv("GORACE", os.Getenv("GORACE")+" atexit_sleep_ms=0"); err != nil {
		panic(err)
	}
	os.Exit(m.Run())
}

// sized returns full, or short under -short, which CI uses under the race detector and on other platforms.
func sized(full, short int) int {
	if testing.Short() {
		return short
	}
	return full
}

// beOneTest is an environment variable that tells the test binary that ranInChild has started it.
const beOneTest = "TARAI_TEST_BE_ONE_TEST"

// ranInChild runs the calling test in a child process while the other tests go on, and reports true once that has
// ended. In the child, it reports false. It is for a test that mostly waits for one of Tarai's own timers, but cannot
// call t.Parallel because it changes the current folder or the environment.
func ranInChild(t *testing.T) bool {
	t.Helper()
	if os.Getenv(beOneTest) != "" {
		return false
	}
	self, err := os.Executable()
	require.NoError(t, err)
	child := exec.CommandContext(t.Context(), self,
		"-test.run=^"+t.Name()+"$", "-test.v", "-test.timeout=5m", fmt.Sprint("-test.short=", testing.Short()))
	var printed strings.Builder
	child.Env, child.Stdout, child.Stderr = append(os.Environ(), beOneTest+"=1"), &printed, &printed
	require.NoError(t, child.Start())
	t.Parallel()
	err = child.Wait()
	require.NoError(t, err, printed.String())
	require.Contains(t, printed.String(), "--- PASS: "+t.Name()+" ")
	return true
}

// A serverProcess is a "tarai serve" process.
type serverProcess struct {
	*exec.Cmd
	url, credential string
	stdout          *bufio.Reader
	stderr          bytes.Buffer
}

func startServe(t *testing.T, dir, listen string) *serverProcess {
	t.Helper()
	self, err := os.Executable()
	require.NoError(t, err)
	s := &serverProcess{credential: filepath.Join(dir, "credential")}
	s.Cmd = exec.CommandContext(t.Context(), self, "serve", "--listen", listen, "--credential", s.credential)
	s.Dir, s.Env, s.Stderr = dir, append(os.Environ(), beTarai+"=1"), &s.stderr
	pipe, err := s.StdoutPipe()
	require.NoError(t, err)
	require.NoError(t, s.Start())
	t.Cleanup(func() { _ = s.Wait() })
	s.stdout = bufio.NewReader(pipe)
	_, err = fmt.Fscanf(s.stdout, "url: %s\n", &s.url)
	require.NoError(t, err)
	return s
}

func (s *serverProcess) connect(t *testing.T) *cluster.Cluster {
	t.Helper()
	c, err := cluster.Connect(t.Context(), s.url, cluster.TokenFile(s.credential))
	require.NoError(t, err)
	t.Cleanup(func() { assert.NoError(t, c.Close()) })
	return c
}

func seeded(size int64) io.Reader { return io.LimitReader(rand.NewChaCha8([32]byte{1}), size) }

func digest(t *testing.T, r io.Reader) []byte {
	t.Helper()
	hash := sha256.New()
	_, err := io.Copy(hash, r)
	require.NoError(t, err)
	return hash.Sum(nil)
}

func TestServeStopsCleanlyAndPrintsNoSecret(t *testing.T) {
	if runtime.GOOS == "windows" {
		t.Skip("no signals")
	}
	for _, signal := range []os.Signal{os.Interrupt, syscall.SIGTERM} {
		s := startServe(t, t.TempDir(), "127.0.0.1:0")
		s.connect(t)
		require.NoError(t, s.Process.Signal(signal))
		rest, err := io.ReadAll(s.stdout)
		require.NoError(t, err)
		require.NoError(t, s.Wait())
		assert.Regexp(t, `^nats://127\.0\.0\.1:\d+$`, s.url)
		assert.Equal(t, "credential: "+s.credential+"\n", string(rest))
		assert.Empty(t, s.stderr.String())
		assert.DirExists(t, filepath.Join(s.Dir, "tarai-data"))
	}
}

func TestServeKeepsWhatItAcknowledgedWhenKilled(t *testing.T) {
	const size = 3 << 20
	dir := t.TempDir()
	s := startServe(t, dir, "127.0.0.1:0")
	ctx := s.connect(t).WithBlobs(t.Context())
	h, err := blob.Put(ctx, seeded(size))
	require.NoError(t, err)
	require.NoError(t, s.Process.Kill())
	require.Error(t, s.Wait())

	startServe(t, dir, strings.TrimPrefix(s.url, "nats://"))
	r, err := blob.Get(ctx, h)
	require.NoError(t, err)
	assert.Equal(t, digest(t, seeded(size)), digest(t, r))
}

func TestServeRefusesBadSettings(t *testing.T) {
	busy := startServe(t, t.TempDir(), "127.0.0.1:0")
	for _, c := range []struct {
		args []string
		exit int
		want string
	}{
		{[]string{"--dir", filepath.Join(busy.Dir, "tarai-data")}, exitFailure, "in use by another server"},
		{[]string{"--listen", strings.TrimPrefix(busy.url, "nats://")}, exitFailure, "listening on port"},
		// No folder can be made in a file, so nothing is bound even if the check is broken.
		{[]string{"--listen", ":0", "--dir", filepath.Join(busy.credential, "x")}, exitFailure, "requires TLS"},
		{[]string{"--tls-cert", "cert.pem"}, exitUsage, "tls-key"},
		{[]string{"extra"}, exitUsage, "extra"},
	} {
		var stdout, stderr bytes.Buffer
		args := append([]string{"serve", "--listen", "127.0.0.1:0", "--dir", t.TempDir(), "--credential", busy.credential}, c.args...)
		assert.Equal(t, c.exit, run(t.Context(), args, &stdout, &stderr), c.args)
		assert.Contains(t, stderr.String(), c.want)
		assert.Empty(t, stdout.String())
	}
}

func TestThreeGiBRoundTrip(t *testing.T) {
	if !*full || runtime.GOOS != "linux" {
		t.Skip("needs -full, and Linux to report the peak memory")
	}
	const size = 3 << 30
	s := startServe(t, t.TempDir(), "127.0.0.1:0")
	ctx := s.connect(t).WithBlobs(t.Context())

	start, sent := time.Now(), sha256.New()
	h, err := blob.Put(ctx, io.TeeReader(seeded(size), sent))
	require.NoError(t, err)
	put := time.Since(start)
	r, err := blob.Get(ctx, h)
	require.NoError(t, err)
	assert.Equal(t, int64(size), r.Size())
	assert.Equal(t, sent.Sum(nil), digest(t, r))
	get := time.Since(start) - put
	require.NoError(t, blob.Free(ctx, h))

	client := peakMiB(t, os.Getpid())
	t.Logf("put %v, get %v, free %v; peak resident memory: client %d MiB, server %d MiB",
		put, get, time.Since(start)-put-get, client, peakMiB(t, s.Process.Pid))
	assert.Less(t, client, 256)
}

func peakMiB(t *testing.T, pid int) int {
	t.Helper()
	status, err := os.ReadFile(fmt.Sprintf("/proc/%d/status", pid))
	require.NoError(t, err)
	_, after, _ := strings.Cut(string(status), "VmHWM:")
	var kib int
	_, err = fmt.Sscan(after, &kib)
	require.NoError(t, err)
	return kib >> 10
}
