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

// maxErrorLength limits a logged error, which may quote a collector's whole response.
const maxErrorLength = 400

// An sdkLogger receives the messages that the SDK would otherwise print. During startup they are
// about OTEL_* variables, and each is logged once. Later they are about exports, which may keep
// failing, so they are throttled.
type sdkLogger struct {
	logger   *slog.Logger
	logged   sync.Map
	running  atomic.Bool
	throttle *logs.Throttle
}

func redirectSDKLog(logger *slog.Logger) *sdkLogger {
	l := &sdkLogger{logger: logger, throttle: logs.NewThrottle(logger)}
	otel.SetErrorHandler(otel.ErrorHandlerFunc(func(err error) { l.warn(err.Error()) }))
	otel.SetLogger(funcr.New(func(_, text string) { l.warn(text) }, funcr.Options{Verbosity: 1})) // errors and warnings
	return l
}

func (l *sdkLogger) started() { l.running.Store(true) }

func (l *sdkLogger) warn(text string) {
	if l.running.Load() {
		l.throttle.Warn("telemetry is being lost: check the collector; production is served all the same", "error", truncate(text))
	} else if _, logged := l.logged.LoadOrStore(text, true); !logged {
		l.logger.Warn("an OTEL_* variable cannot be used, and is passed over", "error", truncate(text))
	}
}

func truncate(text string) string { return payload.Truncate(text, maxErrorLength) }
