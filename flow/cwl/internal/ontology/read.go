package ontology

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/tarai/tarai/flow/internal/web"
)

const (
	maxSize       = 256 << 20
	downloadLimit = 2 * time.Minute
)

// read returns the graph of the file at a location, which is in RDF/XML or in Turtle.
func read(ctx context.Context, location string) (graph, error) {
	ctx, cancel := context.WithTimeout(ctx, downloadLimit)
	defer cancel()
	file, err := open(ctx, location)
	if err != nil {
		return nil, err
	}
	defer func() { _ = file.Close() }()
	in := bufio.NewReaderSize(http.MaxBytesReader(nil, file, maxSize), 64<<10)
	const byteOrderMark = "\uFEFF"
	if start, _ := in.Peek(len(byteOrderMark)); string(start) == byteOrderMark {
		_, _ = in.Discard(len(start)) // these bytes are in the buffer
	}
	b := &builder{graph: graph{}, location: location}
	if start, _ := in.Peek(4096); isXML(start) {
		err = readXML(b, in)
	} else {
		err = readTurtle(b, in)
	}
	if _, ok := errors.AsType[*http.MaxBytesError](err); ok {
		return nil, fmt.Errorf("it is larger than %d MiB", maxSize>>20)
	}
	return b.graph, err
}

// isXML tells the formats apart by their content, as neither a file's name nor a server's media type is reliable.
// Turtle too may start with "<", but then an IRI follows, which has no white space.
func isXML(start []byte) bool {
	tag, ok := bytes.CutPrefix(bytes.TrimSpace(start), []byte("<"))
	tag, _, _ = bytes.Cut(tag, []byte(">"))
	return ok && (bytes.ContainsAny(tag, " \t\r\n") || bytes.HasPrefix(tag, []byte("!")))
}

func open(ctx context.Context, location string) (io.ReadCloser, error) {
	u, err := url.Parse(location)
	if err != nil {
		return nil, err
	} else if u.Scheme == "file" {
		if path := strings.TrimPrefix(u.Path, "/"); filepath.VolumeName(path) != "" {
			return os.Open(path)
		}
		return os.Open(u.Path)
	}
	response, err := web.Get(ctx, location, http.Header{"Accept": {"application/rdf+xml, text/turtle, */*;q=0.1"}})
	if err != nil {
		return nil, err
	}
	return response.Body, nil
}
