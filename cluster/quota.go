package cluster

import (
	"context"
	"crypto/rand"
	"maps"
	"math"
	"slices"

	"github.com/nats-io/nats.go/jetstream"
)

const codeNoStorage jetstream.ErrorCode = 10047

// createWithinQuota is createStream for an account that may limit consumers, or require each stream
// to reserve its space.
//
// Such a stream gets a third of what is free, and keeps that size. To grow it on demand would be
// unsafe: a late request could shrink it again, and the server would then delete messages.
func (c *Cluster) createWithinQuota(ctx context.Context, config jetstream.StreamConfig) (jetstream.Stream, error) {
	const largest, smallest, share = 1 << 40, 1 << 20, 3
	account, err := c.js.AccountInfo(ctx)
	if err != nil {
		return nil, err
	}
	var size int64 = largest
	required := false
	for _, tier := range tiersOf(account) {
		limits := tier.Limits
		if limits.MaxConsumers > 0 {
			config.MaxConsumers = min(config.MaxConsumers, limits.MaxConsumers)
		}
		if limits.MaxStore > 0 {
			size = min(size, (limits.MaxStore-int64(tier.ReservedStore))/share)
		}
		if limits.StoreMaxStreamBytes > 0 {
			size = min(size, limits.StoreMaxStreamBytes)
		}
		required = required || limits.MaxBytesRequired
	}
	if !required {
		return c.createStream(ctx, config)
	}
	// The servers may have less than the account allows, and do not say how much.
	size = max(size, smallest)
	config.Description = rand.Text() // or the request would succeed on another's stream, and shrink that
	for config.MaxBytes = size; ; config.MaxBytes /= 2 {
		stream, err := c.createStream(ctx, config)
		switch code := apiCode(err); {
		case (code == codeNoStorage || code == codeNoPeers) && config.MaxBytes > smallest:
		case err != nil || config.MaxBytes == size:
			return stream, err
		default: // it has taken most of what was free
			config = stream.CachedInfo().Config
			config.MaxBytes /= 2
			return c.js.UpdateStream(ctx, config)
		}
	}
}

// quota returns how many bytes the account and the stream allow for blobs. A server does not tell its own limit.
func (s *blobStore) quota(ctx context.Context) (bytes int64, err error) {
	err = s.cluster.retry(ctx, func(ctx context.Context) error {
		stream, err := s.open(ctx)
		if err != nil {
			return err
		}
		account, err := s.cluster.js.AccountInfo(ctx)
		if err != nil {
			return err
		}
		bytes = math.MaxInt64
		for _, tier := range tiersOf(account) {
			for _, limit := range []int64{tier.Limits.MaxStore, stream.CachedInfo().Config.MaxBytes} {
				if limit > 0 {
					bytes = min(bytes, limit)
				}
			}
		}
		return nil
	})
	return bytes, err
}

func tiersOf(account *jetstream.AccountInfo) []jetstream.Tier {
	return append(slices.Collect(maps.Values(account.Tiers)), account.Tier)
}

// bodyRoom is how many bytes a message may have besides its usual headers.
func (c *Cluster) bodyRoom() int {
	const headers = 2 << 10
	return max(int(c.nc.MaxPayload())-headers, headers)
}

// idsPerHeader is how many ids of units or blobs one header may list.
func (c *Cluster) idsPerHeader() int {
	const most, each = 500, 40
	return min(most, c.bodyRoom()/4/each)
}

// batchLimit returns n, or fewer if the server allows fewer messages in one request to the consumer.
func batchLimit(c jetstream.Consumer, n int) int {
	if limit := c.CachedInfo().Config.MaxRequestBatch; limit > 0 {
		return min(n, limit)
	}
	return n
}

// raiseFormat marks a stream as having a newer format, so that older programs refuse it.
func (c *Cluster) raiseFormat(ctx context.Context, name string, metadata map[string]string) error {
	stream, err := c.js.Stream(ctx, name)
	if err != nil {
		return err
	}
	config := stream.CachedInfo().Config
	maps.Copy(config.Metadata, metadata)
	_, err = c.js.UpdateStream(ctx, config)
	return err
}
