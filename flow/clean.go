package flow

import (
	"cmp"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"

	"github.com/tarai/tarai/flow/internal/executor"
	"github.com/tarai/tarai/flow/internal/journal"
	"github.com/tarai/tarai/flow/internal/steprecord"
	"github.com/tarai/tarai/internal/shared/naming"
)

// Garbage is what a journal's folder holds that no current output needs.
type Garbage struct {
	Intermediates []Leftover
	Logs          []Leftover
	AppFolders    []Leftover // the folders of apps that failed, or that were running when their run was killed
	Records       int        // how many records of apps and of recipes' steps
	Compacted     int64      // the bytes by which [Clean] shrank the journal
}

// A Leftover is a file or a folder in [Garbage].
type Leftover struct {
	Path string
	Size int64 // in bytes, with all that is in it
}

// Leftovers returns all the files and folders in g.
func (g Garbage) Leftovers() []Leftover { return slices.Concat(g.Intermediates, g.Logs, g.AppFolders) }

// Clean removes the [Garbage] from a folder that was given to [Dir], or to a recipe's run, and returns what it
// has removed. It keeps the records, intermediates and logs behind every named output that exists, and what the
// last run of each flow needs in order to resume or to be skipped. It removes only files that Tarai has named.
//
// Clean fails if a run is using the journal. It is safe to kill the process at any moment.
func Clean(dir string) (Garbage, error) {
	if _, err := os.Stat(journal.Path(dir)); errors.Is(err, fs.ErrNotExist) {
		return Garbage{}, noJournalError(dir)
	}
	before := journalSize(dir)
	j, err := journal.Open(dir, false)
	if err != nil {
		return Garbage{}, err
	}
	c, err := findGarbage(j, dir)
	if err == nil {
		err = c.remove()
	}
	if err != nil {
		return Garbage{}, errors.Join(err, j.Close())
	}
	err = j.CompactAndClose()
	c.Compacted = max(before-journalSize(dir), 0)
	return c.Garbage, err
}

// FindGarbage returns what [Clean] would remove, and changes nothing.
func FindGarbage(dir string) (Garbage, error) {
	h, err := OpenHistory(dir)
	if err != nil {
		return Garbage{}, err
	}
	c, err := findGarbage(h.journal, dir)
	return c.Garbage, errors.Join(err, h.Close())
}

func journalSize(dir string) int64 {
	stamp, _ := executor.StampOf(journal.Path(dir)) // the size is only reported
	return stamp.Size
}

// A cleaning is the plan for one call of Clean.
type cleaning struct {
	Garbage
	journal *journal.Journal
	dir     string
	changes map[string]any  // the keys to delete
	keep    map[string]bool // the intermediates and logs that are needed, by path
}

func findGarbage(j *journal.Journal, dir string) (c *cleaning, err error) {
	c = &cleaning{journal: j, changes: map[string]any{}, keep: map[string]bool{}}
	if c.dir, err = naming.CanonicalPath(cmp.Or(dir, ".") + "/"); err != nil {
		return c, err
	}
	for _, find := range []func() error{c.findApps, c.findSteps, c.findCaches, c.findFiles} {
		if err := find(); err != nil {
			return c, err
		}
	}
	return c, nil
}

// findApps sorts the records of apps into those to keep and those to delete.
func (c *cleaning) findApps() error {
	p, errProvenance := readProvenance(c.journal)
	runs, errRuns := readPastRuns(c.journal, runKey)
	obsolete, errObsolete := journal.Keys(c.journal, obsoleteKey)
	if err := cmp.Or(errProvenance, errRuns, errObsolete); err != nil {
		return err
	}
	needed := p.needed(runs, c.journal.Root().Dir())
	for key, success := range p.successes {
		if !needed[key] {
			c.changes[successKey+key], c.changes[listingKey+key] = nil, nil
			c.Records++
			continue
		}
		c.keepLog(success.Log)
		for _, out := range success.Outputs {
			c.keep[filepath.Join(c.dir, filesFolder, intermediateName(key, out.Name))] = true
		}
	}
	for path, maker := range p.makers {
		if !needed[maker] {
			c.changes[makerKey+path], c.changes[outputKey+path] = nil, nil
		}
	}
	for path := range p.published {
		if wasRemoved(path, c.journal.Root().Dir()) {
			c.changes[publishedKey+path] = nil
		}
	}
	for _, key := range obsolete {
		if !needed[key] {
			c.changes[obsoleteKey+key] = nil
		}
	}
	for _, run := range runs {
		if !slices.ContainsFunc(run.used, func(key string) bool { return needed[key] }) {
			for _, part := range run.parts {
				c.changes[part] = nil
			}
		}
	}
	return nil
}

// findSteps does the same for the records of recipes.
func (c *cleaning) findSteps() error {
	steps, err := steprecord.ReadIndex(c.journal, c.dir)
	if err != nil {
		return err
	}
	for _, key := range steps.Unneeded() {
		if c.changes[key] = nil; !slices.Contains([]string{steprecord.FinishedLabel, steprecord.EndingLabel}, filepath.Base(key)) {
			c.Records++
		}
	}
	for _, log := range steps.Logs() {
		c.keepLog(log)
	}
	return nil
}

// keepLog goes by the names of the log and of its run, because the journal's folder may have been moved by itself.
func (c *cleaning) keepLog(path string) {
	c.keep[filepath.Join(c.dir, executor.LogsFolder, filepath.Base(filepath.Dir(path)), filepath.Base(path))] = true
}

// findCaches finds the cached digests and listings of files that are gone, or that are about to be removed.
func (c *cleaning) findCaches() error {
	for _, prefix := range []string{digestKey, folderKey} {
		records, err := scanByPath[any](c.journal, prefix)
		if err != nil {
			return err
		}
		for path := range records {
			stored := intermediateAround(path)
			if wasRemoved(path, c.journal.Root().Dir()) ||
				filepath.Dir(stored) == filepath.Join(c.dir, filesFolder) && !c.keep[stored] {
				c.changes[prefix+path] = nil
			}
		}
	}
	return nil
}

// findFiles lists the folders themselves, and not the records. So it also finds what a killed run did not record,
// and it never follows a recorded path out of the journal's folder.
func (c *cleaning) findFiles() (err error) {
	// These match the names that Tarai generates. Anything else in its folders is the user's.
	var (
		intermediatePattern = regexp.MustCompile(`(?s)^[0-9a-f]{32}(\.[^.]*)?$`)
		logPattern          = regexp.MustCompile(`\.log$`)
		failedPattern       = regexp.MustCompile(`-[0-9a-f]{8,}$`)
		anyName             = regexp.MustCompile(``)
	)
	list := func(folder string, names *regexp.Regexp) (found []Leftover) {
		entries, errList := c.readDir(folder)
		err = cmp.Or(err, errList)
		for _, entry := range entries {
			if path := filepath.Join(c.dir, folder, entry.Name()); names.MatchString(entry.Name()) && !c.keep[path] {
				found = append(found, Leftover{path, bytesUnder(path)})
			}
		}
		return found
	}
	c.Intermediates = list(filesFolder, intermediatePattern)
	c.AppFolders = slices.Concat(list(executor.FailedFolder, failedPattern), list(workFolder, anyName))
	for _, run := range c.logFolders() {
		c.Logs = append(c.Logs, list(run, logPattern)...)
	}
	return err
}

// readDir lists a folder in the journal's folder, if it exists. It does not follow a link, whose target may also
// hold the files of the user, or of a copy of the project.
func (c *cleaning) readDir(folder string) ([]os.DirEntry, error) {
	path := filepath.Join(c.dir, folder)
	if info, err := os.Lstat(path); err != nil || !info.IsDir() {
		return nil, ignoreAbsent(err)
	}
	return os.ReadDir(path)
}

// logFolders returns the folder of each run's logs, relative to the journal's folder.
func (c *cleaning) logFolders() (folders []string) {
	entries, _ := c.readDir(executor.LogsFolder) // logs that cannot be listed are kept
	for _, entry := range entries {
		if entry.IsDir() {
			folders = append(folders, filepath.Join(executor.LogsFolder, entry.Name()))
		}
	}
	return folders
}

// bytesUnder returns the bytes in a file or under a folder. It follows no link, and leaves out what it cannot read.
func bytesUnder(path string) (size int64) {
	_ = filepath.WalkDir(path, func(_ string, entry fs.DirEntry, err error) error {
		if err == nil && entry.Type().IsRegular() {
			if info, err := entry.Info(); err == nil {
				size += info.Size()
			}
		}
		return nil
	})
	return size
}

// remove removes the files first, since the disk may be too full to write the journal. If it stops after that, it
// leaves records without their intermediates, which runs can cope with.
func (c *cleaning) remove() error {
	for _, leftover := range c.Leftovers() {
		if err := executor.RemoveFolder(leftover.Path); err != nil {
			return err
		}
	}
	for _, folder := range append(c.logFolders(), executor.LogsFolder, executor.FailedFolder, workFolder) {
		if info, err := os.Lstat(filepath.Join(c.dir, folder)); err == nil && info.IsDir() {
			_ = os.Remove(filepath.Join(c.dir, folder)) // it fails unless the folder is empty
		}
	}
	return putRecords(c.journal, c.changes)
}
