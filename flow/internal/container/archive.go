package container

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"net/url"
	"os"
	"strings"

	"github.com/tarai/tarai/flow/internal/web"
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
	response, err := web.Get(ctx, location, nil)
	if _, refused := errors.AsType[web.StatusError](err); refused {
		return nil, fmt.Errorf("%s cannot be downloaded: %w", redacted(location), err)
	} else if err != nil {
		return nil, err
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
