package runlog

import (
	"cmp"
	"encoding/base64"
	"errors"
	"strconv"
	"strings"

	"github.com/nats-io/nats.go"

	"github.com/tarai/tarai/blob"
	"github.com/tarai/tarai/cluster/internal/codec"
)

// A Record is one message of the log. Everything but the body is in the subject and the headers, so the
// submitter can track a run without fetching bodies.
type Record struct {
	Subject  string // without the run's prefix
	Sequence uint64 // the position in the log; set when the record is read
	Status   string
	Body     []byte // use [Log.Body] to read it
	handle   string // the blob that holds the body, if the body is too large for a message
	Keeps    string // the uploads that are to outlast the run, separated by commas

	// The meanings of Number and List depend on the subject:
	//
	//	subject          Number                          List
	//	unit.*           the first unit's priority       the target worker's number, if any
	//	done                                             the IDs of the units, separated by commas
	//	note.answer.ID   LeftRunning, or zero
	//	note.state                                       a random ID by which the writer recognises its record
	//	try.ID           the count
	//	worker.N         N
	//	blobs.reserved   the number of IDs in the block  their common prefix
	//	blobs.adopted                                    the object's ID
	//	table.*          the length of the body
	Number int
	List   string

	// These describe the batch that the record carries, if any.
	Batch string // its ID
	Kind  string
	Units int

	// These are set in a step.
	Done     int    // how many of the owner's units the step completes
	Moved    int    // how many of them it requeues, in the batch that it carries
	Parts    int    // how many batches are in its outbox
	frees    int    // how many blobs it frees
	previous uint64 // the sequence of the owner's previous step, if any
	writer   string // the StepWriter's ID, and the step's number among that writer's steps
}

// The statuses of a state record. A run that is stopped or fails has the status of an outcome instead.
const (
	StatusReady    = "ready"
	StatusDrained  = "drained"
	StatusRemoving = "removing"
)

// The statuses of an outcome: the answer of a unit, or the end of a run.
const (
	StatusOK       = "ok"
	StatusError    = "error"
	StatusPanic    = "panic"
	StatusAborted  = "aborted" // while the unit ran
	StatusDropped  = "dropped" // aborted before the unit ran
	StatusSetAside = "aside"   // the unit's workers kept dying
)

// The statuses of a batch that has one unit. Any other batch has no status.
const (
	StatusAsked    = "asked"
	StatusRequeued = "again" // the unit was in a larger batch whose process was lost
)

// LeftRunning is the Number of an answer whose unit may have asked units, directly or indirectly, that are
// still running. An abort of one of the unit's ancestors need not descend below any other answer.
const LeftRunning = 1

// Subjects of records. The package comment lists them all.
const (
	StateSubject        = "note.state"
	DoneSubject         = "done"
	UnitSubjectPrefix   = "unit."
	AnswerSubjectPrefix = "note.answer."
	AbortSubjectPrefix  = "note.abort."
	WorkerSubjectPrefix = "worker."
	TermSubject         = "term"
)

// TableSubject returns the subject of a record in one of a workflow's tables.
func TableSubject(table, key string) string { return "table." + table + "." + key }

// AnswerSubject returns the subject of a unit's outcome.
func AnswerSubject(id string) string { return AnswerSubjectPrefix + id }

// AbortSubject returns the subject of the record that aborts a unit.
func AbortSubject(id string) string { return AbortSubjectPrefix + id }

// TriesSubject returns the subject of a unit's count of attempts.
func TriesSubject(id string) string { return "try." + id }

const headerPrefix = "Tarai-"

func (r *Record) textHeaders() map[string]*string {
	return map[string]*string{"Status": &r.Status, "List": &r.List, "Handle": &r.handle, "Keeps": &r.Keeps, "Parcel": &r.Batch, "Writer": &r.writer}
}

func (r *Record) numberHeaders() map[string]*int {
	return map[string]*int{"Number": &r.Number, "Units": &r.Units, "Done": &r.Done, "Moved": &r.Moved, "Parts": &r.Parts, "Frees": &r.frees}
}

// message encodes r. Fields that are zero are omitted.
func (l *Log) message(r Record) *nats.Msg {
	m := nats.NewMsg(l.prefix + stored + r.Subject)
	m.Data = r.Body
	if r.Kind != "" {
		m.Header.Set(headerPrefix+"Kind", base64.RawStdEncoding.EncodeToString([]byte(r.Kind)))
	}
	if r.previous != 0 {
		m.Header.Set(headerPrefix+"Previous", strconv.FormatUint(r.previous, 10))
	}
	for key, text := range r.textHeaders() {
		if *text != "" {
			m.Header.Set(headerPrefix+key, *text)
		}
	}
	for key, number := range r.numberHeaders() {
		if *number != 0 {
			m.Header.Set(headerPrefix+key, strconv.Itoa(*number))
		}
	}
	return m
}

// Parse decodes a message of the log. The subject may be with or without the run's prefix.
func (l *Log) Parse(subject string, sequence uint64, h nats.Header, body []byte) *Record {
	kind, _ := base64.RawStdEncoding.DecodeString(h.Get(headerPrefix + "Kind"))
	r := &Record{Subject: strings.TrimPrefix(subject, l.prefix+stored), Sequence: sequence, Kind: string(kind), Body: body}
	if text := h.Get(headerPrefix + "Previous"); text != "" {
		r.previous, _ = strconv.ParseUint(text, 10, 64)
	}
	for key, text := range r.textHeaders() {
		*text = h.Get(headerPrefix + key)
	}
	for key, number := range r.numberHeaders() {
		if text := h.Get(headerPrefix + key); text != "" {
			*number, _ = strconv.Atoi(text)
		}
	}
	if r.IsFormat1Unit() {
		r.convertFormat1()
	}
	return r
}

func formatHandle(h blob.Handle) string {
	return base64.RawStdEncoding.EncodeToString(codec.MustEncodePlain(h))
}

func parseHandle(text string) (h blob.Handle, err error) {
	data, err := base64.RawStdEncoding.DecodeString(text)
	return h, errors.Join(err, codec.Decode(data, &h))
}

// ID returns the ID of the record's batch, or of the unit that a notification is about.
func (r *Record) ID() string {
	return cmp.Or(r.Batch, r.Subject[strings.LastIndexByte(r.Subject, '.')+1:])
}

// Target returns the number of the worker that the record's batch is targeted at, if it is targeted.
func (r *Record) Target() (int, bool) {
	number, err := strconv.Atoi(r.List)
	return number, err == nil
}

// Queue returns the QUEUE in a subject that begins with "unit.QUEUE.OWNER.ROLE", or else "".
func (r *Record) Queue() string { return r.unitToken(1) }

// Owner returns the OWNER in such a subject, or else "".
func (r *Record) Owner() string { return r.unitToken(2) }

func (r *Record) role() string { return r.unitToken(3) }

// IsStep reports whether the record is a step.
func (r *Record) IsStep() bool { return r.role() == stepRole }

// IsPart reports whether the record is a batch from the outbox of a step.
func (r *Record) IsPart() bool { return r.role() == partRole }

func (r *Record) unitToken(position int) string {
	if !strings.HasPrefix(r.Subject, UnitSubjectPrefix) {
		return ""
	}
	rest, token := r.Subject, ""
	for range position + 1 {
		token, rest, _ = strings.Cut(rest, ".")
	}
	return token
}
