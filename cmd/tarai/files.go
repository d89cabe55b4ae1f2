package main

import (
	"bytes"
	"fmt"
	"io"
	"path/filepath"

	"github.com/tarai/tarai/internal/shared/durable"
	"github.com/tarai/tarai/internal/shared/localpath"
)

// save replaces a file atomically, so that a failure or Ctrl-C leaves the old file intact.
func save(path string, write func(io.Writer) error) error {
	var file bytes.Buffer
	if err := write(&file); err != nil {
		return err
	}
	if err := durable.WriteFile(path, file.Bytes()); err != nil {
		return fmt.Errorf("write %s: %w", path, err)
	}
	return nil
}

// sameFile reports whether two paths name one file, which need not exist yet.
func sameFile(a, b string) bool {
	return localpath.SameFile(a, b) ||
		filepath.Base(a) == filepath.Base(b) && localpath.SameFile(filepath.Dir(a), filepath.Dir(b))
}
