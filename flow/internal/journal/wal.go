package journal

import (
	"bytes"
	"encoding/binary"
	"errors"
	"hash/crc32"
	"io"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/tarai/tarai/internal/shared/durable"
)

// The write-ahead log is a sequence of records, each of which holds one batch:
//
//	record = length checksum change...
//	change = length key length value
//
// The numbers have 32 bits and are little-endian. A record's length counts the bytes of its changes. An empty
// value deletes its key. The checksum is the CRC-32C of the database's salt followed by the changes.
//
// The invariant is that the journal's content is the database, changed by the log's records up to the first one
// that is not valid. A record is synced before the next is begun, so a crash can spoil only the last, whose Put
// has not returned. A checkpoint stores a new salt in the transaction that stores the log's changes. That makes
// all the records invalid at the instant at which they become redundant, and the log is then overwritten from
// its start. For the same reason, a log has no effect on another database.

const (
	walSuffix = "-wal"
	// walLimit bounds the log, and so the memory that its changes take.
	walLimit = 16 << 20
	// walGrowth is how many zeros are written after a record that extends the file. Syncing a record that
	// overwrites them is quicker, because the file system need not record a new size and new blocks.
	walGrowth = 64 << 10

	numberSize = 4
	headerSize = 2 * numberSize
)

var castagnoli = crc32.MakeTable(crc32.Castagnoli)

// A wal is a write-ahead log that is open for writing.
type wal struct {
	path     string
	file     *os.File // nil until there is a file
	salt     []byte
	size     int   // of the valid records
	capacity int   // the size of the file
	limit    int   // walLimit, except in tests
	failure  error // if not nil, no record may be added before a checkpoint succeeds
}

// openWAL opens the log at path, and passes the changes of each of its records to apply.
func openWAL(path string, salt []byte, apply func([]change)) (*wal, error) {
	w := &wal{path: path, salt: salt, limit: walLimit}
	file, err := os.OpenFile(path, os.O_RDWR, 0)
	if errors.Is(err, fs.ErrNotExist) {
		return w, nil
	} else if err != nil {
		return nil, err
	}
	// The writer may have been killed before it synced the last record, on which this run will rely.
	data, err := io.ReadAll(file)
	if err = errors.Join(err, file.Sync(), durable.SyncDir(filepath.Dir(path))); err == nil {
		w.file, w.size, w.capacity = file, replay(data, salt, apply), len(data)
		if hasLaterRecord(data[w.size:], salt) {
			err = errDamaged("a record in " + filepath.Base(path) + " has the wrong checksum")
		}
	}
	if err != nil {
		return nil, errors.Join(err, file.Close())
	}
	return w, nil
}

// replay passes the changes of each valid record to apply, and returns the size of those records.
func replay(log, salt []byte, apply func([]change)) (size int) {
	for {
		changes, n := parseRecord(log[size:], salt)
		if changes == nil {
			return size
		}
		apply(changes)
		size += n
	}
}

// hasLaterRecord reports whether a valid record follows the invalid one at the start of log. No crash leaves
// a log like that.
func hasLaterRecord(log, salt []byte) bool {
	_, n := parseRecord(log, salt)
	later, _ := parseRecord(log[n:], salt)
	return later != nil
}

// parseRecord returns the changes of the record at the start of log, or nil if it is not valid. It also returns
// the size that the record claims to have, or 0 if log is shorter than that.
func parseRecord(log, salt []byte) (changes []change, size int) {
	if len(log) < headerSize || uint64(binary.LittleEndian.Uint32(log)) > uint64(len(log)-headerSize) {
		return nil, 0
	}
	size = headerSize + int(binary.LittleEndian.Uint32(log))
	body := log[headerSize:size]
	if binary.LittleEndian.Uint32(log[numberSize:]) != checksum(salt, body) {
		return nil, size
	}
	for len(body) > 0 {
		key, rest, okKey := cutField(body)
		value, rest, okValue := cutField(rest)
		if !okKey || !okValue {
			return nil, size
		}
		c := change{key: string(key)}
		if len(value) > 0 {
			c.value = bytes.Clone(value)
		}
		changes, body = append(changes, c), rest
	}
	return changes, size
}

// cutField splits data after a length and that many bytes.
func cutField(data []byte) (field, rest []byte, ok bool) {
	if len(data) < numberSize || uint64(binary.LittleEndian.Uint32(data)) > uint64(len(data)-numberSize) {
		return nil, nil, false
	}
	end := numberSize + int(binary.LittleEndian.Uint32(data))
	return data[numberSize:end], data[end:], true
}

func checksum(salt, body []byte) uint32 {
	return crc32.Update(crc32.Checksum(salt, castagnoli), castagnoli, body)
}

func recordSize(changes []change) int {
	size := headerSize
	for _, c := range changes {
		size += 2*numberSize + len(c.key) + len(c.value)
	}
	return size
}

func formatRecord(changes []change, salt []byte) []byte {
	record := make([]byte, headerSize, recordSize(changes))
	for _, c := range changes {
		record = append(binary.LittleEndian.AppendUint32(record, uint32(len(c.key))), c.key...)
		record = append(binary.LittleEndian.AppendUint32(record, uint32(len(c.value))), c.value...)
	}
	binary.LittleEndian.PutUint32(record, uint32(len(record)-headerSize))
	binary.LittleEndian.PutUint32(record[numberSize:], checksum(salt, record[headerSize:]))
	return record
}

// hasRoomFor reports whether the changes may be appended. If not, they need a checkpoint.
func (w *wal) hasRoomFor(changes []change) bool {
	return w.failure == nil && recordSize(changes) <= w.limit-w.size
}

// append adds a record with the changes, and syncs it.
func (w *wal) append(changes []change) error {
	if len(changes) == 0 {
		return nil
	}
	if w.file == nil {
		if w.failure = w.create(); w.failure != nil {
			return w.failure
		}
	}
	record := formatRecord(changes, w.salt)
	end := w.size + len(record)
	if end > w.capacity {
		record, w.capacity = append(record, make([]byte, walGrowth)...), end+walGrowth
	}
	if _, w.failure = w.file.WriteAt(record, int64(w.size)); w.failure == nil {
		w.failure = durable.SyncData(w.file)
	}
	if w.failure == nil {
		w.size = end
	}
	return w.failure
}

// create creates the log's file, for the same users as the database.
func (w *wal) create() error {
	database, err := os.Stat(w.path[:len(w.path)-len(walSuffix)])
	if err != nil {
		return err
	}
	if w.file, err = os.OpenFile(w.path, os.O_RDWR|os.O_CREATE, database.Mode().Perm()); err != nil {
		return err
	}
	_ = w.file.Chmod(database.Mode().Perm()) // undoes the umask; fails on file systems without permissions
	return durable.SyncDir(filepath.Dir(w.path))
}

// restart empties the log, after a checkpoint has stored salt.
func (w *wal) restart(salt []byte) { w.salt, w.size, w.failure = salt, 0, nil }

// remove closes and removes the log's file, which must have no records that matter.
func (w *wal) remove() error {
	if w.file == nil {
		return nil
	}
	err := errors.Join(w.close(), os.Remove(w.path))
	if errors.Is(err, fs.ErrNotExist) {
		return nil // the folder was moved or removed during the run
	}
	return err
}

// close closes the log's file, and refuses further records.
func (w *wal) close() error {
	file := w.file
	if w.file, w.size, w.failure = nil, 0, fs.ErrClosed; file == nil {
		return nil
	}
	return file.Close()
}
