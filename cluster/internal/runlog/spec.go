package runlog

import (
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"reflect"
	"slices"
	"strings"
	"time"

	"github.com/tarai/tarai/cluster/internal/codec"
	"github.com/tarai/tarai/internal/shared/remote"
)

// A Spec is what all the processes of a run must agree on. It is stored as JSON, so its field names are part
// of the format.
type Spec struct {
	Nonce  string // distinguishes this run from earlier runs of the same name
	Lease  time.Duration
	Tries  int
	Kinds  []KindSpec // sorted by name; the log refers to a kind by its index here
	Result string     // the fingerprint of the pool's result type; empty in format 1
}

// A KindSpec describes one kind of unit.
type KindSpec struct {
	Name  string
	Limit int    // negative if there is none
	Types string // the fingerprint of the unit and answer types
}

// NewSpec returns the spec of a new run of p. It fails if one of p's types cannot be encoded.
func NewSpec(p remote.Program, lease time.Duration, tries int) (Spec, error) {
	if err := codec.CheckType(p.Result); err != nil {
		return Spec{}, fmt.Errorf("cluster: in the pool's result, %w", err)
	}
	for _, k := range p.Kinds {
		if err := errors.Join(codec.CheckType(k.Unit), codec.CheckType(k.Answer)); err != nil {
			return Spec{}, fmt.Errorf("cluster: in the kind %q, %w", k.Name, err)
		}
	}
	return Spec{
		Nonce: newNonce(), Lease: lease, Tries: tries,
		Kinds: kindSpecs(p, codec.Fingerprint), Result: codec.Fingerprint(p.Result),
	}, nil
}

// NewLinkSpec returns the spec of a new run of a workflow, whose processes speak this protocol.
func NewLinkSpec(protocol string, lease time.Duration, tries int) Spec {
	return Spec{Nonce: newNonce(), Lease: lease, Tries: tries, Kinds: []KindSpec{{Name: protocol}}}
}

func newNonce() string { return rand.Text()[:12] }

func kindSpecs(p remote.Program, fingerprint func(...reflect.Type) string) (kinds []KindSpec) {
	for _, k := range p.Kinds {
		kinds = append(kinds, KindSpec{k.Name, k.Limit, fingerprint(k.Unit, k.Answer)})
	}
	slices.SortFunc(kinds, func(a, b KindSpec) int { return strings.Compare(a.Name, b.Name) })
	return kinds
}

// KindIndex returns the index in Kinds of the kind with this name, or -1.
func (s *Spec) KindIndex(name string) int {
	return slices.IndexFunc(s.Kinds, func(k KindSpec) bool { return k.Name == name })
}

func (s *Spec) toJSON() string {
	data, _ := json.Marshal(s) // cannot fail for these types
	return string(data)
}

// CheckProgram returns an error if p, whose spec is own, has different kinds, limits or types from the run.
func (l *Log) CheckProgram(p remote.Program, own Spec) error {
	if l.format == 1 && slices.Equal(l.Kinds, kindSpecs(p, codec.Format1Fingerprint)) {
		l.Kinds, l.Result = own.Kinds, own.Result // Migrate stores these fingerprints
	}
	if !slices.Equal(l.Kinds, own.Kinds) {
		return fmt.Errorf("cluster: the run %q has other kinds, limits or types than this program: %v, not %v", l.Name, l.Kinds, own.Kinds)
	}
	if l.Result != own.Result {
		return fmt.Errorf("cluster: the run %q has another type of result than this program's %v", l.Name, p.Result)
	}
	return nil
}
