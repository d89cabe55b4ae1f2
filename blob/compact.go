package blob

import (
	"context"
	"fmt"
	"io"
	"math"
	"slices"
)

const (
	manyExtents  = 1024          // more than this is a reason to compact
	maxExtents   = 4096          // keeps the head within one message
	minDeadBytes = 4 * chunkSize // fewer overwritten bytes are no reason to compact
	compactEvery = 16            // updates between attempts, while the object stays wasteful
)

// compactedExtents returns the extents that the object would have after compaction. They lie end to end in
// one upload, whose id the caller must fill in. Gaps of up to one chunk are filled with zeros, and longer
// ones remain gaps.
func (h head) compactedExtents() []extent {
	var runs []extent
	var stored int64
	for _, e := range h.Extents {
		if last := len(runs) - 1; last >= 0 && e.At-runs[last].end() <= chunkSize {
			runs[last].Len = e.end() - runs[last].At
			stored = runs[last].Skip + runs[last].Len
		} else {
			runs = append(runs, extent{At: e.At, Len: e.Len, Skip: stored})
			stored += e.Len
		}
	}
	return runs
}

// wasteful reports whether the object is worth compacting: whether that would halve the number of extents or
// the stored bytes. Near maxExtents, a smaller reduction in extents is enough.
func (h head) wasteful() bool {
	var stored, needed int64
	for _, u := range h.Uploads {
		if u.Retired == 0 {
			stored += u.Size
		}
	}
	runs := h.compactedExtents()
	for _, run := range runs {
		needed += run.Len
	}
	fragmented := len(h.Extents) > manyExtents && len(h.Extents) >= min(2*len(runs), (len(runs)+maxExtents)/2+1)
	return fragmented || stored-needed > max(needed, minDeadBytes)
}

func (h head) checkFragments() error {
	if len(h.Extents) > maxExtents {
		return fmt.Errorf("blob: the object would be in more than %d separate pieces: Copy it to fill the gaps", maxExtents)
	}
	return nil
}

// compact rewrites the object as one upload. Updates that happen meanwhile are kept, on top of the new
// upload.
func compact(ctx context.Context, h Handle) error {
	r, err := Get(ctx, h)
	if err != nil {
		return err
	}
	runs := r.head.compactedExtents()
	j := journalOf(ctx)
	u, err := uploadFrom(ctx, j, r.sections(runs), math.MaxInt64)
	if err == nil && j != nil {
		err = j.Compacting(ctx, h.ID, u.id)
	}
	if err != nil {
		return err
	}
	for i := range runs {
		runs[i].Upload = u.id
	}
	return commit(ctx, h, u, func(latest head) (head, error) {
		if latest.Origin != r.head.Origin {
			return head{}, notFound(h)
		}
		extents := slices.Clone(runs)
		for _, e := range latest.Extents {
			if _, copied := r.head.Uploads[e.Upload]; !copied {
				extents = overlay(extents, e)
			}
		}
		return latest.nextVersion(u, extents), nil
	})
}

// sections returns a reader of the given ranges of the object, one after another.
func (r *Reader) sections(runs []extent) io.Reader {
	readers := make([]io.Reader, len(runs))
	for i, run := range runs {
		readers[i] = &stream{from: r, next: run.At, end: run.end()}
	}
	return io.MultiReader(readers...)
}
