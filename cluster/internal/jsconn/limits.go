package jsconn

import (
	"context"
	"crypto/rand"
	"maps"
	"math"
	"slices"

	"github.com/nats-io/nats.go/jetstream"
)

const codeNoStorage jetstream.ErrorCode = 10047

// CreateStream tries once to create a stream that fits the account's limits. An account may limit the number
// of consumers, or require each stream to reserve its space.
//
// A stream that must reserve space gets a third of what is free, and keeps that size. Growing it on demand
// would be unsafe: a delayed request could shrink it again, and the server would then delete messages.
func (c *Conn) CreateStream(ctx context.Context, config jetstream.StreamConfig) (jetstream.Stream, error) {
	const largest, smallest, share = 1 << 40, 1 << 20, 3
	account, err := c.JS.AccountInfo(ctx)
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
		return c.createReplicated(ctx, config)
	}
	// The servers may have less space than the account allows, and do not say how much. So halve the size
	// until it fits.
	size = max(size, smallest)
	// The description makes the request unique. Otherwise it would succeed if another process had created the
	// same stream, and this process would then shrink that stream.
	config.Description = rand.Text()
	for config.MaxBytes = size; ; config.MaxBytes /= 2 {
		stream, err := c.createReplicated(ctx, config)
		switch code := ErrorCode(err); {
		case (code == codeNoStorage || code == codeNoPeers) && config.MaxBytes > smallest:
		case err != nil || config.MaxBytes == size:
			return stream, err
		default: // the stream has reserved most of the free space, so return half
			config = stream.CachedInfo().Config
			config.MaxBytes /= 2
			return c.JS.UpdateStream(ctx, config)
		}
	}
}

// StorageQuota returns how many bytes the account and the stream's own configuration allow the stream to hold.
// The server may have a lower limit, which it does not report.
func (c *Conn) StorageQuota(ctx context.Context, stream jetstream.Stream) (int64, error) {
	account, err := c.JS.AccountInfo(ctx)
	if err != nil {
		return 0, err
	}
	var bytes int64 = math.MaxInt64
	for _, tier := range tiersOf(account) {
		for _, limit := range []int64{tier.Limits.MaxStore, stream.CachedInfo().Config.MaxBytes} {
			if limit > 0 {
				bytes = min(bytes, limit)
			}
		}
	}
	return bytes, nil
}

func tiersOf(account *jetstream.AccountInfo) []jetstream.Tier {
	return append(slices.Collect(maps.Values(account.Tiers)), account.Tier)
}

// MaxBodySize returns how many bytes a message may have besides its usual headers.
func (c *Conn) MaxBodySize() int {
	const headers = 2 << 10
	return max(int(c.NATS.MaxPayload())-headers, headers)
}

// IDsPerHeader returns how many IDs of units or blobs one header may list.
func (c *Conn) IDsPerHeader() int {
	const maxIDs, bytesPerID = 500, 40
	return min(maxIDs, c.MaxBodySize()/4/bytesPerID)
}

// FetchLimit returns n, or fewer if the server allows fewer messages in one request to the consumer.
func FetchLimit(c jetstream.Consumer, n int) int {
	if limit := c.CachedInfo().Config.MaxRequestBatch; limit > 0 {
		return min(n, limit)
	}
	return n
}

// UpdateMetadata adds entries to a stream's metadata, or replaces them. Its callers use it to mark a stream
// as having a newer format, so that older programs reject the stream.
func (c *Conn) UpdateMetadata(ctx context.Context, name string, metadata map[string]string) error {
	stream, err := c.JS.Stream(ctx, name)
	if err != nil {
		return err
	}
	config := stream.CachedInfo().Config
	maps.Copy(config.Metadata, metadata)
	_, err = c.JS.UpdateStream(ctx, config)
	return err
}
