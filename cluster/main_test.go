package cluster_test

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"runtime/debug"
	"slices"
	"strconv"
	"testing"

	"github.com/tarai/tarai/cluster"
)

// The test binary is also the server, worker and submitter for the tests that kill those processes.
const roleVariable = "TARAI_TEST_ROLE"

func TestMain(m *testing.M) {
	role := os.Getenv(roleVariable)
	if role == "" {
		os.Exit(runTests(m))
	}
	go func() { // so that it does not outlive the test
		_, _ = io.Copy(io.Discard, os.Stdin)
		os.Exit(1)
	}()
	if err := runRole(role, os.Args[1], os.Args[2], os.Args[3:]); err != nil {
		fmt.Println("error:", err)
		os.Exit(1)
	}
}

// runTests runs the tests in a temporary home folder, which keeps them away from the user's own credential.
func runTests(m *testing.M) int {
	home, err := os.MkdirTemp("", "tarai-test-")
	defer func() { _ = os.RemoveAll(home) }()
	for _, name := range cluster.HomeVariables {
		err = errors.Join(err, os.Setenv(name, home))
	}
	if err = errors.Join(err, os.Unsetenv(cluster.CredentialVariable), flag.Set("test.parallel", defaultParallelism())); err != nil {
		fmt.Println(err)
		return 1
	}
	return m.Run()
}

// defaultParallelism returns the default of the -parallel flag. The parallel tests mostly wait for leases and
// elections, so more of them can run at once than there are processors. Tests that keep a processor busy are not
// parallel, because they would delay the lease renewals of the others. The race detector makes every test busier.
func defaultParallelism() string {
	if info, ok := debug.ReadBuildInfo(); ok && slices.Contains(info.Settings, debug.BuildSetting{Key: "-race", Value: "true"}) {
		return "4"
	}
	return "12"
}

// runRole is the main function of a child process.
func runRole(role, dir, address string, args []string) error {
	ctx, credential := context.Background(), filepath.Join(dir, "credential")
	if role == "server" {
		config := cluster.ServerConfig{Listen: address, Dir: filepath.Join(dir, "server"+args[0]), CredentialFile: credential}
		if len(args) > 1 {
			config.Name, config.Route, config.Peers = "server"+args[0], args[1], args[2:]
		}
		if _, err := cluster.Serve(ctx, config); err != nil {
			return err
		}
		fmt.Println("serving")
		select {}
	}
	c, err := cluster.Connect(ctx, address, cluster.TokenFile(credential), cluster.TryTimeout(shortLease))
	if err != nil {
		return err
	}
	workers, _ := strconv.Atoi(args[0])
	p, err := workloadPool(c, dir, workers)
	if err != nil {
		return err
	}
	if role == "worker" {
		fmt.Println("connected")
		return p.Work(ctx)
	}
	units, _ := strconv.Atoi(args[1])
	if units < 0 {
		_, err = p.Run(ctx, func(ctx context.Context) error { return askToStop(ctx, -units) })
		return err
	}
	var sum int
	outcome, err := p.Run(ctx, func(ctx context.Context) (err error) {
		if sum, err = seedWorkload(ctx, units); err == nil && slices.Contains(args, "until killed") {
			<-ctx.Done()
		}
		return err
	})
	fmt.Println(outcome.End, outcome.Stats.Done, sum)
	return err
}
