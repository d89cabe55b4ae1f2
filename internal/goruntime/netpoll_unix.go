//go:build unix

package goruntime

import (
	"os"
	"runtime"
	"sync"
	"syscall"
)

// PauseForNetwork returns once Go has polled the network, and has given this processor to what that woke.
//
// A processor polls only when it has no goroutine to run; otherwise sysmon does, every 10 ms. After Gosched it has this
// one, and a short sleep is either over before the poll or lasts a millisecond. So the goroutine waits for an event
// that only a poll can deliver, and that has already happened: a byte in a pipe.
func PauseForNetwork() {
	if p := takePollPipe(); p != nil {
		if err := p.reader.Read(p.step); err != nil || p.written {
			p.discard()
		} else {
			p.recycle()
		}
	}
	runtime.Gosched() // the poll may have put this goroutine first
}

type pollPipe struct {
	files   [2]*os.File
	reader  syscall.RawConn
	writer  int
	written bool // the pipe has a byte
	buffer  [1]byte
}

// pollPipes keeps pipes for reuse. With those in use there is at most one for each processor, since one poll serves
// all the goroutines that pause.
var pollPipes struct {
	sync.Mutex
	idle []*pollPipe
	open int
}

// takePollPipe returns nil if all the pipes are in use, or the process can open no more files.
func takePollPipe() (p *pollPipe) {
	pollPipes.Lock()
	defer pollPipes.Unlock()
	if last := len(pollPipes.idle) - 1; last >= 0 {
		p, pollPipes.idle = pollPipes.idle[last], pollPipes.idle[:last]
	} else if pollPipes.open < runtime.GOMAXPROCS(0) {
		if p = openPollPipe(); p != nil {
			pollPipes.open++
		}
	}
	return p
}

func openPollPipe() *pollPipe {
	r, w, err := os.Pipe()
	if err != nil {
		return nil
	}
	p := &pollPipe{files: [2]*os.File{r, w}, writer: int(w.Fd())}
	if p.reader, err = r.SyscallConn(); err != nil {
		p.close()
		return nil
	}
	return p
}

// step is called first to write the byte, and then, if it reports false, once the poller has seen that.
func (p *pollPipe) step(fd uintptr) (done bool) {
	if !p.written {
		n, _ := syscall.Write(p.writer, p.buffer[:])
		p.written = n == 1
		return !p.written
	}
	n, _ := syscall.Read(int(fd), p.buffer[:])
	p.written = n != 1
	return true
}

func (p *pollPipe) recycle() {
	pollPipes.Lock()
	defer pollPipes.Unlock()
	pollPipes.idle = append(pollPipes.idle, p)
}

func (p *pollPipe) discard() {
	p.close()
	pollPipes.Lock()
	defer pollPipes.Unlock()
	pollPipes.open--
}

func (p *pollPipe) close() {
	for _, f := range p.files {
		_ = f.Close()
	}
}
