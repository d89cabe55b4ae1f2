package site

import (
	"io"
	"os"
	"os/exec"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
)

func TestTheReaperFindsAGroupWhoseNumberItNeverHeard(t *testing.T) {
	printed, stderr, err := os.Pipe()
	require.NoError(t, err)
	defer func() { require.NoError(t, printed.Close()) }()
	var r reaper
	_, err = r.expect(stderr)
	require.NoError(t, err)
	cmd := exec.Command("sh", "-c", "sleep 100 & sleep 100 2>/dev/null &")
	cmd.Stdout, cmd.Stderr, cmd.SysProcAttr = stderr, stderr, &syscall.SysProcAttr{Setsid: true}
	require.NoError(t, cmd.Run())
	require.NoError(t, stderr.Close())

	r.close()
	require.NoError(t, printed.SetReadDeadline(time.Now().Add(30*time.Second)))
	_, err = io.ReadAll(printed)
	require.NoError(t, err, "the pipe closes once both have ended")
}
