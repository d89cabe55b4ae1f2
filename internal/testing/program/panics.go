package program

import (
	"fmt"
	"runtime"
	"strings"

	"github.com/tarai/tarai/profile"
	"github.com/tarai/tarai/sched"
)

// panicWith panics with an even code as a value of the program's own, and with an odd one as a run-time error.
func panicWith(code uint64) {
	if code%2 == 1 {
		_ = []int{}[code]
	}
	panic(fault(code))
}

// codeOf returns the code that was given to panicWith. The deferred function that recovered v must call it. It
// reports false unless the stack shows where the panic began. For a run-time error that came from another
// goroutine, the printed error must show that too.
func codeOf(v any) (code uint64, ok bool) {
	const origin = "program.panicWith("
	stack, text := sched.PanicStack(), fmt.Sprint(v)
	if report, ok := v.(*profile.PanicError); ok {
		v, stack = report.Value, report.Stack
	}
	switch v := v.(type) {
	case fault:
		code, ok = uint64(v), true
	case runtime.Error:
		_, err := fmt.Sscanf(v.Error(), "runtime error: index out of range [%d] with length 0\n", &code)
		ok = err == nil && (strings.Contains(text, origin) || !strings.Contains(stack, "passed on"))
	}
	return code, ok && strings.Count(stack, origin) == 1
}
