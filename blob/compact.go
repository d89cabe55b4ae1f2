package blob

import (
	"context"
	"fmt"
	"io"
	"math"
	"slices"
)

const (
	manyExtents  = 1024
	maxExtents   = 4096 // keeps the head within one message
	minDeadBytes = 4 * chunkSize
	compactEvery = 16 // updates, for as long as the object stays wasteful
)

// runs returns the stretches that a compacted object stores, laid end to end in an upload that is
// yet to be named. Short gaps are filled with zeros, and long ones stay gaps.
func (h head) runs() []extent {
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

// wasteful reports whether compacting would halve the extents or the stored bytes.
func (h head) wasteful() bool {
	var stored, needed int64
	for _, u := range h.Uploads {
		if u.Retired == 0 {
			stored += u.Size
		}
	}
	runs := h.runs()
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

// compact rewrites the object as one upload. Updates go on meanwhile, and stay on top.
func compact(ctx context.Context, h Handle) error {
	r, err := Get(ctx, h)
	if err != nil {
		return err
	}
	runs := r.head.runs()
	j := journalOf(ctx)
	u, err := send(ctx, j, r.sections(runs), math.MaxInt64)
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
		return latest.with(u, extents), nil
	})
}

// sections reads the stretches one after another.
func (r *Reader) sections(runs []extent) io.Reader {
	readers := make([]io.Reader, len(runs))
	for i, run := range runs {
		readers[i] = &stream{from: r, next: run.At, end: run.end()}
	}
	return io.MultiReader(readers...)
}
