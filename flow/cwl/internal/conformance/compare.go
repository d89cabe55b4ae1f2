package main

import (
	"crypto/sha1" //nolint:gosec // CWL's checksums are SHA-1
	"encoding/json"
	"fmt"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/tarai/tarai/flow/cwl/internal/value"
)

// anything is an expected value that every value matches.
const anything = "Any"

// compare returns the first way in which got does not match want. The error calls the value by the given name.
func compare(name string, want, got any) error {
	switch want := want.(type) {
	case []any:
		if got, ok := got.([]any); ok && len(got) == len(want) {
			return compareItems(name, want, got)
		}
	case value.Object:
		if got, ok := got.(value.Object); ok {
			return compareObjects(name, want, got)
		}
	default:
		if want == anything || want == got || isSameNumber(want, got) || isSameNumber(got, want) {
			return nil
		}
	}
	return fmt.Errorf("%s is %s, but should be %s", name, show(got), show(want))
}

func isSameNumber(whole, fraction any) bool {
	n, ok := whole.(int64)
	return ok && fraction == float64(n)
}

func show(v any) string {
	text, _ := json.Marshal(v) // v came from JSON
	return fmt.Sprintf("%.400s", text)
}

func compareItems(name string, want, got []any) error {
	for i := range want {
		if err := compare(fmt.Sprintf("%s[%d]", name, i), want[i], got[i]); err != nil {
			return err
		}
	}
	return nil
}

func compareFields(name string, want, got value.Object, fields []string) error {
	for _, field := range fields {
		if err := compare(name+"."+field, want[field], got[field]); err != nil {
			return err
		}
	}
	return nil
}

// compareObjects takes an absent field for null. Only a File or a Directory may have more fields than are wanted.
func compareObjects(name string, want, got value.Object) error {
	if _, ok := value.AsFile(want); !ok {
		extra := slices.DeleteFunc(value.Fields(got), func(field string) bool { return want[field] != nil })
		return compareFields(name, want, got, append(value.Fields(want), extra...))
	}
	plain := slices.DeleteFunc(value.Fields(want), func(field string) bool {
		return slices.Contains([]string{"path", "location", "listing", "contents", "checksum", "size"}, field)
	})
	if err := compareFields(name, want, got, plain); err != nil {
		return err
	} else if err := compareLocation(name, want, got); err != nil {
		return err
	} else if value.IsDirectory(want) {
		return compareListing(name, want, got)
	}
	return compareContent(name, want, got)
}

// locationOf returns the path of a file if it has one, and otherwise its location.
func locationOf(file value.Object) string {
	if path := value.String(file, "path"); path != "" {
		return filepath.ToSlash(path)
	}
	return value.String(file, "location")
}

// pathOf returns where a file is on disk.
func pathOf(file value.Object) string {
	location := locationOf(file)
	u, err := url.Parse(location)
	if err != nil || u.Scheme != "file" {
		return location
	} else if path := strings.TrimPrefix(u.Path, "/"); filepath.VolumeName(path) != "" {
		return path
	}
	return u.Path
}

func compareLocation(name string, want, got value.Object) error {
	suffix, location := locationOf(want), strings.TrimRight(locationOf(got), "/")
	if suffix == "" {
		return nil
	} else if suffix != anything && !strings.HasSuffix("/"+location, "/"+suffix) {
		return fmt.Errorf("%s is at %q, which should end in %q", name, location, suffix)
	}
	info, err := os.Stat(pathOf(got))
	if err != nil {
		return fmt.Errorf("%s is not on disk: %w", name, err)
	} else if info.IsDir() != value.IsDirectory(want) {
		return fmt.Errorf("%s is not a %s on disk", name, want["class"])
	}
	return nil
}

// compareListing looks for each wanted entry. Their order does not matter, and there may be others.
func compareListing(name string, want, got value.Object) error {
	listing, ok := got["listing"].([]any)
	if !ok {
		return fmt.Errorf("%s has no listing", name)
	}
	for _, entry := range value.List(want["listing"]) {
		var differences strings.Builder
		if !slices.ContainsFunc(listing, func(candidate any) bool {
			err := compare("an entry", entry, candidate)
			fmt.Fprintf(&differences, "; %v", err)
			return err == nil
		}) {
			return fmt.Errorf("%s.listing lacks %s%.1000s", name, show(entry), &differences)
		}
	}
	return nil
}

// compareContent checks the file on disk against what the test wants, and against what the runner says of it.
func compareContent(name string, want, got value.Object) error {
	data, err := os.ReadFile(pathOf(got))
	if err != nil {
		return fmt.Errorf("%s cannot be read: %w", name, err)
	}
	checksum := fmt.Sprintf("sha1$%x", sha1.Sum(data)) //nolint:gosec // as above
	onDisk := value.Object{"contents": string(data), "size": int64(len(data)), "checksum": checksum}
	for _, field := range []string{"contents", "size", "checksum"} {
		if wanted, ok := want[field]; ok {
			if err := compare(name+"."+field+" on disk", wanted, onDisk[field]); err != nil {
				return fmt.Errorf("%w (the file starts with %.200q)", err, data)
			}
		}
		if stated, ok := got[field]; ok && field != "contents" {
			if err := compare(name+"."+field, onDisk[field], stated); err != nil {
				return err
			}
		}
	}
	return nil
}
