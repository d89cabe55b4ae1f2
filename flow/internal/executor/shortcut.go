package executor

import "sync"

// shortcuts decides which jobs skip their shell, and run Job.Direct.
//
// That saves half a millisecond, which matters only to a brief command. And it has one effect that the syntax
// of a command cannot rule out: the program leads its session, as it does under most shells but not under
// Debian's dash, and so cannot make a process group of its own. So the shell is skipped only once a job of the same
// kind and program has succeeded within briefCommand.
type shortcuts struct {
	brief sync.Map // a set of briefKey
}

type briefKey struct{ kind, program string }

// directCommand returns the command to try before job.Command, or nil.
func (s *shortcuts) directCommand(job *Job) []string {
	if len(job.Direct) == 0 {
		return nil
	} else if _, brief := s.brief.Load(briefKey{job.Kind, job.Direct[0]}); !brief {
		return nil
	}
	return job.Direct
}

// noteBrief records that job has succeeded within briefCommand.
func (s *shortcuts) noteBrief(job *Job) {
	if len(job.Direct) > 0 {
		s.brief.LoadOrStore(briefKey{job.Kind, job.Direct[0]}, nil)
	}
}
