//go:build unix

package main

import (
	"errors"
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestReadingStopsAtTheTimeOut(t *testing.T) {
	pipe, silentWriter, err := os.Pipe()
	require.NoError(t, err)
	defer func() { assert.NoError(t, errors.Join(silentWriter.Close(), pipe.Close())) }()
	var b strings.Builder
	assert.Equal(t, exitFailed, run(t.Context(), []string{"-timeout", "50ms", fmt.Sprint("/dev/fd/", pipe.Fd())}, &b, &b))
	assert.Contains(t, b.String(), "out of time after 50ms, while reading it")
}
