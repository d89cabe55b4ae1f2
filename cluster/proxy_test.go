package cluster_test

import (
	"net"
	"sync"
	"testing"

	"github.com/stretchr/testify/require"
)

// A stallingProxy stands in front of a server. While it is stalled it holds whatever is sent in either
// direction. It delivers that afterwards, even if the sender has gone.
type stallingProxy struct {
	address string
	flowing sync.RWMutex
}

func newStallingProxy(t testing.TB, server string) *stallingProxy {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(t, err)
	t.Cleanup(func() { _ = listener.Close() })
	l := &stallingProxy{address: listener.Addr().String()}
	go func() {
		for {
			client, err := listener.Accept()
			if err != nil {
				return
			}
			if upstream, err := net.Dial("tcp", server); err == nil {
				go l.relay(client, upstream)
			} else {
				_ = client.Close()
			}
		}
	}()
	return l
}

func (l *stallingProxy) relay(client, upstream net.Conn) {
	var both sync.WaitGroup
	both.Go(func() { l.forward(client, upstream) })
	both.Go(func() { l.forward(upstream, client) })
	both.Wait()
	_, _ = client.Close(), upstream.Close()
}

func (l *stallingProxy) forward(from, to net.Conn) {
	defer func() { _ = to.(*net.TCPConn).CloseWrite() }()
	for buffer := make([]byte, 64<<10); ; {
		n, err := from.Read(buffer)
		l.flowing.RLock()
		l.flowing.RUnlock() //nolint:staticcheck // this only waits for the end of a stall
		if _, _ = to.Write(buffer[:n]); err != nil {
			return
		}
	}
}

// stall returns the function that ends the stall.
func (l *stallingProxy) stall() (resume func()) {
	l.flowing.Lock()
	return sync.OnceFunc(l.flowing.Unlock)
}
