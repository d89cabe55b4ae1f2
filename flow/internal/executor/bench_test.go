//go:build unix

package executor

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

// BenchmarkLaunch runs a command that does nothing, one for each processor at a time.
func BenchmarkLaunch(b *testing.B) {
	dir := b.TempDir()
	l := &Local{AttemptsDir: dir}
	defer l.Close()
	b.RunParallel(func(pb *testing.PB) {
		for pb.Next() {
			r, err := l.Run(b.Context(), &Job{ID: "job", Command: []string{"/bin/sh", "-c", "true"}, Dir: dir})
			assert.NoError(b, err)
			assert.Empty(b, r.Failure)
		}
	})
}
