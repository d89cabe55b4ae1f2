// Package cluster runs a pool across processes and machines, on NATS JetStream, which does the
// storage, delivery, leases and replication. It is the only package of Tarai that imports NATS.
//
// [Connect] with no address embeds a server that listens on nothing. [Serve], or the command
// "tarai serve", runs one for other processes. Both write every message to disk before they
// acknowledge it. Any other NATS server with JetStream works too, but by default it syncs only
// every two minutes: it needs "sync_interval: always" in its jetstream block for an acknowledged
// put to be on disk.
package cluster
