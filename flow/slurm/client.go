package slurm

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/tarai/tarai/internal/shared/naming"
	"github.com/tarai/tarai/internal/shared/remote"
)

const (
	commandTimeout = 2 * time.Minute // Slurm's commands give up sooner by themselves, unless a file system hangs

	// A worker needs memory of its own, and time to start before it takes a job.
	workerMemory = 64 << 20
	startTime    = 2 * time.Minute
	// leastLifetime lets one worker run many jobs with short time limits.
	leastLifetime = time.Hour
	// leastMemory leaves room for a job that states no memory, which may run on a worker sized for a small one.
	leastMemory = 1 << 30
)

// A queue is the part of Slurm's queue that holds one workflow's workers.
//
// Its methods take no context. If sbatch were interrupted, nobody would know whether a job is left to cancel.
type queue interface {
	// submit adds a worker that may last for spareTime longer than its size needs, and returns its job ID.
	submit(size remote.JobSize, spareTime time.Duration) (id string, err error)
	// list returns the workers, including those that ended in the last few minutes.
	list() ([]queueEntry, error)
	cancel(id string) error
	// cancelPending cancels a worker unless it has started.
	cancelPending(id string) error
	cancelAll() error
	// logFile returns the path of the file with all that a worker has printed.
	logFile(id string) string
}

// A queueEntry is what squeue says of a worker.
type queueEntry struct {
	id, state, reason string
	// size is what the worker was submitted with. It is zero if the worker has another command or other
	// options than a new one would have.
	size remote.JobSize
	// stray is set if the worker looks for another server, and so can never join the run.
	stray bool
	// severalPartitions is set while the worker waits in more than one partition.
	severalPartitions bool
}

func (e queueEntry) pending() bool {
	return slices.Contains([]string{"PENDING", "CONFIGURING", "REQUEUED", "REQUEUE_FED", "REQUEUE_HOLD", "RESV_DEL_HOLD"}, e.state)
}

// interrupted reports whether the worker was ended through no fault of its own.
func (e queueEntry) interrupted() bool { return e.state == "CANCELLED" || e.state == "PREEMPTED" }

func (e queueEntry) ended() bool {
	return e.interrupted() || slices.Contains([]string{
		"COMPLETED", "FAILED", "TIMEOUT", "NODE_FAIL", "BOOT_FAIL", "DEADLINE", "OUT_OF_MEMORY", "REVOKED", "SPECIAL_EXIT",
	}, e.state)
}

// A client is the queue, reached through sbatch, squeue and scancel. It keeps no state: the next submitter finds
// the workers by their job name, and reads their sizes from their comments.
type client struct {
	jobName string
	server  string   // a hash of the server's URL
	setup   string   // a hash of command and options
	command []string // starts a worker
	options options
	dir     string // for the logs
}

// A comment is stored with each Slurm job, as JSON. The provider replaces a pending worker whose comment it
// cannot read, so Setup also serves as the format's version.
type comment struct {
	Server, Setup string
	Size          remote.JobSize
}

var jobIDLine = regexp.MustCompile(`(?m)^(\d+)(;.*)?$`) // a site's wrapper may print other lines

func (c *client) submit(size remote.JobSize, spareTime time.Duration) (string, error) {
	note, err := json.Marshal(comment{c.server, c.setup, size})
	if err != nil {
		return "", err
	}
	command := slices.Clone(c.command)
	for _, name := range slices.Sorted(maps.Keys(size.Needs.Named)) {
		command = append(command, "--resource", fmt.Sprintf("%s=%d", name, size.Needs.Named[name]))
	}
	// Slurm holds a requeued job back for minutes, so it is quicker to submit another.
	args := slices.Concat([]string{
		"--parsable", "--job-name=" + c.jobName, "--comment=" + string(note), "--nodes=1", "--ntasks=1", "--no-requeue",
		"--output=" + filepath.Join(strings.ReplaceAll(c.dir, "%", "%%"), "worker-%j.log"),
		"--wrap=" + script(command),
	}, c.options.forSize(size, spareTime), c.options)
	out, err := runCommand(context.Background(), "sbatch", args...)
	if err != nil {
		return "", err
	}
	match := jobIDLine.FindStringSubmatch(out)
	if match == nil {
		return "", fmt.Errorf("sbatch printed %.80q instead of a job ID", out)
	}
	return match[1], nil
}

// script returns a line for sh that becomes the command, so that Slurm's signals and the exit status are the
// worker's own. Single quotes keep every byte in every sh, which Bash's $'...' would not.
func script(command []string) string {
	line := "exec"
	for _, word := range command {
		line += " '" + strings.ReplaceAll(word, "'", `'\''`) + "'"
	}
	return line
}

// forSize returns the options of sbatch that ask for a worker of this size, except those that o replaces.
func (o options) forSize(size remote.JobSize, spareTime time.Duration) (args []string) {
	if o.cores() == 0 {
		args = append(args, fmt.Sprintf("--cpus-per-task=%d", size.Needs.Cores))
	}
	if size.Needs.Memory > 0 && !o.has("--mem", "--mem-per-cpu", "--mem-per-gpu") {
		args = append(args, fmt.Sprintf("--mem=%dM", divideUp(max(size.Needs.Memory, leastMemory)+workerMemory, 1<<20)))
	}
	var gres []string
	for _, name := range slices.Sorted(maps.Keys(size.Needs.Named)) {
		if name != "gpu" || !o.has("--gpus", "-G", "--gpus-per-node", "--gpus-per-task") {
			gres = append(gres, fmt.Sprintf("%s:%d", name, size.Needs.Named[name]))
		}
	}
	if len(gres) > 0 && !o.has("--gres") {
		args = append(args, "--gres="+strings.Join(gres, ","))
	}
	if size.TimeLimit > 0 && !o.setsTime() {
		// With --time-min, Slurm shortens the time to what the partition allows.
		least := size.TimeLimit + startTime
		args = append(args,
			fmt.Sprintf("--time-min=%d", minutes(least)), fmt.Sprintf("--time=%d", minutes(least+spareTime)))
	}
	return args
}

// spareTimeFor returns how much longer than necessary a worker for such jobs should last, to run more of them.
func (o options) spareTimeFor(job remote.JobSize) time.Duration {
	if job.TimeLimit == 0 || o.setsTime() {
		return 0
	}
	least := job.TimeLimit + startTime
	return max(least, leastLifetime-least)
}

func minutes(d time.Duration) int64 { return int64(divideUp(d, time.Minute)) }

func divideUp[N ~int | ~int64](a, b N) N { return (a + b - 1) / b }

func (c *client) list() (entries []queueEntry, err error) {
	out, err := runCommand(context.Background(), "squeue", append(c.selection(), "--noheader", "--all", "--states=all", "--format=%i|%T|%r|%P|%k")...)
	for line := range strings.Lines(out) {
		fields := strings.SplitN(strings.TrimSpace(line), "|", 5)
		if len(fields) < 5 {
			continue // such as the heading "CLUSTER: name"
		}
		entry := queueEntry{id: fields[0], state: fields[1], reason: fields[2]}
		entry.severalPartitions = strings.Contains(fields[3], ",")
		if note := (comment{}); json.Unmarshal([]byte(fields[4]), &note) == nil {
			if entry.stray = note.Server != c.server; note.Setup == c.setup {
				entry.size = note.Size
			}
		}
		entries = append(entries, entry)
	}
	return entries, err
}

// selection returns the options with which squeue and scancel select this workflow's workers.
func (c *client) selection() []string {
	return []string{"--name=" + c.jobName, "--user=" + strconv.Itoa(os.Getuid())}
}

func (c *client) cancel(id string) error        { return scancel(id) }
func (c *client) cancelPending(id string) error { return scancel("--state=PENDING", id) }

func (c *client) cancelAll() error {
	if err := scancel(c.selection()...); err != nil {
		return fmt.Errorf("%w; cancel the workers with \"scancel %s\"", err, naming.Quote(c.selection()...))
	}
	return nil
}

func scancel(args ...string) error {
	_, err := runCommand(context.Background(), "scancel", append([]string{"--quiet"}, args...)...)
	return err
}

func (c *client) logFile(id string) string { return filepath.Join(c.dir, "worker-"+id+".log") }

// runCommand runs one of Slurm's commands, and returns its standard output. If the command fails, the error's
// text is what it printed.
func runCommand(ctx context.Context, name string, args ...string) (string, error) {
	ctx, cancel := context.WithTimeout(ctx, commandTimeout)
	defer cancel()
	cmd := exec.CommandContext(ctx, name, args...)
	cmd.Env, cmd.SysProcAttr, cmd.WaitDelay = environment(), detached(), time.Second
	out, err := cmd.Output()
	exit, exited := errors.AsType[*exec.ExitError](err)
	switch {
	case err == nil:
		return string(out), nil
	case ctx.Err() != nil:
		return "", fmt.Errorf("%s timed out", name)
	case exited && len(exit.Stderr) > 0:
		text := strings.ReplaceAll(strings.TrimSpace(string(exit.Stderr)), name+": error: ", "")
		return "", fmt.Errorf("%s: %s", name, strings.ReplaceAll(strings.TrimPrefix(text, name+": "), "\n", "; "))
	}
	return "", fmt.Errorf("%s: %w", name, err)
}

// environment returns the environment for Slurm's commands.
func environment() []string {
	env := slices.DeleteFunc(os.Environ(), misleads)
	// Only sbatch reads this variable, and squeue and scancel must look where it submits.
	if clusters := os.Getenv("SBATCH_CLUSTERS"); clusters != "" {
		env = append(env, "SLURM_CLUSTERS="+clusters)
	}
	return env
}

// misleads reports whether an environment variable must be kept from Slurm's commands. A submitter that is itself
// a Slurm job would pass the description of its own allocation on to its workers. The user's defaults for squeue
// and scancel could hide workers.
func misleads(variable string) bool {
	name, _, _ := strings.Cut(variable, "=")
	switch prefix, _, _ := strings.Cut(name, "_"); prefix {
	case "SLURM":
		return !slices.Contains([]string{"SLURM_CONF", "SLURM_CONF_SERVER", "SLURM_CLUSTERS", "SLURM_JWT"}, name)
	case "SQUEUE", "SCANCEL":
		return true
	}
	return slices.Contains([]string{"CUDA_VISIBLE_DEVICES", "SBATCH_ARRAY_INX", "SBATCH_WAIT", "SBATCH_ERROR"}, name)
}
