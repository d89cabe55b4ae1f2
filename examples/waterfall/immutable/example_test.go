package immutable_test

import (
	"fmt"

	"github.com/tarai/tarai/examples/waterfall/immutable"
)

func Example() {
	old := immutable.Map[string, int]{}.With("x", 1)
	changed := old.With("x", 2)
	fmt.Println(old.Get("x"), changed.Get("x"))
	// Output: 1 2
}
