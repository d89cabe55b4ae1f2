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

// retainForUpdates is how many updates an upload is kept after its last use, for readers of older versions.
const retainForUpdates = 8

// A head describes one version of an object. The data are written once, as uploads, and never changed. The
// head maps ranges of the object to ranges of those uploads. So an update takes effect at the moment when the
// head is replaced, and a reader that holds one head sees one version.
//
// The JSON field names of head, extent and uploadInfo are a stored format.
type head struct {
	Origin  string                `json:"origin,omitempty"`  // the first upload; differs if the id is freed and reused
	Updates int64                 `json:"updates"`           // counts the versions
	Extents []extent              `json:"extents,omitempty"` // in order, not overlapping; the gaps are zeros
	Uploads map[string]uploadInfo `json:"uploads,omitempty"` // all the uploads that the object owns, by id
	Freed   bool                  `json:"freed,omitempty"`   // the object is being removed

	version uint64 // the record's version in the store, for compare-and-swap
}

// An extent says that the Len bytes at offset At of the object are stored at offset Skip of an upload.
type extent struct {
	At     int64  `json:"at"`
	Len    int64  `json:"len"`
	Upload string `json:"upload"`
	Skip   int64  `json:"skip,omitempty"`
}

// An uploadInfo is a head's entry for an upload that it owns.
type uploadInfo struct {
	Size    int64 `json:"size"`
	Retired int64 `json:"retired,omitempty"` // the update since which no extent has used it; 0 if in use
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

func (h head) expired(u uploadInfo) bool {
	return u.Retired != 0 && h.Updates-u.Retired >= retainForUpdates
}

// nextVersion returns the head that follows h, with the given extents. The new head owns u, and forgets the
// uploads that have expired.
func (h head) nextVersion(u upload, extents []extent) head {
	next := head{Origin: h.Origin, Updates: h.Updates + 1, Extents: extents, Uploads: map[string]uploadInfo{}}
	for id, old := range h.Uploads {
		if old.Retired == 0 {
			old.Retired = next.Updates
		}
		if !h.expired(old) {
			next.Uploads[id] = old
		}
	}
	next.Uploads[u.id] = uploadInfo{Size: u.size, Retired: next.Updates}
	for _, e := range extents {
		next.Uploads[e.Upload] = uploadInfo{Size: next.Uploads[e.Upload].Size}
	}
	return next
}

// valid reports whether the extents are in order, and each lies within its upload.
func (h head) valid() bool {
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

// loadHead returns an object's latest head, or ErrNotFound if the object has been freed.
func loadHead(ctx context.Context, h Handle) (head, error) {
	latest, err := loadHeadEvenIfFreed(ctx, h)
	if j := journalOf(ctx); latest.Freed || j != nil && j.HasFreed(h.ID) {
		return head{}, notFound(h)
	}
	return latest, err
}

// loadHeadEvenIfFreed is like loadHead, but also returns a head that is marked as freed.
func loadHeadEvenIfFreed(ctx context.Context, h Handle) (head, error) {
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
	if json.Unmarshal(record, &latest) != nil || !latest.valid() {
		return head{}, fmt.Errorf("blob: object %s is damaged: its head makes no sense", h.ID)
	}
	return latest, nil
}

// swapHead stores next as the object's head, if the stored head has the given version.
func swapHead(ctx context.Context, h Handle, version uint64, next head) error {
	record, err := json.Marshal(next)
	if err == nil {
		err = blobstore.From(ctx).SwapHead(ctx, h.ID, version, record)
	}
	if err != nil {
		return fmt.Errorf("blob: %w", err)
	}
	return nil
}
