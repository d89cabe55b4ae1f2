//go:build unix

package goruntime

import (
	"os"
	"runtime"
	"sync"
	"syscall"
)

// PauseForNetwork returns once Go has polled the network, and has given this processor to the goroutines that
// the poll woke.
//
// A processor polls only when it has no goroutine to run. While all are busy, only the runtime's sysmon
// thread polls, every 10 ms. Gosched does not help, because the processor then has this goroutine to run. Nor
// does a short sleep, which either ends before the poll or lasts a millisecond. So the goroutine waits for an
// event that has already happened, and that only a poll can deliver: a byte in a pipe.
func PauseForNetwork() {
	if p := takePollPipe(); p != nil {
		if err := p.reader.Read(p.step); err != nil || p.written {
			p.discard()
		} else {
			p.recycle()
		}
	}
	runtime.Gosched() // the poll may have put this goroutine ahead of the others that it woke
}

// A pollPipe is the pipe of one pause.
type pollPipe struct {
	files   [2]*os.File
	reader  syscall.RawConn
	writer  int
	written bool // the pipe holds a byte
	buffer  [1]byte
}

// pollPipes keeps pipes for reuse. At most one is open for each processor, because one poll serves all the
// goroutines that pause.
var pollPipes struct {
	sync.Mutex
	idle []*pollPipe
	open int
}

// takePollPipe returns a pipe, or nil if all are in use or the process can open no more files.
func takePollPipe() (p *pollPipe) {
	pollPipes.Lock()
	defer pollPipes.Unlock()
	if last := len(pollPipes.idle) - 1; last >= 0 {
		p, pollPipes.idle = pollPipes.idle[last], pollPipes.idle[:last]
	} else if pollPipes.open < runtime.GOMAXPROCS(0) {
		p = openPollPipe()
		if p != nil {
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
	p.reader, err = r.SyscallConn()
	if err != nil {
		p.close()
		return nil
	}
	return p
}

// step is the callback of reader.Read. The first call writes the byte, and reports false if that succeeded,
// which parks the goroutine. The second call comes once the poller has seen the byte, and reads it.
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
