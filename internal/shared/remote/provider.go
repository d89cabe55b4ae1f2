package remote

import (
	"context"
	"time"

	"github.com/tarai/tarai/internal/shared/resources"
)

// A Provider starts and stops the workers of a workflow, for example through a batch system.
//
// The submitter calls it once, on a goroutine of its own, when the run is open on the cluster. The submitter
// ends ctx when it has no more use for any worker, and waits for the Provider to return. An error fails the run.
type Provider func(ctx context.Context, run ProvidedRun) error

// A ProvidedRun is a workflow's run, as its [Provider] sees it. Its methods do not block.
type ProvidedRun interface {
	// Demand describes the run at one instant. It is called a few times a second, so its cost must not depend
	// on the number of waiting jobs.
	Demand() Demand
	// Retire gives no more jobs to the worker with this SlurmJob. The jobs that it has continue.
	Retire(slurmJob string)
	// Refuse fails the waiting jobs of this size, without retries. The reason completes the sentence "the job
	// cannot run, because".
	Refuse(size JobSize, reason string)
}

// Demand is the jobs that wait for a worker, and the workers that there are.
type Demand struct {
	Waiting  []WaitingJobs // one for each size, the most urgent first
	Workers  []WorkerState // those that are alive
	MaxCores int           // the user's cap on the cores in use; zero for none
}

// A JobSize is what a job asks of a worker.
type JobSize struct {
	Needs     resources.Amount // with at least one core
	TimeLimit time.Duration    // zero for none
}

// WaitingJobs counts the jobs of one size that are ready, and that no worker has been given.
type WaitingJobs struct {
	JobSize
	Count int
}

// A WorkerState describes a worker that has joined the run.
type WorkerState struct {
	SlurmJob string // the worker's $SLURM_JOB_ID, or ""
	Capacity resources.Amount
	Deadline time.Time // when its allocation ends; zero if that is unknown
	Busy     bool      // it has an attempt, also one of an earlier submitter, or has a result to deliver
}
