package cluster

import (
	"fmt"
	"os"
	"strings"
	"sync"
	"time"
	_ "time/tzdata" // a worker may have no zone database of its own
)

// A zonedTime is a time outside UTC. CBOR would keep only its offset, and that to the minute.
type zonedTime struct {
	_            struct{} `cbor:",toarray"`
	Seconds      int64
	Nanoseconds  int
	Abbreviation string
	Offset       int    // seconds east of UTC
	Zone         string // its name in the zone database, or "" if the offset is all that is known
	Local        bool   // it was in time.Local
}

// zonedTimeOf returns nil for a time in UTC.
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
	if fixed && z.Zone == z.Abbreviation { // as from time.FixedZone, whose "CET" is not the database's
		z.Zone = ""
	} else if _, known := z.inNamedZone(); !known {
		if !fixed && !z.Local {
			return nil, fmt.Errorf("has a time in the zone %q, which is not in the zone database: convert it with UTC", z.Zone)
		}
		z.Zone = ""
	}
	return new(z), nil
}

// restore returns the time in its zone, or an error if this machine's rules for that give another clock reading.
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

// in returns the time in a location, and reports whether its offset there is the one it had.
func (z *zonedTime) in(location *time.Location) (t time.Time, same bool) {
	t = time.Unix(z.Seconds, int64(z.Nanoseconds)).In(location)
	abbreviation, offset := t.Zone()
	return t, abbreviation == z.Abbreviation && offset == z.Offset
}

var locations sync.Map // by name, a *time.Location; loading one reads a file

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

// localZoneName is the name of time.Local in the zone database, or "" if the system does not tell.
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
