package cluster

import (
	"encoding/base64"
	"strconv"
	"strings"

	"github.com/nats-io/nats.go"
)

// A record is one message of the log. All but its body is in headers.
type record struct {
	subject  string // without the run's prefix
	sequence uint64
	status   string
	kind     string // of a unit
	number   int    // a unit's priority, a count, or leftRunning
	list     string // of ids; or who wrote it
	body     []byte
	handle   string // of the body, if that is too large for a message
	unless   string // a filter that must match nothing, in place of the subject; not stored
}

const (
	statusReady   = "ready"
	statusDrained = "drained"
	statusOK      = "ok"
	statusError   = "error"
	statusPanic   = "panic"
	statusAborted = "aborted" // while it ran
	statusDropped = "dropped" // before it did
	statusAside   = "aside"
)

func (l *runLog) message(r record) *nats.Msg {
	m := nats.NewMsg(l.prefix + stored + r.subject)
	m.Data = r.body
	for key, value := range map[string]string{
		"Status": r.status, "Kind": base64.RawStdEncoding.EncodeToString([]byte(r.kind)), "List": r.list, "Handle": r.handle, "Number": strconv.Itoa(r.number),
	} {
		if value != "" {
			m.Header.Set("Tarai-"+key, value)
		}
	}
	return m
}

func (l *runLog) parse(subject string, sequence uint64, h nats.Header, body []byte) *record {
	kind, _ := base64.RawStdEncoding.DecodeString(h.Get("Tarai-Kind"))
	number, _ := strconv.Atoi(h.Get("Tarai-Number"))
	return &record{
		subject: strings.TrimPrefix(subject, l.prefix+stored), sequence: sequence, status: h.Get("Tarai-Status"),
		kind: string(kind), number: number, list: h.Get("Tarai-List"), handle: h.Get("Tarai-Handle"), body: body,
	}
}

// id returns that of a unit, or of the unit that a note is about.
func (r *record) id() string { return r.subject[strings.LastIndexByte(r.subject, '.')+1:] }

func (r *record) asked() bool { return strings.Contains(r.subject, "."+askedRole+".") }
