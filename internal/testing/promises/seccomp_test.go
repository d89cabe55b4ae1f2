//go:build linux && amd64 && !race

package promises

import (
	"os"
	"os/exec"
	"runtime"
	"testing"
	"time"
	"unsafe"

	"github.com/stretchr/testify/require"
	"go.uber.org/atomic"
	"golang.org/x/sys/unix"

	"github.com/tarai/tarai/future"
	"github.com/tarai/tarai/plet"
)

// On Linux a thief uses the membarrier system call, which a sandbox may forbid. This file checks that work is
// still stolen then.

// filterMembarrier gives this process a seccomp filter that answers with action to the membarrier
// commands in the mask, or with a mask of zero to all of them.
func filterMembarrier(t *testing.T, mask, action uint32) {
	const (
		load          = unix.BPF_LD | unix.BPF_W | unix.BPF_ABS
		callOffset    = 0
		commandOffset = 16
	)
	matches := unix.SockFilter{Code: unix.BPF_JMP | unix.BPF_JSET, K: mask, Jf: 1}
	if mask == 0 {
		matches.Jf = 0
	}
	filter := []unix.SockFilter{
		{Code: load, K: callOffset},
		{Code: unix.BPF_JMP | unix.BPF_JEQ, K: unix.SYS_MEMBARRIER, Jf: 3},
		{Code: load, K: commandOffset},
		matches,
		{Code: unix.BPF_RET, K: action},
		{Code: unix.BPF_RET, K: unix.SECCOMP_RET_ALLOW},
	}
	program := unix.SockFprog{Len: uint16(len(filter)), Filter: &filter[0]}
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	require.NoError(t, unix.Prctl(unix.PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0))
	_, _, errno := unix.Syscall(unix.SYS_SECCOMP, unix.SECCOMP_SET_MODE_FILTER, unix.SECCOMP_FILTER_FLAG_TSYNC, uintptr(unsafe.Pointer(&program)))
	require.Zero(t, errno)
}

// inOwnProcess reports whether the test t is running in a process of its own. If not, it runs it in one.
func inOwnProcess(t *testing.T, env ...string) bool {
	const marker = "TARAI_TEST_IN_OWN_PROCESS"
	if os.Getenv(marker) != "" {
		return true
	}
	cmd := exec.CommandContext(t.Context(), os.Args[0], "-test.run=^"+t.Name()+"$")
	cmd.Env = append(append(os.Environ(), marker+"=1"), env...)
	output, err := cmd.CombinedOutput()
	require.NoError(t, err, "%s", output)
	return false
}

func TestLongLeavesAreSharedUnderASeccompFilter(t *testing.T) {
	const barrier, registration, deny = 1 << 3, 1 << 4, unix.SECCOMP_RET_ERRNO | uint32(unix.EPERM)
	for name, c := range map[string]struct {
		mask, action uint32
		env          []string
	}{
		"registration": {registration, deny, nil},
		"barrier":      {barrier, deny, nil},
		"everything":   {0, deny, nil},
		"fatal":        {0, unix.SECCOMP_RET_KILL_PROCESS, []string{"TARAI_MEMBARRIER=off"}},
	} {
		t.Run(name, func(t *testing.T) {
			if !inOwnProcess(t, c.env...) {
				return
			}
			filterMembarrier(t, c.mask, c.action)
			for range 3 {
				requireLongLeafIsShared(t)
			}
		})
	}
}

// requireLongLeafIsShared keeps one worker busy while the other forks so often that it makes its stack of
// forks private. The second worker then runs a leaf that ends only when the first has stolen the leaf's
// sibling.
func requireLongLeafIsShared(t *testing.T) {
	var busy, inLeaf, shared atomic.Bool
	run(2, func(ctx ctxT) {
		other := future.New(ctx, func(ctxT) (int, error) { busy.Store(true); spin(inLeaf.Load); return 0, nil })
		spin(busy.Load)
		_, _, _ = plet.Let2(ctx, func(ctx ctxT) (int, error) {
			_, _ = fib(ctx, 15)
			inLeaf.Store(true)
			began := time.Now()
			spin(func() bool { return shared.Load() || time.Since(began) > 20*time.Second })
			require.True(t, shared.Load())
			return 0, nil
		}, func(ctxT) (int, error) { shared.Store(true); return 0, nil })
		read(t, other)
	})
}
