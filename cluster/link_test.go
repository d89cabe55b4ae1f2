package cluster_test

import (
	"net"
	"sync"
	"testing"

	"github.com/stretchr/testify/require"
)

// A link is a proxy in front of a server. While it is stalled it holds what is sent, and delivers that
// afterwards, even if the sender has gone.
type link struct {
	address string
	flowing sync.RWMutex
}

func newLink(t testing.TB, server string) *link {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(t, err)
	t.Cleanup(func() { _ = listener.Close() })
	l := &link{address: listener.Addr().String()}
	go func() {
		for {
			near, err := listener.Accept()
			if err != nil {
				return
			}
			if far, err := net.Dial("tcp", server); err == nil {
				go l.relay(near, far)
			} else {
				_ = near.Close()
			}
		}
	}()
	return l
}

func (l *link) relay(near, far net.Conn) {
	var both sync.WaitGroup
	both.Go(func() { l.forward(near, far) })
	both.Go(func() { l.forward(far, near) })
	both.Wait()
	_, _ = near.Close(), far.Close()
}

func (l *link) forward(from, to net.Conn) {
	defer func() { _ = to.(*net.TCPConn).CloseWrite() }()
	for buffer := make([]byte, 64<<10); ; {
		n, err := from.Read(buffer)
		l.flowing.RLock()
		l.flowing.RUnlock() //nolint:staticcheck // it only waits out a stall
		if _, _ = to.Write(buffer[:n]); err != nil {
			return
		}
	}
}

// stall returns the function that ends the stall.
func (l *link) stall() (resume func()) {
	l.flowing.Lock()
	return sync.OnceFunc(l.flowing.Unlock)
}
