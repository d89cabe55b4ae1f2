// Package cluster runs a pool across processes and machines, on NATS JetStream, which does the
// storage, delivery, leases and replication. It is the only package of Tarai that imports NATS.
//
// [Connect] with no address embeds a server that listens on nothing. [Serve], or the command
// "tarai serve", runs one for other processes. Both write every message to disk before they
// acknowledge it. Any other NATS server with JetStream works too, but by default it syncs only
// every two minutes: it needs "sync_interval: always" in its jetstream block for an acknowledged
// write to be on disk.
//
// A run is a log in one stream. Units are stored and leased in parcels. An attempt is one run of a
// unit's handler: it holds its children until it completes, and then commits them as one step in its
// parcel's chain, which a later attempt fences off. The submitter's ledger reads the log to see the end.
package cluster
