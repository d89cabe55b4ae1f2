package codec

import (
	"fmt"
	"os"
	"strings"
	"sync"
	"time"
	_ "time/tzdata" // a worker may have no zone database of its own
)

// A zonedTime is the repair of a time outside UTC. CBOR keeps only the offset, and only to the minute.
type zonedTime struct {
	_            struct{} `cbor:",toarray"`
	Seconds      int64
	Nanoseconds  int
	Abbreviation string
	Offset       int    // seconds east of UTC
	Zone         string // the name in the zone database, or "" if only the offset is known
	Local        bool   // the time was in the sender's time.Local
}

// zonedTimeOf returns the repair of t, or nil if t is in UTC.
func zonedTimeOf(t time.Time) (*zonedTime, error) {
	if t.Location() == time.UTC {
		return nil, nil
	}
	z := zonedTime{Seconds: t.Unix(), Nanoseconds: t.Nanosecond(), Zone: t.Location().String(), Local: t.Location() == time.Local}
	z.Abbreviation, z.Offset = t.Zone()
	start, end := t.ZoneBounds()
	fixed := start.IsZero() && end.IsZero()
	if fixed && z.Offset == 0 && z.Abbreviation == "UTC" && (z.Local || z.Zone == "UTC") {
		return nil, nil
	}
	if z.Zone == "Local" {
		z.Zone = localZoneName()
	}
	// A zone from time.FixedZone may be called "CET", but does not have the rules of the database's CET.
	if fixed && z.Zone == z.Abbreviation {
		z.Zone = ""
	} else if _, known := z.inNamedZone(); !known {
		if !fixed && !z.Local {
			return nil, fmt.Errorf("has a time in the zone %q, which is not in the zone database: convert it with UTC", z.Zone)
		}
		z.Zone = ""
	}
	return new(z), nil
}

// restore returns the time in its original zone. It fails if this machine's rules for the zone give a
// different offset or abbreviation than the sender's.
func (z *zonedTime) restore() (time.Time, error) {
	if z.Local && (z.Zone == "" || z.Zone == localZoneName()) {
		if t, same := z.in(time.Local); same {
			return t, nil
		}
	}
	if t, same := z.inNamedZone(); same {
		return t, nil
	} else if z.Zone != "" {
		return t, fmt.Errorf("cluster: this machine's zone database lacks %q, or has other rules for it than the sender's", z.Zone)
	}
	t, _ := z.in(time.FixedZone(z.Abbreviation, z.Offset))
	return t, nil
}

// in returns the time in a location, and reports whether it has its original offset and abbreviation there.
func (z *zonedTime) in(location *time.Location) (t time.Time, same bool) {
	t = time.Unix(z.Seconds, int64(z.Nanoseconds)).In(location)
	abbreviation, offset := t.Zone()
	return t, abbreviation == z.Abbreviation && offset == z.Offset
}

// locations caches a *time.Location for each name, because loading one reads a file.
var locations sync.Map

func (z *zonedTime) inNamedZone() (t time.Time, same bool) {
	location, loaded := locations.Load(z.Zone)
	if !loaded {
		found, err := time.LoadLocation(z.Zone)
		if err != nil || z.Zone == "" {
			return t, false
		}
		location, _ = locations.LoadOrStore(z.Zone, found)
	}
	return z.in(location.(*time.Location))
}

// localZoneName is the name of time.Local in the zone database, or "" if the system does not provide one.
func localZoneName() string {
	if name := time.Local.String(); name != "Local" {
		return name
	}
	return systemZoneName()
}

var systemZoneName = sync.OnceValue(func() string {
	target, _ := os.Readlink("/etc/localtime") // without the link there is no name
	_, name, _ := strings.Cut(target, "zoneinfo/")
	return name
})
