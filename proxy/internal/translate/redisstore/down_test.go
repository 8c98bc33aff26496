package redisstore

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"net"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"
	"testing/synctest"
	"time"

	"github.com/darkfork/darkfork/proxy/internal/translate"
)

const dummyKey, dummyPassword = "a-dummy-key-for-tests", "dummy-password"

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

// open fills in the options that a test leaves out.
func open(t *testing.T, o Options) *Store {
	if o.Key == nil {
		o.Key = []byte(dummyKey)
	}
	if o.TTL == 0 {
		o.TTL = time.Hour
	}
	s := must(Open(o))
	t.Cleanup(func() { _ = s.Close() })
	return s
}

// A fakeServer is reached through pipes, so that it works under synctest.
type fakeServer struct {
	// reply answers a command, or returns "" to hang. While it is nil, connections are refused.
	reply          atomic.Pointer[func(command []string) string]
	dials, running atomic.Int64
	log            strings.Builder
	store          *Store
}

func newFakeServer(t *testing.T, reply func([]string) string) *fakeServer {
	f := new(fakeServer)
	if reply != nil {
		f.reply.Store(&reply)
	}
	f.store = open(t, Options{URL: "redis://:" + dummyPassword + "@127.0.0.1:1", Dial: f.dial, Logger: slog.New(slog.NewTextHandler(&f.log, nil))})
	return f
}

func (f *fakeServer) dial(context.Context, string) (net.Conn, error) {
	f.dials.Add(1)
	if f.reply.Load() == nil {
		return nil, syscall.ECONNREFUSED
	}
	client, server := net.Pipe()
	f.running.Add(1)
	go func() {
		defer f.running.Add(-1)
		for in := bufio.NewReader(server); ; {
			var words, size int
			if _, err := fmt.Fscanf(in, "*%d\n", &words); err != nil {
				return
			}
			command := make([]string, words)
			for i := range command {
				_, _ = fmt.Fscanf(in, "$%d\n", &size)
				word := make([]byte, size+len("\r\n"))
				_, _ = io.ReadFull(in, word)
				command[i] = string(word[:size])
			}
			if reply := (*f.reply.Load())(command); reply != "" {
				_, _ = io.WriteString(server, reply+"\r\n")
			}
		}
	}()
	return client, nil
}

func (f *fakeServer) put(ctx context.Context) error {
	return f.store.Put(ctx, []translate.Entry{{Key: "cookie", Value: "session"}})
}

func (f *fakeServer) logged() string {
	synctest.Wait()
	return f.log.String()
}

func hang([]string) string { return "" }

func acceptAll([]string) string { return "+OK" }

func TestAServerThatIsDownAtTheStartIsUsedOnceItIsUp(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		f := newFakeServer(t, nil)
		if synctest.Wait(); f.dials.Load() != 0 {
			t.Error("Open connected")
		}
		for range 100 {
			if f.put(t.Context()) == nil {
				t.Fatal("a call succeeded")
			}
		}
		if n := f.dials.Load(); n > 2*breakerFailures {
			t.Errorf("100 calls dialed %d times", n)
		}
		if log := f.logged(); strings.Count(log, "\n") != 1 || !strings.Contains(log, "connection refused") {
			t.Errorf("want one line with the cause, got:\n%s", log)
		}

		f.reply.Store(new(acceptAll))
		time.Sleep(2 * breakerCooldown)
		if err := errors.Join(f.put(t.Context()), f.put(t.Context())); err != nil {
			t.Fatal(err)
		}
		if log := f.logged(); strings.Count(log, "is back") != 1 {
			t.Errorf("want one line that it is back, got:\n%s", log)
		}
	})
}

func TestAFrozenServerCostsBoundedTimeAndConnections(t *testing.T) {
	// The breaker must open whether the store's timeout or the caller's comes first.
	for _, patience := range []time.Duration{time.Hour, callTimeout / 2} {
		synctest.Test(t, func(t *testing.T) {
			f := newFakeServer(t, hang)
			ctx, cancel := context.WithTimeout(t.Context(), patience)
			defer cancel()
			start := time.Now()
			var calls sync.WaitGroup
			for range 200 {
				calls.Go(func() {
					if f.put(ctx) == nil {
						t.Error("a call succeeded")
					}
				})
			}
			if synctest.Wait(); f.running.Load() != maxConnections {
				t.Errorf("%d connections are open", f.running.Load())
			}
			calls.Wait()
			if err := f.put(t.Context()); !errors.Is(err, errDown) || time.Since(start) > callTimeout+timePerCommand {
				t.Errorf("after %v, the next call got: %v", time.Since(start), err)
			}
			if log := f.logged(); !strings.Contains(log, "did not answer in time") {
				t.Errorf("the log lacks the cause:\n%s", log)
			}
		})
	}
}

func TestCallersThatGiveUpEarlyDoNotOpenTheBreaker(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		f := newFakeServer(t, hang)
		for range 3 * breakerFailures {
			ctx, cancel := context.WithTimeout(t.Context(), time.Millisecond)
			if err := f.put(ctx); !errors.Is(err, context.DeadlineExceeded) {
				t.Fatal(err)
			}
			cancel()
		}
		if log := f.logged(); log != "" {
			t.Error(log)
		}
	})
}

func TestErrorsNameTheCauseAndNotThePassword(t *testing.T) {
	for cause, reply := range map[string]func([]string) string{
		"unknown command": func(c []string) string {
			return "-ERR unknown command, with args beginning with: '" + strings.Join(c, "' '") + "'"
		},
		"WRONGPASS":       func(c []string) string { return "-WRONGPASS " + strings.Join(c, " ") },
		"not in the prot": func(c []string) string { return "HTTP/1.1 400 " + strings.Join(c, " ") },
	} {
		synctest.Test(t, func(t *testing.T) {
			f := newFakeServer(t, reply)
			err := f.put(t.Context())
			for _, text := range []string{fmt.Sprint(err), f.logged()} {
				if !strings.Contains(text, cause) || strings.Contains(text, dummyPassword) {
					t.Errorf("want %q and no password, got: %s", cause, text)
				}
			}
		})
	}
}

func TestCloseEndsEveryConnection(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		f := newFakeServer(t, acceptAll)
		for range 3 {
			must(0, f.put(t.Context()))
		}
		must(0, f.store.Close())
		synctest.Wait()
		if err := f.put(t.Context()); err == nil || f.running.Load() != 0 || f.dials.Load() != 1 {
			t.Errorf("got %v, and %d of %d connections are open", err, f.running.Load(), f.dials.Load())
		}
	})
}

func TestOnlyAReplicasRefusalCostsAConnection(t *testing.T) {
	for refusal, redials := range map[string]bool{"-OOM command not allowed": false, "-READONLY this is a replica": true} {
		synctest.Test(t, func(t *testing.T) {
			f := newFakeServer(t, func(command []string) string {
				if command[0] == "SET" {
					return refusal
				}
				return "+OK"
			})
			for range 3 {
				if f.put(t.Context()) == nil {
					t.Fatal("a write succeeded")
				}
				must(f.store.Get(t.Context(), []string{"cookie"}))
			}
			if n := f.dials.Load(); n > 1 != redials || !strings.Contains(f.logged(), refusal[1:]) {
				t.Errorf("%s: %d dials, and this log:\n%s", refusal, n, f.logged())
			}
		})
	}
}
