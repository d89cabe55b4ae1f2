// Package web reads files from HTTP servers.
package web

import (
	"context"
	"fmt"
	"maps"
	"net/http"
	"strings"
)

// A StatusError is the status of an answer that is not 200 OK.
type StatusError int

func (e StatusError) Error() string {
	return strings.TrimSpace(fmt.Sprintf("the server answered %d %s", int(e), http.StatusText(int(e))))
}

// Get requests a URL, with extra headers that may be nil. It returns a [StatusError] unless the answer is 200 OK. The
// caller must close the response's body.
func Get(ctx context.Context, url string, header http.Header) (*http.Response, error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, url, nil)
	if err != nil {
		return nil, err
	}
	maps.Copy(request.Header, header)
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return nil, err
	} else if response.StatusCode != http.StatusOK {
		_ = response.Body.Close() // the status is the problem to report
		return nil, StatusError(response.StatusCode)
	}
	return response, nil
}
