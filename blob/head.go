package blob

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"slices"

	"github.com/tarai/tarai/internal/shared/blobstore"
)

// keepFor is how many updates an upload outlasts its last use, for the readers of older versions.
const keepFor = 8

// A head is one version of an object. Data are written once, as uploads, and never changed, so
// replacing the head is the whole of an update, and whoever holds one head sees one version.
type head struct {
	Origin  string           `json:"origin,omitempty"` // the first upload; it tells apart objects that had one name in turn
	Updates int64            `json:"updates"`
	Extents []extent         `json:"extents,omitempty"` // in order, not overlapping; the gaps are zeros
	Uploads map[string]usage `json:"uploads,omitempty"` // all that the object owns
	Freed   bool             `json:"freed,omitempty"`

	version uint64 // the store's
}

// An extent says that Len bytes of the object, from At, are those of an upload, from Skip.
type extent struct {
	At     int64  `json:"at"`
	Len    int64  `json:"len"`
	Upload string `json:"upload"`
	Skip   int64  `json:"skip,omitempty"`
}

type usage struct {
	Size    int64 `json:"size"`
	Retired int64 `json:"retired,omitempty"` // the update since which no extent has used it
}

func (e extent) end() int64 { return e.At + e.Len }

// clip returns the part of e in [from, to), which must overlap it.
func (e extent) clip(from, to int64) extent {
	from, to = max(from, e.At), min(to, e.end())
	return extent{At: from, Len: to - from, Upload: e.Upload, Skip: e.Skip + (from - e.At)}
}

// within returns the parts of the extents in [from, to).
func within(extents []extent, from, to int64) []extent {
	first, _ := slices.BinarySearchFunc(extents, from, func(e extent, from int64) int {
		if e.end() <= from {
			return -1
		}
		return 1
	})
	var parts []extent
	for _, e := range extents[first:] {
		if max(e.At, from) >= to {
			break
		}
		parts = append(parts, e.clip(from, to))
	}
	return parts
}

// overlay returns the extents with top written over them.
func overlay(extents []extent, top extent) []extent {
	return slices.Concat(within(extents, 0, top.At), []extent{top}, within(extents, top.end(), math.MaxInt64))
}

func (h head) size() int64 {
	if len(h.Extents) == 0 {
		return 0
	}
	return h.Extents[len(h.Extents)-1].end()
}

// updated reports whether the object has been written to since it was made.
func (h head) updated() bool {
	_, first := h.Uploads[h.Origin]
	return h.Updates > 1 || h.Updates == 1 && !first // an object that was made empty owns no upload
}

func (h head) expired(u usage) bool { return u.Retired != 0 && h.Updates-u.Retired >= keepFor }

// with returns the next version, which owns u and not the uploads that have expired.
func (h head) with(u upload, extents []extent) head {
	next := head{Origin: h.Origin, Updates: h.Updates + 1, Extents: extents, Uploads: map[string]usage{}}
	for id, old := range h.Uploads {
		if old.Retired == 0 {
			old.Retired = next.Updates
		}
		if !h.expired(old) {
			next.Uploads[id] = old
		}
	}
	next.Uploads[u.id] = usage{Size: u.size, Retired: next.Updates}
	for _, e := range extents {
		next.Uploads[e.Upload] = usage{Size: next.Uploads[e.Upload].Size}
	}
	return next
}

func (h head) sound() bool {
	var end int64
	for _, e := range h.Extents {
		size := h.Uploads[e.Upload].Size
		if e.At < end || e.Len <= 0 || e.end() < 0 || e.Skip < 0 || size < e.Len || e.Skip > size-e.Len {
			return false
		}
		end = e.end()
	}
	return true
}

// load returns the latest head of an object that has not been freed.
func load(ctx context.Context, h Handle) (head, error) {
	latest, err := loadAny(ctx, h)
	if j := journalOf(ctx); latest.Freed || j != nil && j.HasFreed(h.ID) {
		return head{}, notFound(h)
	}
	return latest, err
}

func loadAny(ctx context.Context, h Handle) (head, error) {
	if !blobstore.ValidID(h.ID) {
		return head{}, notFound(h)
	}
	record, version, err := blobstore.From(ctx).Head(ctx, h.ID)
	if errors.Is(err, blobstore.ErrMissing) {
		return head{}, notFound(h)
	} else if err != nil {
		return head{}, fmt.Errorf("blob: %w", err)
	}
	latest := head{version: version}
	if json.Unmarshal(record, &latest) != nil || !latest.sound() {
		return head{}, fmt.Errorf("blob: object %s is damaged: its head makes no sense", h.ID)
	}
	return latest, nil
}

func swap(ctx context.Context, h Handle, version uint64, next head) error {
	record, err := json.Marshal(next)
	if err == nil {
		err = blobstore.From(ctx).SwapHead(ctx, h.ID, version, record)
	}
	if err != nil {
		return fmt.Errorf("blob: %w", err)
	}
	return nil
}
