package durable

import (
	"errors"
	"io/fs"
	"os"
	"syscall"
)

// SyncData writes an open file's content to disk. Unlike f.Sync, it may leave out the file's times, which saves
// a write when the size has not changed.
func SyncData(f *os.File) error {
	for {
		switch err := syscall.Fdatasync(int(f.Fd())); {
		case err == nil:
			return nil
		case !errors.Is(err, syscall.EINTR):
			return &fs.PathError{Op: "sync", Path: f.Name(), Err: err}
		}
	}
}
