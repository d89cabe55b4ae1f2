package executor

import (
	"context"
	"errors"
	"slices"
	"strconv"
	"time"

	"github.com/tarai/tarai/flow/internal/schedule"
	"github.com/tarai/tarai/internal/shared/resources"
)

// A Site makes attempts at jobs. It is this machine, or a worker.
type Site interface {
	// Attempt makes one attempt at a job, as [Local.Run] does. It may call free once the command has succeeded,
	// so that the next job can start while the outputs are still on their way. Besides the errors of Local.Run,
	// it may return one that wraps [ErrWorkerLost], [ErrPreempted] or [ErrNotStarted].
	Attempt(ctx context.Context, job *Job, free func()) (Result, error)
}

// These errors mean that an attempt has no result, through no known fault of its job. They use no retry.
var (
	ErrWorkerLost = errors.New("its worker was lost")
	ErrPreempted  = errors.New("its worker was told to stop")
	ErrNotStarted = errors.New("its worker did not start it")
)

// A localSite is this machine.
type localSite struct {
	local   *Local
	devices *resources.Devices
}

// addLocalSite lets this machine run the jobs that have waited for the given time.
func (e *Executor) addLocalSite(delay time.Duration) {
	e.scheduler.AddSite(schedule.SiteSpec{
		Name: e.local.Name, Capacity: e.capacity, Local: true, Delay: delay,
		Value: localSite{&e.local, resources.NewDevices(e.capacity)},
	})
}

func (s localSite) Attempt(ctx context.Context, job *Job, _ func()) (Result, error) {
	job, release := Allot(job, s.devices)
	defer release()
	return s.local.Run(ctx, job)
}

// These environment variables tell a command what it may use.
const (
	CoresVariable  = "TARAI_CORES"
	MemoryVariable = "TARAI_MEMORY" // in bytes; set only if the job states its memory
)

// Allot returns a copy of job whose environment tells the command its share of the machine that runs it. The
// machine must have room for the job. The caller must call release when the command has ended.
//
// A job that asks for no GPU keeps the machine's list of them, since it may use one without saying so.
func Allot(job *Job, devices *resources.Devices) (_ *Job, release func()) {
	allotted := *job
	allotted.Env = append(slices.Clip(job.Env), CoresVariable+"="+strconv.Itoa(max(job.Needs.Cores, 1)))
	if job.Needs.Memory > 0 {
		allotted.Env = append(allotted.Env, MemoryVariable+"="+strconv.FormatInt(job.Needs.Memory, 10))
	}
	gpus := job.Needs.Named[resources.GPU]
	if gpus == 0 {
		return &allotted, func() {}
	}
	list, release := devices.Take(gpus)
	allotted.Env = append(allotted.Env, resources.GPUVariable+"="+list)
	return &allotted, release
}
