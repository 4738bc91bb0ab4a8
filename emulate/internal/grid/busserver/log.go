package busserver

import (
	"errors"
	"fmt"
	"strings"
	"time"

	"go.uber.org/zap"
	"go.uber.org/zap/zapcore"
)

// serverLog takes what the embedded server has to say.
type serverLog struct {
	log *zap.Logger
	// fatal gets its reason not to start.
	fatal chan error
	// writeFailed is told of an error that the store will keep.
	writeFailed func(error)
}

func newServerLog(log *zap.Logger, writeFailed func(error)) *serverLog {
	onceAMinute := zap.WrapCore(func(core zapcore.Core) zapcore.Core { return zapcore.NewSamplerWithOptions(core, time.Minute, 1, 0) })
	return &serverLog{log: log.Named("nats").WithOptions(onceAMinute), fatal: make(chan error, 1), writeFailed: writeFailed}
}

func (l *serverLog) Noticef(string, ...any)           {}
func (l *serverLog) Debugf(string, ...any)            {}
func (l *serverLog) Tracef(string, ...any)            {}
func (l *serverLog) Warnf(format string, args ...any) { l.log.Info(fmt.Sprintf(format, args...)) }

func (l *serverLog) Errorf(format string, args ...any) {
	text := fmt.Sprintf(format, args...)
	// The error of one client, which anyone who reaches the port can cause, is not the server's own.
	if strings.Contains(text, " - cid:") {
		l.log.Debug(text)
		return
	}
	l.log.Error(text)
	// The server tells of this in no other way: it does not even answer the write.
	if _, cause, found := strings.Cut(text, "write error: "); found {
		l.writeFailed(errors.New(cause))
	}
}

func (l *serverLog) Fatalf(format string, args ...any) {
	select {
	case l.fatal <- fmt.Errorf("embedded nats-server: "+format, args...):
	default:
	}
}
