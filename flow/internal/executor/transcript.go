package executor

import (
	"bytes"
	"cmp"
	"context"
	"encoding/binary"
	"io"
	"math"
	"os"
	"slices"
	"sync"
)

// A transcript records both standard streams of a command on a worker, in the order in which they arrive. It is a
// sequence of frames, each with a stream's number in one byte, a length in two, and that many bytes.
type transcript struct {
	dir string // for its file

	mu     sync.Mutex
	memory []byte   // all of it, until there is a file
	file   *os.File // all of it, once it is long
	size   int64
	ended  bool
	err    error // nothing is added after an error
}

const (
	stdoutStream, stderrStream = 0, 1
	frameHeader                = 3
	transcriptInMemory         = 32 << 10
)

// A transcriptStream is the writer of one of a transcript's streams.
type transcriptStream struct {
	t      *transcript
	number byte
}

func (s transcriptStream) Write(p []byte) (int, error) {
	t := s.t
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.ended { // the writer is a process that the command left in the background
		return len(p), nil
	}
	for data := range slices.Chunk(p, math.MaxUint16) {
		if t.err == nil {
			t.err = t.add(append(binary.BigEndian.AppendUint16([]byte{s.number}, uint16(len(data))), data...))
		}
	}
	return len(p), t.err
}

func (t *transcript) add(frame []byte) error {
	if t.file == nil && len(t.memory)+len(frame) > transcriptInMemory {
		f, err := os.CreateTemp(t.dir, "printed-")
		if err != nil {
			return err
		}
		t.file, t.size, t.memory, frame = f, 0, nil, append(t.memory, frame...)
	}
	if t.file == nil {
		t.memory = append(t.memory, frame...)
	} else if _, err := t.file.Write(frame); err != nil {
		return err
	}
	t.size += int64(len(frame))
	return nil
}

// ReadAt reads what has been recorded so far.
func (t *transcript) ReadAt(p []byte, offset int64) (int, error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.file == nil {
		return bytes.NewReader(t.memory).ReadAt(p, offset)
	}
	return io.NewSectionReader(t.file, 0, t.size).ReadAt(p, offset)
}

// end stops recording, and returns the transcript as a payload with at most limit bytes in the message. If recording
// failed, it returns what there is, and the error.
func (t *transcript) end(ctx context.Context, limit int) (payload, error) {
	t.mu.Lock()
	t.ended = true // so the other fields no longer change
	t.mu.Unlock()
	p, err := newPayload(ctx, io.NewSectionReader(t, 0, t.size), t.size, limit)
	if t.file != nil {
		_ = t.file.Close()           // it has been read
		_ = os.Remove(t.file.Name()) // if this fails, the file is removed with the worker's folder
	}
	return p, cmp.Or(t.err, err)
}

// A transcriptDecoder is a writer that takes a transcript in pieces of any size, and passes on each stream's bytes.
// A stream that is nil or has failed gets nothing more. The streams keep their own errors.
type transcriptDecoder struct {
	streams [2]io.Writer
	skip    int64 // how much of the transcript's start is not to be passed on

	offset int64
	header []byte // of the current frame
	left   int    // in the current frame, once its header is whole
}

func (d *transcriptDecoder) Write(p []byte) (int, error) {
	for rest := p; len(rest) > 0; {
		n := 1
		if len(d.header) < frameHeader {
			if d.header = append(d.header, rest[0]); len(d.header) == frameHeader {
				d.left = int(binary.BigEndian.Uint16(d.header[1:]))
			}
		} else {
			n = min(d.left, len(rest))
			d.pass(d.header[0], rest[min(max(d.skip-d.offset, 0), int64(n)):n])
			if d.left -= n; d.left == 0 {
				d.header = d.header[:0]
			}
		}
		rest, d.offset = rest[n:], d.offset+int64(n)
	}
	return len(p), nil
}

func (d *transcriptDecoder) pass(stream byte, data []byte) {
	if int(stream) < len(d.streams) && d.streams[stream] != nil && len(data) > 0 {
		if _, err := d.streams[stream].Write(data); err != nil {
			d.streams[stream] = nil
		}
	}
}
