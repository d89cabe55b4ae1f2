// Package library is a user's package that others import.
package library

import "context"

var Base = context.Background()

type key struct{}

func User(ctx context.Context) (string, error) { // want User:"reads values"
	return name(ctx), nil
}

func name(ctx context.Context) string {
	if ctx == nil {
		return ""
	}
	s, _ := ctx.Value(key{}).(string)
	return s
}

func Fetch(ctx context.Context) (int, error) { return 0, ctx.Err() }

type Client struct{ ctx context.Context }

func (c *Client) Get(context.Context) (int, error) { // want Get:"uses the stored c.ctx"
	return Fetch(c.ctx)
}

func (c *Client) GetTwice(ctx context.Context) (int, error) {
	Fetch(c.ctx)
	return Fetch(ctx)
}
