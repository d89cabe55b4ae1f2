package container

import (
	"context"
	"crypto/sha256"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"os"
	"strings"
)

// hash returns a short name for the image that comes from s. It changes with an archive that is a local file.
func (s Source) hash() string {
	text := fmt.Appendf(nil, "%q", []string{s.Pull, s.Load, s.Import, s.Dockerfile})
	if info, err := os.Stat(s.archive()); err == nil {
		text = fmt.Append(text, info.Size(), info.ModTime().UnixNano())
	}
	sum := sha256.Sum256(text)
	return fmt.Sprintf("%x", sum[:16])
}

// openArchive opens a file or a URL.
func openArchive(ctx context.Context, location string) (io.ReadCloser, error) {
	if !IsURL(location) {
		return os.Open(location)
	}
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, location, nil)
	if err != nil {
		return nil, err
	}
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return nil, err
	} else if response.StatusCode != http.StatusOK {
		_ = response.Body.Close() // the status is the problem to report
		return nil, fmt.Errorf("%s cannot be downloaded: the server answers %q", redacted(location), response.Status)
	}
	return response.Body, nil
}

// redacted returns the location of an archive without any password.
func redacted(location string) string {
	if u, err := url.Parse(location); err == nil && u.User != nil {
		return u.Redacted()
	}
	return location
}

// withRegistry returns an image's name with the registry that Docker assumes. Podman assumes none.
func withRegistry(name string) string {
	first, _, hasSlash := strings.Cut(name, "/")
	if hasSlash && (first == "localhost" || strings.ContainsAny(first, ".:")) {
		return name
	}
	return "docker.io/" + name
}
