package journal

import (
	"bytes"
	"encoding/json"
	"strings"

	bolt "go.etcd.io/bbolt"
)

// Get returns the value of a key, or nil if the journal does not have the key.
func Get[T any](j *Journal, key string) (*T, error) {
	value, err := get[T](j, key)
	return value, j.wrapError(err)
}

func get[T any](j *Journal, key string) (value *T, err error) {
	decode := func(data []byte) error {
		if data == nil {
			return nil
		}
		return json.Unmarshal(data, &value)
	}
	j.recentMu.RLock()
	defer j.recentMu.RUnlock()
	if data, logged := j.recent.Get(key); logged {
		err = decode(data)
	} else if j.db != nil {
		err = j.db.view(func(b *bolt.Bucket) error { return decode(b.Get([]byte(key))) })
	}
	return value, err
}

// Scan returns the values of all keys that begin with prefix. The map's keys have the prefix removed.
func Scan[T any](j *Journal, prefix string) (map[string]T, error) {
	values := map[string]T{}
	return values, j.wrapError(j.each(prefix, func(rest string, data []byte) error {
		var value T
		err := json.Unmarshal(data, &value)
		values[rest] = value
		return err
	}))
}

// Keys returns the keys that begin with prefix, with the prefix removed, in no particular order.
func Keys(j *Journal, prefix string) (keys []string, err error) {
	err = j.each(prefix, func(rest string, _ []byte) error {
		keys = append(keys, rest)
		return nil
	})
	return keys, j.wrapError(err)
}

// each calls fn once for each key that begins with prefix, with the rest of the key and its value. The value is
// valid only during the call, and fn must not use the journal.
func (j *Journal) each(prefix string, fn func(rest string, data []byte) error) (err error) {
	j.recentMu.RLock()
	defer j.recentMu.RUnlock()
	j.recent.Ascend(prefix, func(key string, data []byte) bool {
		rest, found := strings.CutPrefix(key, prefix)
		if found && data != nil {
			err = fn(rest, data)
		}
		return found && err == nil
	})
	if err != nil || j.db == nil {
		return err
	}
	return j.db.view(func(b *bolt.Bucket) (err error) {
		c, start := b.Cursor(), []byte(prefix)
		for raw, data := c.Seek(start); raw != nil && bytes.HasPrefix(raw, start) && err == nil; raw, data = c.Next() {
			key := string(raw)
			if _, logged := j.recent.Get(key); !logged {
				err = fn(key[len(prefix):], data)
			}
		}
		return err
	})
}
