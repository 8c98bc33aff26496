package telemetry

import (
	"log/slog"
	"sync"
	"sync/atomic"

	"github.com/go-logr/logr/funcr"
	"go.opentelemetry.io/otel"

	"github.com/darkfork/darkfork/internal/logs"
	"github.com/darkfork/darkfork/internal/payload"
)

// maxComplaint bounds an error, which may quote a collector's whole answer.
const maxComplaint = 400

// An sdkLog takes what the SDK would print by itself. At the start that is about
// the variables, and each complaint is logged once. Later it is about exports,
// which may fail without end.
type sdkLog struct {
	logger  *slog.Logger
	said    sync.Map
	running atomic.Bool
	alarm   *logs.Throttle
}

func takeOverLog(logger *slog.Logger) *sdkLog {
	l := &sdkLog{logger: logger, alarm: logs.NewThrottle(logger)}
	otel.SetErrorHandler(otel.ErrorHandlerFunc(func(err error) { l.complain(err.Error()) }))
	otel.SetLogger(funcr.New(func(_, text string) { l.complain(text) }, funcr.Options{Verbosity: 1})) // errors and warnings
	return l
}

func (l *sdkLog) started() { l.running.Store(true) }

func (l *sdkLog) complain(text string) {
	if l.running.Load() {
		l.alarm.Warn("telemetry is being lost: check the collector; production is served all the same", "error", brief(text))
	} else if _, said := l.said.LoadOrStore(text, true); !said {
		l.logger.Warn("an OTEL_* variable cannot be used, and is passed over", "error", brief(text))
	}
}

func brief(text string) string { return payload.Truncate(text, maxComplaint) }
