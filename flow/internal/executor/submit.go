package executor

import (
	"cmp"
	"context"
	"errors"
	"sync"
	"time"

	"github.com/tarai/tarai/flow/internal/dispatch"
	"github.com/tarai/tarai/flow/internal/schedule"
	"github.com/tarai/tarai/internal/shared/delay"
	"github.com/tarai/tarai/internal/shared/remote"
	"github.com/tarai/tarai/internal/shared/resources"
	"github.com/tarai/tarai/sched"
)

// A submitter is an Executor's part in a run on a cluster. It makes each worker a site of the scheduler.
type submitter struct {
	link       remote.Link
	dispatcher *dispatch.Dispatcher
	scheduler  *schedule.Scheduler
	local      *Local // keeps the logs and the outputs
	maxCores   int    // Config.Jobs
	uploads    uploads
	pickUps    pickUps
}

// submit opens the run on the cluster, calls fn, and ends the run. fn's context ends if the run is lost.
func (e *Executor) submit(ctx context.Context, fn func(context.Context, *Executor) error) error {
	options, err := clusterOptions(e.config.Pool)
	if err != nil {
		return err
	}
	var link remote.Link
	if sched.Blocking(ctx, func() { link, err = openOwnRun(ctx, options.Link, e.config.AttemptsDir) }); err != nil {
		return err
	}
	defer sched.Blocking(ctx, link.Close)
	running, fail := context.WithCancelCause(link.WithBlobs(ctx))
	defer fail(nil)

	// The background work goes on after an interrupt, until fn has returned and the workers have stopped their commands.
	background, stop := context.WithCancel(context.WithoutCancel(running))
	defer stop()
	s := &submitter{link: link, scheduler: e.scheduler, local: &e.local, maxCores: e.config.Jobs}
	if sched.Blocking(ctx, func() { err = s.open(running, e.config.Manifest) }); err != nil {
		return err
	}
	e.submitter, e.tries = s, link.Settings().Tries
	if !link.Settings().SubmitOnly {
		e.addLocalSite(0)
	} else if e.config.Replicate > 0 {
		e.addLocalSite(e.config.Replicate)
	}

	var tasks sync.WaitGroup
	var errProvider error
	tasks.Go(func() {
		fail(link.Watch(background))
		s.dispatcher.Disconnect()
	})
	tasks.Go(func() { s.abortOrphansInTheWay(background, e.config.warn) })
	if options.Provider != nil {
		e.scheduler.ExpectLargerSites()
		tasks.Go(func() {
			if err := options.Provider(background, s); err != nil && !errors.Is(err, background.Err()) {
				errProvider = err
				fail(err)
			}
		})
	} else if e.config.NoWorker != nil && e.config.Replicate == 0 && link.Settings().SubmitOnly {
		tasks.Go(func() { s.watchForWorkers(background, e.config.NoWorker) })
	}
	closeRun := sync.OnceFunc(func() {
		fail(nil)
		s.dispatcher.Close()
		stop()
		tasks.Wait()
		s.uploads.running.Wait()
	})
	defer sched.Blocking(ctx, closeRun) // fn may panic

	if err = fn(running, e); err != nil && ctx.Err() == nil && running.Err() != nil {
		err = context.Cause(running) // and not what a job made of it
	}
	sched.Blocking(ctx, closeRun)
	return cmp.Or(err, errProvider)
}

// open starts to listen to the workers. Uploads end with ctx.
func (s *submitter) open(ctx context.Context, manifest string) (err error) {
	if err := freeManifest(ctx, manifest); err != nil {
		return err
	}
	s.uploads = uploads{link: s.link, ctx: ctx, byDigest: map[string]*pendingUpload{}}
	s.pickUps.claimed = map[string]*dispatch.Attempt{}
	s.pickUps.stored = sync.OnceValues(func() (map[string]bool, error) { return s.link.Keys(ctx, resultsTable) })
	s.dispatcher, err = dispatch.Open(ctx, s.link, func(w *dispatch.Worker, busy resources.Amount) dispatch.Site {
		return s.scheduler.AddSite(schedule.SiteSpec{
			Name: w.Site, Capacity: w.Capacity, Busy: busy, Deadline: w.Deadline, Value: workerSite{s, w},
		})
	})
	return err
}

// prepare is called before a job that could not be picked up waits for a site. It does nothing if s is nil.
func (s *submitter) prepare(ctx context.Context, job *Job) error {
	if s != nil && s.link.Settings().SubmitOnly {
		s.uploads.prefetch(filesToSend(job))
	}
	if s.isResumed() {
		return s.void(ctx, job)
	}
	return nil
}

// watchForWorkers calls warn once for each period in which jobs wait and there is no worker, until ctx ends.
func (s *submitter) watchForWorkers(ctx context.Context, warn func()) {
	const every = 2 * time.Second // long enough to hear from any live worker
	for alone := 0; delay.For(ctx, every); {
		if len(s.dispatcher.Workers()) > 0 || len(s.scheduler.Waiting()) == 0 {
			alone = 0
		} else if alone++; alone == 2 {
			warn()
		}
	}
}

// abortOrphansInTheWay aborts the unclaimed attempts of earlier submitters once jobs have waited for a minute beside
// them. They are not aborted sooner, because a workflow may take a while to reach their jobs. It runs until ctx ends.
func (s *submitter) abortOrphansInTheWay(ctx context.Context, warn func(string)) {
	const step, warnAfter, patience = time.Second, 5 * time.Second, time.Minute
	for waited := time.Duration(0); s.isResumed() && delay.For(ctx, step); {
		if !s.dispatcher.HasOrphans() || len(s.scheduler.Waiting()) == 0 {
			continue
		}
		switch waited += step; waited {
		case warnAfter:
			warn("jobs are waiting behind commands of the run that was killed; those are stopped in a minute, unless this run needs them")
		case patience:
			s.dispatcher.AbortOrphans()
			waited = 0
		}
	}
}

// Demand implements [remote.ProvidedRun].
func (s *submitter) Demand() remote.Demand {
	d := remote.Demand{Workers: s.dispatcher.Workers(), MaxCores: s.maxCores}
	for _, w := range s.scheduler.Waiting() {
		d.Waiting = append(d.Waiting, remote.WaitingJobs{JobSize: remote.JobSize{Needs: w.Needs, TimeLimit: w.TimeLimit}, Count: w.Count})
	}
	return d
}

// Retire implements [remote.ProvidedRun].
func (s *submitter) Retire(slurmJob string) { s.dispatcher.Retire(slurmJob) }

// Refuse implements [remote.ProvidedRun].
func (s *submitter) Refuse(size remote.JobSize, reason string) {
	s.scheduler.Refuse(size.Needs, size.TimeLimit, reason)
}
