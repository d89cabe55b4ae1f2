// Package cluster runs a pool across processes and machines. NATS JetStream provides the storage, delivery,
// leases and replication.
//
// Every process calls [Connect], passes [Cluster.Pool] to pool.New, and registers the same handlers. One
// process, the submitter, calls Pool.Run. Any number of others call Pool.Work. A unit runs at least once: if
// its process dies, it is retried in another. Its answer, and the units that it puts, count exactly once.
//
// [Connect] with no address embeds a server that listens on no port. [Serve], or the command "tarai serve",
// runs a server for other processes. Both write every message to disk before they acknowledge it. Any other
// NATS server with JetStream works too, but by default it syncs only every two minutes. It needs
// "sync_interval: always" in its jetstream block for an acknowledged write to be on disk.
//
// This package holds the API, the connection and the server. The protocol is described in its internal
// packages: runlog for what is stored, and session for what each process does. No other part of Tarai imports
// NATS.
package cluster
