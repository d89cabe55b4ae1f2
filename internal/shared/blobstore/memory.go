package blobstore

import (
	"bytes"
	"context"
	"sync"
)

// Memory is a [Store] in this process's memory.
type Memory struct {
	mu          sync.Mutex
	uploads     map[string]map[int64][]byte
	heads       map[string]versioned
	lastVersion uint64
}

type versioned struct {
	record  []byte
	version uint64
}

// NewMemory returns an empty store.
func NewMemory() *Memory {
	return &Memory{uploads: map[string]map[int64][]byte{}, heads: map[string]versioned{}}
}

// Len returns the number of chunks and heads in the store.
func (m *Memory) Len() int {
	m.mu.Lock()
	defer m.mu.Unlock()
	n := len(m.heads)
	for _, chunks := range m.uploads {
		n += len(chunks)
	}
	return n
}

// locked checks id and ctx, and then calls op with m.mu held.
func (m *Memory) locked(ctx context.Context, id string, op func() error) error {
	if !ValidID(id) {
		return ErrBadID
	}
	if ctx.Err() != nil {
		return context.Cause(ctx)
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	return op()
}

// PutChunk implements [Store].
func (m *Memory) PutChunk(ctx context.Context, upload string, index int64, data []byte) error {
	data = bytes.Clone(data) // drops the buffer's unused capacity
	return m.locked(ctx, upload, func() error {
		if m.uploads[upload] == nil {
			m.uploads[upload] = map[int64][]byte{}
		}
		m.uploads[upload][index] = data
		return nil
	})
}

// Chunk implements [Store].
func (m *Memory) Chunk(ctx context.Context, upload string, index int64) (data []byte, err error) {
	err = m.locked(ctx, upload, func() error {
		var ok bool
		if data, ok = m.uploads[upload][index]; !ok {
			return ErrMissing
		}
		return nil
	})
	return data, err
}

// DropUpload implements [Store].
func (m *Memory) DropUpload(ctx context.Context, upload string) error {
	return m.locked(ctx, upload, func() error {
		delete(m.uploads, upload)
		return nil
	})
}

// Head implements [Store].
func (m *Memory) Head(ctx context.Context, id string) ([]byte, uint64, error) {
	var head versioned
	err := m.locked(ctx, id, func() error {
		if head = m.heads[id]; head.version == 0 {
			return ErrMissing
		}
		return nil
	})
	return head.record, head.version, err
}

// SwapHead implements [Store].
func (m *Memory) SwapHead(ctx context.Context, id string, version uint64, record []byte) error {
	return m.locked(ctx, id, func() error {
		if m.heads[id].version != version {
			return ErrConflict
		}
		m.lastVersion++
		m.heads[id] = versioned{record, m.lastVersion}
		return nil
	})
}

// DropHead implements [Store].
func (m *Memory) DropHead(ctx context.Context, id string, version uint64) error {
	return m.locked(ctx, id, func() error {
		if m.heads[id].version <= version {
			delete(m.heads, id)
		}
		return nil
	})
}
