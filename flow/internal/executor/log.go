package executor

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"log/slog"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"time"
	"unicode"

	"github.com/dustin/go-humanize"

	"github.com/tarai/tarai/internal/shared/naming"
)

// LogsFolder is the folder in [Local.StateDir] that has a folder of logs for each run. Their names sort by time.
const LogsFolder = "tarai-logs"

// A Log is the text file that holds all that one attempt prints, between a header and a line that says how it
// ended. The file is created by the first write, or by [Log.Finish] after a failure, so a silent success costs
// nothing. A Log is safe for concurrent use.
type Log struct {
	local *Local
	job   *Job
	site  string
	began time.Time

	mu       sync.Mutex
	path     string   // empty until the file is created
	file     *os.File // nil until then, and after Finish
	midLine  bool     // the file does not end with a newline
	finished bool
	err      error // the first error; nothing is written after it
}

// NewLog returns the log of an attempt at a job that begins now, on the named site.
func (l *Local) NewLog(job *Job, site string) *Log {
	return &Log{local: l, job: job, site: site, began: time.Now()}
}

// Write appends p to the log, also after Finish. It never fails, because hours of work are worth more than their
// log: a failure to write causes a warning.
func (g *Log) Write(p []byte) (int, error) {
	g.mu.Lock()
	defer g.mu.Unlock()
	g.write(p)
	return len(p), nil
}

func (g *Log) write(p []byte) {
	if g.err != nil || len(p) == 0 || g.local.StateDir == "" {
		return
	}
	var err error
	if g.path == "" {
		if g.file, err = g.local.logs.create(g.local.StateDir, fileNameOf(g.job)); err == nil {
			g.path, p = g.file.Name(), append(g.header(), p...)
		}
	} else if g.file == nil {
		g.file, err = os.OpenFile(g.path, os.O_WRONLY|os.O_APPEND, 0)
	}
	if err == nil {
		_, err = g.file.Write(p)
		g.midLine = !bytes.HasSuffix(p, []byte{'\n'})
	}
	if g.finished && g.file != nil { // few logs are written to after Finish, so none stays open
		err, g.file = cmp.Or(err, g.file.Close()), nil
	}
	if g.err = err; err != nil {
		g.local.warnOfLog(g.job, err)
	}
}

func (g *Log) header() (text []byte) {
	if g.job.Name != "" {
		text = appendField(text, "job", g.job.Name)
	}
	text = appendField(text, "command", cmp.Or(strings.TrimSpace(g.job.Script), naming.Quote(Shown(g.job.Command)...)))
	text = appendField(text, "site", g.site)
	return appendField(text, "began", g.began.Format(time.RFC3339))
}

// appendField appends one of the lines that Tarai adds to a log. Each begins with "# ".
func appendField(text []byte, name, value string) []byte {
	return fmt.Appendf(text, "# %s: %s\n", name, strings.ReplaceAll(value, "\n", "\n#   "))
}

// Finish ends the log of an attempt that gave r and err, as [Local.RunWith] returns them. It returns them as
// [Local.Run] does: with the log's path, and with a failed attempt's folder moved to Result.FailedFolder.
func (g *Log) Finish(r Result, err error) (Result, error) {
	errFolder := g.local.settleFolder(g.job, &r, err != nil)
	g.mu.Lock()
	defer g.mu.Unlock()
	g.finished = true
	if g.path != "" || err == nil && r.Failure != "" {
		var text []byte
		if g.midLine {
			text = append(text, '\n')
		}
		g.write(appendField(text, "ended", describeEnd(r, err)))
	}
	if g.file != nil { // a write has failed
		_, g.file = g.file.Close(), nil
	}
	if r.Log = g.path; g.err != nil {
		r.LogError = g.err.Error()
	}
	if errFolder != nil {
		g.local.warn(fmt.Sprintf("the folder of a failed attempt at %s: %v", fileNameOf(g.job), errFolder))
	}
	return r, err
}

func describeEnd(r Result, err error) string {
	if err != nil {
		return "interrupted: " + err.Error()
	}
	text := fmt.Sprintf("%s, after %v", cmp.Or(r.Failure, "succeeded"), r.Took.Round(time.Millisecond))
	if r.CPU > 0 {
		text += fmt.Sprintf("; processor time %v", r.CPU.Round(time.Millisecond))
	}
	if r.PeakMemory > 0 {
		text += "; peak memory " + humanize.IBytes(uint64(r.PeakMemory))
	}
	return text
}

// warnOfLog reports that a log is incomplete. A full disk fails every log, so it reports only the first.
func (l *Local) warnOfLog(job *Job, err error) {
	if !l.logs.warned.Swap(true) {
		l.warn(fmt.Sprintf("the log of %s is incomplete, and later logs may be: %v", fileNameOf(job), err))
	}
}

func (l *Local) warn(message string) {
	if l.Warn != nil {
		l.Warn(message)
	} else {
		slog.Warn("tarai: " + message)
	}
}

// A logFolder is the folder of one run's logs. It is made when the first log is.
type logFolder struct {
	mu      sync.Mutex
	path    string       // empty until it is made
	repeats atomic.Int64 // how many logs have found their name taken
	warned  atomic.Bool
}

// create creates the file NAME.log, or NAME.N.log if that exists. N grows through the run, so a job's attempts
// are in order, and no count is kept for each name.
func (d *logFolder) create(stateDir, name string) (*os.File, error) {
	dir, err := d.ensure(stateDir)
	if err != nil {
		return nil, err
	}
	for file := name + ".log"; ; file = fmt.Sprintf("%s.%d.log", name, d.repeats.Add(1)+1) {
		f, err := os.OpenFile(filepath.Join(dir, file), os.O_WRONLY|os.O_CREATE|os.O_EXCL|os.O_APPEND, 0o666)
		if !errors.Is(err, fs.ErrExist) {
			return f, err
		}
	}
}

// ensure returns the folder's absolute path. It makes the folder if necessary, also if the user has removed it
// during the run.
func (d *logFolder) ensure(stateDir string) (string, error) {
	d.mu.Lock()
	defer d.mu.Unlock()
	if d.path == "" {
		// Only one run uses a journal at a time, and none is as short as a millisecond.
		path, err := filepath.Abs(filepath.Join(stateDir, LogsFolder, time.Now().UTC().Format("2006-01-02T15.04.05.000Z")))
		if err != nil {
			return "", err
		}
		d.path = path
	}
	return d.path, os.MkdirAll(d.path, 0o777)
}

// fileNameOf returns a job's name, or else its program's, in a form that is safe as a file name on every
// system, and needs no quotes in a shell. Different jobs may have the same one.
func fileNameOf(job *Job) string {
	const longest = 100 // bytes, of the 255 that file systems allow
	name := job.Name
	if name == "" && len(job.Command) > 0 {
		name = filepath.Base(job.Command[0])
	}
	words := strings.FieldsFunc(name, func(r rune) bool {
		return !unicode.In(r, unicode.Letter, unicode.Mark, unicode.Number) && !strings.ContainsRune("._-", r)
	})
	name = strings.TrimLeft(strings.Join(words, "_"), "._-")
	name = strings.ToValidUTF8(name[:min(len(name), longest)], "")
	if !filepath.IsLocal(name) { // it is empty, or a device on Windows
		name = strings.TrimSuffix("job_"+name, "_")
	}
	return name
}
