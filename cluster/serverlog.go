package cluster

import (
	"fmt"
	"log"
	"strings"
)

// A serverLog forwards warnings and errors, with the token removed. It sends a fatal error to a channel,
// where NATS's own logger would exit the process.
type serverLog struct {
	out    *log.Logger
	secret string
	fatal  chan string
}

func (l *serverLog) line(format string, args []any) string {
	line := fmt.Sprintf(format, args...)
	if l.secret != "" {
		line = strings.ReplaceAll(line, l.secret, "[secret]")
	}
	return line
}

func (l *serverLog) Fatalf(format string, args ...any) {
	select {
	case l.fatal <- l.line(format, args):
	default:
	}
}

func (l *serverLog) Errorf(format string, args ...any) { l.out.Print(l.line(format, args)) }

func (l *serverLog) Warnf(format string, args ...any) {
	// Two warnings do not apply. The token cannot be stored as a hash, because clients read the same file.
	// Routes are verified by the proof, in place of a certificate chain.
	if !strings.HasPrefix(format, "Plaintext passwords") && !strings.HasPrefix(format, "TLS certificate chain and hostname of solicited routes") {
		l.Errorf(format, args...)
	}
}

func (*serverLog) Noticef(string, ...any) {}
func (*serverLog) Debugf(string, ...any)  {}
func (*serverLog) Tracef(string, ...any)  {}
