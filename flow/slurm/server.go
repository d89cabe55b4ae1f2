package slurm

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"net"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"time"

	"github.com/gofrs/flock"

	"github.com/tarai/tarai/internal/shared/delay"
	"github.com/tarai/tarai/internal/shared/durable"
	"github.com/tarai/tarai/internal/shared/naming"
)

// The files in a server's folder.
const (
	stateFile       = "state.json"
	urlFile         = "url" // written by the server when it is ready; removing it stops the server
	credentialFile  = "credential"
	certificateFile = "certificate.pem"
	serverLogFile   = "log"
	dataDir         = "data"
	dataLockFile    = dataDir + "/tarai.lock" // held by the server for as long as it lives
)

const (
	stateFormat     = 1
	stopTimeout     = 90 * time.Second // NFS can hide the removal of a file from another machine for a minute
	serverCheckTime = 5 * time.Second
)

// A server is a "tarai serve" process that belongs to one workflow's folder.
//
// It outlives a submitter that is killed, so that workers can still store their results, and ends by itself once
// it has had no client for restartTime. The next submitter uses it if it answers, even from another machine.
// Otherwise that submitter starts another on the same data, and if possible on the same port, where the workers
// are trying to reconnect.
//
// No process ID is recorded, because it could come to mean another process. The server stops when its urlFile
// disappears, which also happens if the user removes or moves the folder.
type server struct {
	program, dir string
	host, port   string // as configured
	url          string
	// inherited is set while the server may serve the workers of a killed submitter, which nothing has taken over.
	inherited bool
}

// serverState is what one submitter tells the next.
type serverState struct {
	Format int
	Dir    string // where the folder was
	URL    string // of the last server that was started
}

// openServer returns the running server of a folder, which it first starts if there is none. The caller must
// have locked out other submitters.
func openServer(ctx context.Context, program, dir, listen string) (_ *server, err error) {
	s := &server{program: program, dir: dir}
	if s.host, s.port, err = net.SplitHostPort(cmp.Or(listen, ":0")); err != nil {
		return nil, fmt.Errorf("the address %q is not HOST:PORT", listen)
	}
	var last serverState
	if data, err := os.ReadFile(s.path(stateFile)); err == nil {
		_ = json.Unmarshal(data, &last) // a damaged file is like none
	}
	switch s.url = last.URL; {
	case last.Format > stateFormat:
		return nil, fmt.Errorf("%s was written by a newer Tarai", s.path(stateFile))
	case last.Dir != dir:
		// The folder is new, moved or copied. A copy must not reach the server and the workers of its original.
		s.url = ""
		if err := errors.Join(s.stop(), os.RemoveAll(dir), os.Mkdir(dir, 0o700)); err != nil {
			return nil, err
		}
	case s.answers(ctx):
		s.inherited = true
		return s, nil
	}
	if port, ok := s.lastPort(); ok && s.port == "0" && s.start(ctx, port) == nil {
		return s, nil
	}
	if err := s.start(ctx, s.port); err != nil {
		return nil, err
	}
	return s, nil
}

func (s *server) path(name string) string { return filepath.Join(s.dir, name) }

// publicHost returns the host in the URL of a server that is started here.
func (s *server) publicHost() string {
	if s.host == "" || net.ParseIP(s.host).IsUnspecified() {
		return naming.HostName()
	}
	return s.host
}

// lastPort returns the port of the last server, if that server was on this machine.
func (s *server) lastPort() (string, bool) {
	u, err := url.Parse(s.url)
	if err != nil || u.Hostname() != s.publicHost() {
		return "", false
	}
	return u.Port(), true
}

// answers reports whether the server is running, and has not been told to stop.
func (s *server) answers(ctx context.Context) bool {
	if _, err := os.Stat(s.path(urlFile)); err != nil {
		return false
	}
	conn, err := connect(ctx, s.url, s.path(credentialFile), s.path(certificateFile))
	return err == nil && conn.Close() == nil
}

// start replaces any server of the folder with one on this machine, and waits until that is ready.
func (s *server) start(ctx context.Context, port string) error {
	if ctx.Err() != nil {
		return context.Cause(ctx) // the old server may be sound, and only the check of it interrupted
	}
	if err := s.stop(); err != nil {
		return err
	}
	if err := ensureCertificate(s.path(certificateFile), s.publicHost()); err != nil {
		return fmt.Errorf("making the server's certificate: %w", err)
	}
	log, err := os.Create(s.path(serverLogFile))
	if err != nil {
		return err
	}
	cmd := exec.Command(s.program, "serve", "--listen", net.JoinHostPort(s.host, port), "--dir", s.path(dataDir),
		"--credential", s.path(credentialFile), "--tls-cert", s.path(certificateFile), "--tls-key", s.path(certificateFile),
		"--url-file", s.path(urlFile), "--idle", restartTime.String())
	cmd.Dir, cmd.Stderr, cmd.SysProcAttr = "/", log, detached()
	if err := errors.Join(cmd.Start(), log.Close()); err != nil {
		return fmt.Errorf("starting the server: %w", err)
	}
	alive, exited := context.WithCancelCause(ctx)
	go func() {
		exited(fmt.Errorf("the server did not start (%w)", cmp.Or(cmd.Wait(), errors.New("exit status 0"))))
	}()
	for delay.For(alive, 10*time.Millisecond) {
		if data, err := os.ReadFile(s.path(urlFile)); err == nil {
			s.url = strings.TrimSpace(string(data))
			state, _ := json.Marshal(serverState{stateFormat, s.dir, s.url}) // cannot fail
			return durable.WriteFile(s.path(stateFile), state)
		}
	}
	if ctx.Err() != nil {
		_ = cmd.Process.Kill()
		return context.Cause(ctx)
	}
	return fmt.Errorf("%w: %s", context.Cause(alive), lastLines(s.path(serverLogFile)))
}

// stop tells any server of the folder to stop, and waits until it has released the data.
func (s *server) stop() error {
	if err := os.Remove(s.path(urlFile)); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	ctx, cancel := context.WithTimeout(context.Background(), stopTimeout)
	defer cancel()
	lock := flock.New(s.path(dataLockFile))
	if _, err := lock.TryLockContext(ctx, 10*time.Millisecond); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return fmt.Errorf("waiting for the server of %s to stop: %w", s.dir, err)
	}
	return lock.Unlock()
}

// close stops the server, unless it is inherited. After a dry run, or a run that could not begin, the workers of a
// killed submitter still need it for their results.
func (s *server) close() error {
	if s.inherited {
		return nil
	}
	return s.stop()
}

// keepAlive starts the server again whenever it has died, until ctx ends. Login nodes often kill long processes.
func (s *server) keepAlive(ctx context.Context, notify func(string)) error {
	for delay.For(ctx, serverCheckTime) {
		if s.holdsLock() || s.answers(ctx) || ctx.Err() != nil {
			continue
		}
		port, here := s.lastPort()
		if !here {
			return fmt.Errorf("the server at %s, which an earlier run started on another machine, has stopped", s.url)
		}
		notify("the server has stopped, and is being started again")
		if err := s.start(ctx, port); err != nil && ctx.Err() == nil {
			return err
		}
	}
	return nil
}

// holdsLock reports whether a server is known to be alive. Some file systems do not show another machine's locks.
func (s *server) holdsLock() bool {
	lock := flock.New(s.path(dataLockFile))
	free, err := lock.TryLock()
	return errors.Join(err, lock.Unlock()) == nil && !free
}

// lastLines returns the end of a log as one line.
func lastLines(path string) string {
	data, err := os.ReadFile(path)
	if err != nil {
		return err.Error()
	}
	lines := strings.Split(strings.TrimSpace(string(data)), "\n")
	return cmp.Or(strings.Join(lines[max(len(lines)-5, 0):], "; "), "(nothing)")
}
