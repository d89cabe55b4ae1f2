package executor

import "github.com/tarai/tarai/internal/shared/resources"

// WhyUnfit tells ahead of a job's turn why it could not run on this machine, or returns "" if it could. On a
// cluster it always returns "", because the workers may change before then.
func (c Config) WhyUnfit(needs resources.Amount) string {
	if c.Pool != nil || needs.Fits(resources.Amount{Cores: 1}) {
		return ""
	}
	return c.schedulerOptions().WhyUnfit(needs, c.localCapacity())
}

// WarnIfUnfit warns of a job that could not run on this machine, so that the user does not learn of it only when
// the jobs before it have run. It warns once for each kind of job, and does nothing on a cluster or if e is nil.
func (e *Executor) WarnIfUnfit(job *Job) {
	if e == nil || e.config.Pool != nil {
		return
	}
	if reason := e.config.schedulerOptions().WhyUnfit(job.Needs, e.capacity); reason != "" {
		if _, warned := e.warnedUnfit.LoadOrStore(job.Kind, nil); !warned {
			e.config.Monitor.Warnf("%s will fail if it has to run, because %s", job.Name, reason)
		}
	}
}
