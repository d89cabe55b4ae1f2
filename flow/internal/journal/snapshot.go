package journal

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"time"

	bolt "go.etcd.io/bbolt"
)

// A reader cannot open the database while a run holds its lock, and must not hold a lock that would keep a run
// from starting. So it copies the database, reads the log, and then checks that no transaction was committed
// meanwhile, in the manner of a sequence lock. That is likely, because a run commits only at its checkpoints.
//
// bbolt never overwrites a page that the last committed transaction uses, and it commits by writing one of the
// two meta pages at the start of the file. If those are the same before and after, the copy therefore has all
// of one transaction, even if the next was being written. The salt has not changed either, so the log has only
// grown, and what was read of it has every Put that had returned when the reader began.

const (
	// headSize covers the meta pages, for pages of up to 64 KiB.
	headSize = 2 * 64 << 10

	snapshotTries = 40
	snapshotPause = 50 * time.Millisecond
)

var errOvertaken = errors.New("a run kept changing it while it was read")

func (j *Journal) openSnapshot() (err error) {
	log, err := j.copyFiles()
	for try := 1; errors.Is(err, errOvertaken) && try < snapshotTries; try++ {
		time.Sleep(snapshotPause)
		log, err = j.copyFiles()
	}
	if err != nil {
		return err
	}
	if err := j.migrateInMemory(); err != nil {
		return err
	}
	salt, err := j.db.salt()
	replay(log, salt, j.remember)
	return err
}

// copyFiles sets j.db to a copy of the database, and returns the log that goes with it.
func (j *Journal) copyFiles() (log []byte, err error) {
	source, err := os.Open(j.path)
	if err != nil {
		return nil, err
	}
	defer func() { _ = source.Close() }()
	head, err := readHead(source)
	if err != nil {
		return nil, err
	}
	private, err := os.CreateTemp("", "tarai-journal-")
	if err != nil {
		return nil, fmt.Errorf("copying it to read it: %v", err) //nolint:errorlint // it must not pass for a missing journal
	}
	temporary := private.Name()
	if os.Remove(temporary) == nil { // so that a killed reader leaves nothing; Windows refuses
		temporary = ""
	}
	defer func() {
		if err != nil {
			_, _ = private.Close(), os.Remove(temporary)
		}
	}()

	if _, err = private.Write(head); err == nil {
		_, err = io.Copy(private, source)
	}
	if err == nil {
		if log, err = os.ReadFile(j.path + walSuffix); errors.Is(err, fs.ErrNotExist) {
			err = nil
		}
	}
	if !startsWith(j.path, head) {
		return nil, errOvertaken
	} else if err != nil {
		return nil, err
	}
	openPrivate := func(string, int, os.FileMode) (*os.File, error) { return private, nil }
	if j.db, err = openDatabase(private.Name(), &bolt.Options{ReadOnly: true, OpenFile: openPrivate}); err != nil {
		return nil, err
	}
	j.db.temporary = temporary
	return log, nil
}

func readHead(f *os.File) ([]byte, error) { return io.ReadAll(io.LimitReader(f, headSize)) }

// startsWith reports whether the file at path has this head now. It opens the file anew, because only that makes
// a network file system drop what it has cached.
func startsWith(path string, head []byte) bool {
	f, err := os.Open(path)
	if err != nil {
		return false
	}
	defer func() { _ = f.Close() }()
	now, err := readHead(f)
	return err == nil && bytes.Equal(now, head)
}
