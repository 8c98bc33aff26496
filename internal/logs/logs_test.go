package logs

import (
	"fmt"
	"io"
	"log/slog"
	"strings"
	"testing"
	"testing/synctest"
	"time"
)

func TestThrottleLogsOnceInTenSeconds(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var log strings.Builder
		throttle := NewThrottle(slog.New(slog.NewTextHandler(&log, nil)))
		for range 25 {
			throttle.Warn("full")
			time.Sleep(time.Second)
		}
		synctest.Wait()
		if n := strings.Count(log.String(), "full"); n != 3 {
			t.Errorf("logged %d times in 25 s", n)
		}
	})
}

func TestThrottleDoesNotWaitForAStuckLog(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		unread, stuck := io.Pipe()
		defer unread.Close()
		throttle := NewThrottle(slog.New(slog.NewTextHandler(stuck, nil)))
		for range 3 {
			throttle.Warn("full") // if this blocked, synctest would report a deadlock
			time.Sleep(time.Minute)
		}
		if len(throttle.busy) != 1 {
			t.Error("the first warning should still be waiting")
		}
	})
}

func TestHTTPErrorWriterKeepsTheMessageAndNotTheData(t *testing.T) {
	for line, want := range map[string]string{
		`Unsolicited response received on idle HTTP channel starting with "secret"; err=<nil>`:  `"Unsolicited response received on idle HTTP channel starting with …"`,
		"http: TLS handshake error from 192.0.2.7:4711: remote error: tls: bad certificate":     `"http: TLS handshake error from … remote error: tls: bad certificate"`,
		"http: panic serving [2001:db8::7]:4711: secret":                                        `"http: panic serving …"`,
		`http2: server: error reading preface from client 192.0.2.7:1: bogus greeting "secret"`: `"http2: server: error reading preface from client …"`,
	} {
		synctest.Test(t, func(t *testing.T) {
			var log strings.Builder
			fmt.Fprintln(HTTPErrorWriter(slog.New(slog.NewTextHandler(&log, nil))), line)
			synctest.Wait()
			if !strings.HasSuffix(log.String(), "about="+want+"\n") {
				t.Errorf("logged %s", log.String())
			}
		})
	}
}
