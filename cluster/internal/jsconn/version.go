package jsconn

import (
	"fmt"
	"slices"

	"github.com/nats-io/nats.go"
)

// oldestServer is the first release of NATS that always honours both expected-sequence headers of a message.
// Earlier releases may skip the check, and then store a unit twice.
var oldestServer = []int{2, 11, 7}

func checkVersion(version string) error {
	release := make([]int, 3)
	if _, err := fmt.Sscanf(version, "%d.%d.%d", &release[0], &release[1], &release[2]); err != nil || slices.Compare(release, oldestServer) < 0 {
		return fmt.Errorf("cluster: the server's NATS version %q is too old, and could run a unit twice: %d.%d.%d or later is needed",
			version, oldestServer[0], oldestServer[1], oldestServer[2])
	}
	return nil
}

// CloseIfTooOld closes nc and returns an error if its server is too old. Later calls of Retry return the same
// error. It takes nc as an argument because a reconnect may happen before c.NATS is set.
func (c *Conn) CloseIfTooOld(nc *nats.Conn) error {
	version := nc.ConnectedServerVersion()
	if version == "" { // the connection is lost again, and the next reconnect will check
		return nil
	}
	err := checkVersion(version)
	if err != nil {
		c.closeCause.Store(&err)
		nc.Close()
	}
	return err
}

// closedError returns the error for an operation on a closed connection.
func (c *Conn) closedError() error {
	if cause := c.closeCause.Load(); cause != nil {
		return fmt.Errorf("%w (%w)", *cause, nats.ErrConnectionClosed)
	}
	return fmt.Errorf("cluster: %w", nats.ErrConnectionClosed)
}
