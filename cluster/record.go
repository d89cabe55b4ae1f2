package cluster

import (
	"cmp"
	"encoding/base64"
	"strconv"
	"strings"

	"github.com/nats-io/nats.go"
)

// A record is one message of the log. All but its body is in headers, which are all that the ledger reads.
type record struct {
	subject  string // without the run's prefix
	sequence uint64
	status   string
	number   int    // a parcel's first priority, a count, or leftRunning
	list     string // of ids; a parcel's target; or who wrote it
	body     []byte
	handle   string // of the body, if that is too large for a message
	keeps    string // a list of the uploads that are to outlast the run
	unless   string // a filter whose last sequence is tested, in place of the subject's; not stored

	// These describe the parcel that it carries, if any.
	parcel string // the id
	kind   string
	units  int

	// These are set in a step.
	previous uint64 // the sequence of the step before it, if any
	writer   string // the chain's writer, and the step's number
	done     int    // how many of the owner's units it completes
	moved    int    // how many it hands back, in its parcel
	parts    int    // how many parcels its outbox has
	frees    int    // how many blobs it frees
}

const (
	statusReady    = "ready"
	statusDrained  = "drained"
	statusRemoving = "removing"
	statusOK       = "ok"
	statusError    = "error"
	statusPanic    = "panic"
	statusAborted  = "aborted" // while it ran
	statusDropped  = "dropped" // before it did
	statusAside    = "aside"

	// These are of a parcel with one unit.
	statusAsked = "asked"
	statusAgain = "again" // it was in a batch whose worker was lost
)

const headerPrefix = "Tarai-"

func (r *record) textFields() map[string]*string {
	return map[string]*string{"Status": &r.status, "List": &r.list, "Handle": &r.handle, "Keeps": &r.keeps, "Parcel": &r.parcel, "Writer": &r.writer}
}

func (r *record) numberFields() map[string]*int {
	return map[string]*int{"Number": &r.number, "Units": &r.units, "Done": &r.done, "Moved": &r.moved, "Parts": &r.parts, "Frees": &r.frees}
}

func (l *runLog) message(r record) *nats.Msg {
	m := nats.NewMsg(l.prefix + stored + r.subject)
	m.Data = r.body
	if r.kind != "" {
		m.Header.Set(headerPrefix+"Kind", base64.RawStdEncoding.EncodeToString([]byte(r.kind)))
	}
	if r.previous != 0 {
		m.Header.Set(headerPrefix+"Previous", strconv.FormatUint(r.previous, 10))
	}
	for key, text := range r.textFields() {
		if *text != "" {
			m.Header.Set(headerPrefix+key, *text)
		}
	}
	for key, number := range r.numberFields() {
		if *number != 0 {
			m.Header.Set(headerPrefix+key, strconv.Itoa(*number))
		}
	}
	return m
}

func (l *runLog) parse(subject string, sequence uint64, h nats.Header, body []byte) *record {
	kind, _ := base64.RawStdEncoding.DecodeString(h.Get(headerPrefix + "Kind"))
	r := &record{subject: strings.TrimPrefix(subject, l.prefix+stored), sequence: sequence, kind: string(kind), body: body}
	if text := h.Get(headerPrefix + "Previous"); text != "" {
		r.previous, _ = strconv.ParseUint(text, 10, 64)
	}
	for key, text := range r.textFields() {
		*text = h.Get(headerPrefix + key)
	}
	for key, number := range r.numberFields() {
		if text := h.Get(headerPrefix + key); text != "" {
			*number, _ = strconv.Atoi(text)
		}
	}
	if r.isFormat1Unit() {
		r.upgrade()
	}
	return r
}

// id returns that of the record's parcel, or of the unit that a note is about.
func (r *record) id() string {
	return cmp.Or(r.parcel, r.subject[strings.LastIndexByte(r.subject, '.')+1:])
}

// The positions of the tokens in a subject that begins with "unit".
const (
	laneToken = iota + 1
	ownerToken
	roleToken
)

// token returns that part of a unit's subject, or "" if the record is of another sort.
func (r *record) token(position int) string {
	if !strings.HasPrefix(r.subject, "unit.") {
		return ""
	}
	rest, token := r.subject, ""
	for range position + 1 {
		token, rest, _ = strings.Cut(rest, ".")
	}
	return token
}
