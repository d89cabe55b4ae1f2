package container

import (
	"crypto/rand"
	"os/exec"
	"sync"
)

// A cleaner is a helper process that removes a host's containers if this process is killed. To kill an engine's client
// does not stop its container. The cleaner waits for its standard input to close, which happens when this process dies.
type cleaner struct {
	mu    sync.Mutex
	label string    // of all the containers
	shell *exec.Cmd // nil until it has started
}

// It looks twice, because the engine may have been creating a container.
const cleanerScript = `read -r _
for pause in 1 0; do
	ids=$("$0" ps --all --quiet "--filter=label=$1")
	[ -z "$ids" ] || "$0" rm --force --volumes $ids
	sleep $pause
done`

// start starts the cleaner for an engine's program, unless it has started, and returns the label that it looks for.
func (c *cleaner) start(engine string) (label string, err error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.shell != nil {
		return c.label, nil
	}
	c.label = "tarai.run=" + rand.Text()
	shell := exec.Command("/bin/sh", "-c", cleanerScript, engine, c.label)
	ownSession(shell)
	if _, err := shell.StdinPipe(); err != nil { // the exec.Cmd keeps the pipe open until Wait
		return "", err
	} else if err := shell.Start(); err != nil {
		return "", err
	}
	c.shell = shell
	return c.label, nil
}

func (c *cleaner) stop() {
	if c.shell != nil {
		_ = c.shell.Process.Kill() // it may have been killed already
		_ = c.shell.Wait()
	}
}
