package executor

import (
	"fmt"
	"os"
	"strings"
	"time"

	"github.com/tarai/tarai/flow/internal/container"
	"github.com/tarai/tarai/flow/internal/schedule"
	"github.com/tarai/tarai/internal/shared/localpath"
	"github.com/tarai/tarai/internal/shared/resources"
)

// A Job is one command to run. The file names in it are relative to the folder in which it runs.
//
// Job, [Input], [Result] and [Output] travel to and from workers, so their field names are a wire format.
type Job struct {
	// ID is optional. It must be the same for this job in every run, and differ from every other job's.
	// Processes that a successful attempt in Dir leaves running are killed when a job with its ID next
	// starts.
	ID string
	// Key is optional. Jobs with the same Key are interchangeable: if a submitter is killed, the next one takes
	// the result of the attempt that a worker has finished or is still running under that Key.
	Key  string
	Name string // for messages, logs and the timeline; it need not be unique
	Kind string `cbor:"-"` // what it has in common with similar jobs, such as the name of its stage

	Needs     resources.Amount // zero cores means one
	Elastic   Elastic          `cbor:"-"`
	TimeLimit time.Duration    // for each attempt; zero for none
	// Expected estimates the job's own time, and Remaining the longest path from its start to the end of the
	// run. Among the jobs that are ready, the one with the greatest Remaining starts first.
	// Expected is zero if the time is unknown.
	Expected, Remaining time.Duration `cbor:"-"`
	// Created is optional. Among jobs with equal Remaining, the one that was created first starts first.
	Created time.Time `cbor:"-"`
	// MayFail says that a failure is one of the job's usual results, as it is for a test. Such a failure is no
	// sign of a broken site.
	MayFail bool `cbor:"-"`

	Command []string
	Script  string `cbor:"-"` // the command as the user wrote it, for the log; empty if that is Command
	// Direct, if not nil, does the same as Command without a shell. It may be run in Command's place.
	Direct []string
	// Env and EnvDefaults are NAME=value pairs. They are the only variables that travel to a worker. Env
	// overrides the environment of the machine that runs the job. EnvDefaults apply only to names that the
	// machine's environment lacks.
	Env, EnvDefaults []string
	// CleanEnv keeps the machine's environment from the command, except for PATH and the list of its GPUs.
	CleanEnv bool
	// Container, if not nil, is where the command runs. The job must have a fresh folder.
	Container *container.Spec
	// SuccessStatuses are the exit statuses that count as a success. If there are none, only 0 does.
	SuccessStatuses []int
	// Dir is the folder to run in, which all machines must share. If it is empty, the job runs in a fresh
	// folder that holds only its Inputs.
	Dir string
	// Subdir, if it is not empty, is the folder inside the fresh one in which the command starts.
	Subdir string
	// Stdin, Stdout and Stderr are files for the standard streams, or empty. The last two may be the same.
	Stdin, Stdout, Stderr string

	Inputs    []Input
	Literals  []Literal
	InFolders []string // folders that must exist, even if no input is in them
	Outputs   []string // files that the command must write
	Folders   []string // folders in which every file that the command writes is an output
	Trees     []string // folders that the command must fill, each of which is one output
	// WorkFolder, if it is not empty, is a folder that is one output whatever it holds. It gets a [Listing].
	WorkFolder string
	// Watch lists files in Dir whose sizes a worker notes when the command ends. A submitter that picks up the
	// result can then tell whether they have been removed since.
	Watch []string
	// ProgramDigest is the digest of the file Command[0], if that file is to be sent to workers.
	ProgramDigest string
	Capture       bool    // whether standard output goes to Result.Stdout
	Lock          jobLock // set by the Executor
}

// An Input is a file that a job finds in its folder.
type Input struct {
	Name, Digest string
	Path         string `cbor:"-"` // where the file is on this machine
	Executable   bool   // set when it is sent to a worker
	Tree         bool   // it is a folder, and Digest covers everything in it
	Writable     bool   // the job gets a copy, and not a link
}

// A Literal is a file in a job's folder whose content is part of the job.
type Literal struct{ Name, Text string }

// Elastic says which of a job's needs are cut down if no site is large enough.
type Elastic = schedule.Elastic

// A Result is the outcome of one attempt at a job.
type Result struct {
	Site       string // the name of the machine or worker that ran it; empty if no site could
	Began      time.Time
	Took       time.Duration
	Failure    string // empty if it succeeded
	ExitStatus int    // -1 if the command did not start, or a signal ended it
	Stderr     string // the end of its standard error
	Stdout     string // the end of its standard output, with Job.Capture
	Outputs    []Output
	Folder     string `cbor:"-"` // holds the outputs; the caller must remove it

	PeakMemory   int64         // in bytes; zero if it is unknown
	CPU          time.Duration // the processor time of the command and its children
	TimedOut     bool          // it was ended for exceeding Job.TimeLimit
	Log          string        `cbor:"-"` // the file with all that it printed; empty if it succeeded in silence
	LogError     string        `cbor:"-"` // why the log is incomplete or missing, if it is
	FailedFolder string        `cbor:"-"` // where a failed attempt's fresh folder is kept
	PickedUp     bool          `cbor:"-"` // an earlier submitter started it
	Sizes        []int64       // of the files in Job.Watch, if a worker ran it; see SizesOf

	ImageID     string // of the image in which it ran, if any
	NoContainer string // why the site could not provide Job.Container; empty if it could
}

// An Output is a file that a job has written.
type Output struct {
	Name, Digest string
	Executable   bool
	Tree         bool     // it is one of Job.Trees, or Job.WorkFolder
	Listing      *Listing // set only for Job.WorkFolder
}

func isExecutable(info os.FileInfo) bool { return info.Mode()&0o100 != 0 }

// Explain describes a failed result for the user, with the command, the last lines of its standard error,
// and the paths of its log and its folder.
func (r Result) Explain(command string, attempts int) string {
	text := r.Failure
	if r.Site != "" {
		text += " on " + r.Site
		if attempts > 1 {
			text += fmt.Sprintf(", in the last of %d attempts", attempts)
		}
	}
	text += "\n  command: " + strings.TrimSpace(command)
	if stderr := strings.TrimSpace(r.Stderr); stderr != "" {
		lines := strings.Split(stderr, "\n")
		text += "\n  stderr: " + strings.Join(lines[max(len(lines)-10, 0):], "\n          ")
	}
	if r.Log != "" {
		text += "\n  log: " + localpath.Short(r.Log)
	}
	if r.LogError != "" {
		text += "\n  the log is incomplete: " + r.LogError
	}
	if r.FailedFolder != "" {
		text += "\n  folder: " + localpath.Short(r.FailedFolder)
	}
	return text
}
