package runlog

import (
	"context"
	"strconv"

	"github.com/nats-io/nats.go"

	"github.com/tarai/tarai/cluster/internal/codec"
)

// Live messages go straight to the processes that are subscribed. They are not stored, and may be lost.
// Besides the subjects below, each notification is published live under its own subject.
const (
	// HeartbeatSubject carries what each process is running, to the submitter.
	HeartbeatSubject = "beat"
	// TargetsSubject tells processes which workers have units targeted at them.
	TargetsSubject = "call"
	// SubmitterSubject is where a live submitter answers pings, so that a second submitter is rejected.
	SubmitterSubject = "submitter"
	// ServerErrorSubject is where a process reports that the server rejects its requests, which it therefore
	// cannot record in the log.
	ServerErrorSubject = "refusal"
)

// HolderSubject is where the process that has leased the record at this sequence answers pings.
func HolderSubject(sequence uint64) string { return "holds." + strconv.FormatUint(sequence, 10) }

// AddressSubject is where the processes of a workflow receive the messages to an address.
func AddressSubject(address string) string { return "to." + address }

// Subscribe calls handler with each live message on a subject.
func (l *Log) Subscribe(subject string, handler nats.MsgHandler) (*nats.Subscription, error) {
	return l.Conn.NATS.Subscribe(l.prefix+live+subject, handler)
}

// Broadcast sends v as a live message. It ignores errors, because the message might be lost anyway.
func (l *Log) Broadcast(subject string, v any) {
	_ = l.Send(subject, codec.MustEncodePlain(v))
}

// Send sends a live message.
func (l *Log) Send(subject string, message []byte) error {
	return l.Conn.NATS.Publish(l.prefix+live+subject, message)
}

// Ping returns nil if some process answers on a subject within half a lease.
func (l *Log) Ping(ctx context.Context, subject string) error {
	ctx, cancel := context.WithTimeout(ctx, l.Lease/2)
	defer cancel()
	_, err := l.Conn.NATS.RequestWithContext(ctx, l.prefix+live+subject, nil)
	return err
}

// AnswerPing is the handler with which to subscribe in order to answer [Log.Ping].
func AnswerPing(m *nats.Msg) { _ = m.Respond(nil) }
