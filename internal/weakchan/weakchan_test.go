package weakchan

import (
	"runtime"
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestCloseReachesALiveChannel(t *testing.T) {
	c := make(chan struct{})
	ref := Make(c, func(struct{}) {}, struct{}{})
	runtime.GC()
	ref.Close()
	ref.Close()
	select {
	case <-c:
	default:
		t.Error("the channel is still open")
	}
}

func TestRefDoesNotKeepTheChannelAlive(t *testing.T) {
	collected := make(chan struct{})
	ref := Make(make(chan struct{}), func(c chan struct{}) { close(c) }, collected)
	runtime.GC()
	<-collected
	assert.Nil(t, ref.object.Value())
	assert.NotPanics(t, ref.Close)
}
