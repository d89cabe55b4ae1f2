package sched_test

import (
	"context"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"runtime"
	"strings"
	"time"

	"github.com/tarai/tarai/par"
	"github.com/tarai/tarai/sched"
)

func ExampleLimit() {
	fetch := func(_ context.Context, name string) (string, error) {
		time.Sleep(time.Millisecond) // stands for I/O
		return strings.ToUpper(name), nil
	}
	// At most two are fetched at once.
	pages, err := par.Map(sched.Limit(context.Background(), 2), []string{"a", "b", "c", "d"}, fetch)
	fmt.Println(pages, err)
	// Output: [A B C D] <nil>
}

func ExampleSharedLimit() {
	server := httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		squares, err := par.Map(r.Context(), []int{1, 2, 3}, func(_ context.Context, x int) (int, error) { return x * x, nil })
		_, _ = fmt.Fprintln(w, squares, err)
	}))

	limit := sched.NewSharedLimit(runtime.GOMAXPROCS(0))
	server.Config.BaseContext = func(net.Listener) context.Context { return limit.Context(context.Background()) }

	server.Start()
	defer server.Close()
	response, err := server.Client().Get(server.URL)
	if err != nil {
		fmt.Println(err)
		return
	}
	_, _ = io.Copy(os.Stdout, response.Body)
	_ = response.Body.Close()
	// Output: [1 4 9] <nil>
}
