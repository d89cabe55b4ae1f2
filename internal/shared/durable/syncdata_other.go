//go:build !linux

package durable

import "os"

// SyncData writes an open file's content to disk.
func SyncData(f *os.File) error { return f.Sync() }
