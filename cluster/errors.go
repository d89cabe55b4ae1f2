package cluster

import (
	"errors"
	"fmt"

	"github.com/tarai/tarai/cluster/internal/jsconn"
	"github.com/tarai/tarai/cluster/internal/runlog"
	"github.com/tarai/tarai/cluster/internal/session"
)

var (
	// ErrUnreachable means that [Connect] could reach none of the servers.
	ErrUnreachable = errors.New("cluster: no server answers")
	// ErrRefused means that the server rejected the credential given to [Connect], or could not prove that the
	// credential is its own.
	ErrRefused = errors.New("cluster: the server refused the credential")
	// ErrNoJetStream means that [Connect] reached a server on which JetStream is not enabled for this account.
	ErrNoJetStream = errors.New("cluster: the server has no JetStream, or not for this account")
	// ErrOutage means that the servers were out of service for longer than the [Patience].
	ErrOutage = jsconn.ErrOutage
	// ErrNoRun is returned by Pool.Work if no run of its name began in time. See [JoinWithin].
	ErrNoRun = runlog.ErrNoRun
	// ErrSetAside is the answer of a unit whose workers kept dying. See [Tries].
	ErrSetAside = session.ErrSetAside
)

// A PanicError is the value with which Pool.Run or Read panics after a handler has panicked or called
// runtime.Goexit. It replaces the original value, which cannot be sent between processes.
type PanicError struct {
	Value string // the original value, as fmt.Sprint prints it
	Stack string // where the panic began, even on another worker, in the format of sched.PanicStack
}

// Error returns the original value and the stack as text.
func (p *PanicError) Error() string {
	return fmt.Sprintf("cluster: a handler panicked: %s\n\n%s", p.Value, p.Stack)
}
