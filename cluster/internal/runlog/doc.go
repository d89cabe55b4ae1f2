// Package runlog defines how a run is stored, and reads and writes it.
//
// A run is an append-only [Log] in one JetStream stream. Nothing leaves the log until the run has ended. So a
// conditional append, such as "only if this subject is empty", rejects a duplicate however late it arrives,
// unlike the server's own deduplication, which expires.
//
// # Concepts
//
//   - A [Record] is one message of the log.
//   - A [Batch] is one or more units that are stored, delivered and leased together, in one record.
//   - A queue is a group of subjects with one JetStream consumer, which delivers batches to processes. A
//     delivery that has not been acknowledged is a lease. See [Spec.Queue].
//   - An owner is a batch or the seed: something that runs, and puts more units.
//   - A [Step] is one atomic write on behalf of an owner. Each step is conditional on the owner's previous
//     step, which fences off a process that has lost its lease. See [StepWriter].
//   - A notification is a record that the server also publishes to live subscribers, who may miss it.
//   - The [Spec] is what all the processes of a run must agree on. It is in the stream's metadata.
//
// # Subjects
//
// A record's subject is "tarai.run.NAME.NONCE.s." and one of the following. "Once" means that the append is
// conditional, so that there is at most one such record.
//
//	unit.QUEUE.OWNER.step      a step; it may carry a batch for that queue
//	unit.QUEUE.OWNER.part.ID   a batch from the outbox of a step; once
//	done                       a list of put units that have run and needed no step; a unit may be listed again
//	note.answer.ID             the outcome of a unit that was asked or was set aside; once
//	note.abort.ID              the answer of an asked unit is not wanted; once
//	note.state                 the run is ready; later, how it ended, once; last, that it is being removed
//	try.ID                     how many times a unit has been started after its first delivery
//	token.KIND.N               one of the tokens that enforce a kind's limit, which are leased like batches
//	worker.N                   a worker number has been assigned; once
//	blobs.reserved             a block of upload IDs, which are removed with the run unless a record keeps them
//	blobs.adopted              an object that is removed with the run
//	blobs.kept                 uploads that outlast the run
//	blobs.lost.ID              an object was freed after it had been updated
//	term                       a submitter has opened a workflow's run; the sequence is its term
//	table.TABLE.KEY            a record of a workflow; the latest counts
//
// Messages that are not stored use the prefix "tarai.run.NAME.NONCE.live." (live.go).
//
// # Compatibility
//
// The subjects, headers, statuses and encoded types here are a released format, number 2. Some of their names
// differ from the terms above: a batch is a "Parcel" in a header, and the spec is the "charter" in the
// metadata. format1.go reads runs that were begun in format 1.
package runlog
