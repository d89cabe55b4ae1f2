package monitor

import (
	"bytes"
	_ "embed" // for the page, its style and its script
	"errors"
	"fmt"
	"html/template"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"sync"
	"time"

	"github.com/tarai/tarai/internal/shared/durable"
	"github.com/tarai/tarai/internal/shared/naming"
	"github.com/tarai/tarai/internal/shared/pagestyle"
)

var (
	//go:embed timeline.html
	pageSource string
	//go:embed timeline.css
	pageStyle template.CSS
	//go:embed timeline.js
	pageScript template.JS

	pageTemplate = sync.OnceValue(func() *template.Template { return template.Must(template.New("timeline").Parse(pageSource)) })
)

// pageStart is how every timeline page begins.
const pageStart = `<!DOCTYPE html><html lang="en" data-tarai="timeline">`

// checkTimelinePath returns the canonical form of path, if a page can be written there without destroying anything
// but an earlier page. It leaves an earlier page as it is.
func checkTimelinePath(path string) (string, error) {
	path, err := naming.CanonicalPath(path)
	if err != nil {
		return "", err
	}
	if err := checkReplaceable(path); err != nil {
		return "", err
	}
	if err := durable.MkdirAll(filepath.Dir(path)); err != nil {
		return "", err
	}
	trial, err := os.CreateTemp(filepath.Dir(path), ".tarai-")
	if err != nil {
		return "", err
	}
	return path, errors.Join(trial.Close(), os.Remove(trial.Name()))
}

// checkReplaceable returns an error if path holds anything but a page or an empty file.
func checkReplaceable(path string) error {
	info, err := os.Lstat(path)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return nil
	case err == nil && (!info.Mode().IsRegular() || info.Size() > 0 && !isPage(path)):
		return errors.New("it exists and is not a timeline, so it will not be replaced")
	}
	return err
}

func isPage(path string) bool {
	f, err := os.Open(path)
	if err != nil {
		return false
	}
	defer func() { _ = f.Close() }()
	start, _ := io.ReadAll(io.LimitReader(f, int64(len(pageStart))))
	return string(start) == pageStart
}

// timelineInterval is the least time between two writings of the page during a run.
const timelineInterval = 10 * time.Second

// refreshTimeline rewrites the page until the Monitor closes, so that the user can watch a long run, and so that a
// run that is killed leaves a recent page. It spends at most a hundredth of its time writing. It ignores errors,
// because Close writes the page once more and reports them.
func (m *Monitor) refreshTimeline() {
	for wait := timelineInterval; m.sleep(wait); {
		began := time.Now()
		_ = m.writeTimeline(false, nil)
		wait = max(timelineInterval, 100*time.Since(began))
	}
}

// writeTimeline replaces the page atomically. If the run has ended, runErr is its error.
func (m *Monitor) writeTimeline(ended bool, runErr error) error {
	m.mu.Lock()
	s, attempts := m.snapshotLocked(), make([]Attempt, 0, len(m.attempts))
	for _, a := range m.attempts {
		if a.result.Status != AttemptNotStarted {
			attempts = append(attempts, *a)
		}
	}
	m.mu.Unlock()

	var text bytes.Buffer
	err := pageTemplate().Execute(&text, struct {
		Title, Began, Summary string
		Ended                 bool
		Error                 error
		Style                 template.CSS
		Script                template.JS
		Data                  *pageData
	}{
		m.opts.Title, m.began.Format("2006-01-02 15:04:05 MST"), s.summary(), ended, runErr,
		pagestyle.Base + pageStyle, pageScript, newPageData(attempts, s.elapsed, ended, filepath.Dir(m.opts.Timeline)),
	})
	if err == nil {
		err = checkReplaceable(m.opts.Timeline) // a command may have written its output there
	}
	if err == nil {
		err = durable.WriteFile(m.opts.Timeline, text.Bytes())
	}
	if err != nil {
		return fmt.Errorf("write the timeline %s: %w", m.opts.Timeline, err)
	}
	return nil
}
