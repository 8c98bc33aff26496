//go:build unix && redis

package redisstore

import (
	"bufio"
	"context"
	"crypto/tls"
	"encoding/pem"
	"fmt"
	"io"
	"log/slog"
	"net"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/gomodule/redigo/redis"

	"github.com/darkfork/darkfork/proxy/internal/translate"
)

// A server is a real redis-server. It listens on a Unix socket, since it cannot choose a free port.
type server struct {
	t      *testing.T
	socket string
	admin  redis.Conn
}

func startServer(t *testing.T) *server {
	t.Parallel()
	dir := must(os.MkdirTemp("", "redis")) // the path of t.TempDir can be too long for a socket
	s := &server{t: t, socket: filepath.Join(dir, "socket")}
	cmd := exec.CommandContext(t.Context(), "redis-server", "--port", "0", "--unixsocket", s.socket, "--save", "", "--dir", dir)
	lines := bufio.NewScanner(must(cmd.StdoutPipe()))
	must(0, cmd.Start())
	t.Cleanup(func() { _, _ = cmd.Wait(), os.RemoveAll(dir) })
	for lines.Scan() {
		if strings.Contains(strings.ToLower(lines.Text()), "ready to accept") {
			s.admin = must(redis.Dial("unix", s.socket))
			t.Cleanup(func() { _ = s.admin.Close() })
			return s
		}
	}
	t.Fatal("redis-server did not start")
	return nil
}

// open returns a store on s. o.URL is only a path and a query.
func (s *server) open(o Options) *Store {
	o.URL = "redis://127.0.0.1:1" + o.URL
	o.Dial = s.dial
	return open(s.t, o)
}

func (s *server) dial(context.Context, string) (net.Conn, error) { return net.Dial("unix", s.socket) }

func (s *server) names() []string { return must(redis.Strings(s.admin.Do("KEYS", "*"))) }

func (s *server) ttl(name string) time.Duration {
	return time.Duration(must(redis.Int(s.admin.Do("TTL", name)))) * time.Second
}

func put(t *testing.T, s *Store, keysAndValues ...string) {
	var entries []translate.Entry
	for e := range slices.Chunk(keysAndValues, 2) {
		entries = append(entries, translate.Entry{Key: e[0], Value: e[1]})
	}
	must(0, s.Put(t.Context(), entries))
}

func expect(t *testing.T, s *Store, keys []string, want ...string) {
	t.Helper()
	if got, err := s.Get(t.Context(), keys); err != nil || !slices.Equal(got, want) {
		t.Errorf("%q: got %q, %v, want %q", keys, got, err, want)
	}
}

func TestOneStoreGetsWhatAnotherPut(t *testing.T) {
	s := startServer(t)
	a, b := s.open(Options{}), s.open(Options{})
	put(t, a, "changed", "old", "", "\x00\xff\r\n", "changed", "new")
	expect(t, b, []string{"absent", "changed", "", "changed"}, "", "new", "\x00\xff\r\n", "new")
	expect(t, b, nil)

	for _, other := range []Options{{URL: "?prefix=orders"}, {URL: "/1"}, {Key: []byte("another-dummy-key")}} {
		expect(t, s.open(other), []string{"changed"}, "")
	}

	must(s.admin.Do("CLIENT", "KILL", "TYPE", "normal"))
	expect(t, b, []string{"changed"}, "new")
}

func TestALongList(t *testing.T) {
	store := startServer(t).open(Options{})
	keys, want := make([]string, 2000), make([]string, 2000)
	for i := range keys {
		keys[i] = strconv.Itoa(i)
	}
	want[1999] = "last"
	put(t, store, "1999", "last")
	expect(t, store, keys, want...)
}

func TestEveryKeyExpiresAndGetRenews(t *testing.T) {
	s, ctx := startServer(t), t.Context()
	put(t, s.open(Options{TTL: time.Hour}), "key", "value")
	entry := s.names()[0]
	store := s.open(Options{TTL: 100 * time.Hour})
	must(0, store.Claim(ctx, translate.Claim{ID: "1", Keys: []string{"key"}, Arrived: time.Now(), TTL: time.Minute}))
	for _, name := range s.names() {
		if ttl := s.ttl(name); ttl <= 0 || ttl > time.Hour {
			t.Errorf("%s lives for %v", name, ttl)
		}
	}
	expect(t, store, []string{"key"}, "value")
	if ttl := s.ttl(entry); ttl <= time.Hour {
		t.Errorf("after Get, the entry lives for %v", ttl)
	}
}

func TestAValueThatWasChangedOrMovedIsAbsent(t *testing.T) {
	s := startServer(t)
	store := s.open(Options{})
	put(t, store, "ida", "her session")
	stored := must(redis.String(s.admin.Do("GET", s.names()[0])))
	for key, value := range map[string]string{"moved": stored, "ida": stored[:len(stored)-1], "short": "x"} {
		must(s.admin.Do("SET", store.keys.name(entryKey, key), value))
		expect(t, store, []string{key}, "")
	}
}

func TestTheServerSeesNothingReadable(t *testing.T) {
	s, ctx := startServer(t), t.Context()
	monitor := must(s.dial(ctx, ""))
	defer monitor.Close()
	must(io.WriteString(monitor, "MONITOR\r\n"))
	lines := bufio.NewScanner(monitor)
	lines.Scan()

	store := s.open(Options{})
	claim := translate.Claim{ID: "readable id", Keys: []string{"readable claim"}, Arrived: time.Now(), TTL: time.Minute}
	put(t, store, "readable key", "readable value", "readable key", "readable value")
	must(store.Get(ctx, []string{"readable key"}))
	must(0, store.Claim(ctx, claim))
	must(store.IsClaimed(ctx, claim.Keys, time.Now()))
	must(0, store.Release(ctx, claim))

	var sets []string
	for lines.Scan() && !strings.Contains(lines.Text(), `"ZREM"`) {
		if _, set, ok := strings.Cut(lines.Text(), `"SET"`); ok {
			sets = append(sets, set)
		}
		if regexp.MustCompile(fmt.Sprintf("readable|%x|%s", "readable", dummyKey)).MatchString(lines.Text()) {
			t.Error(lines.Text())
		}
	}
	if len(sets) != 2 || sets[0] == sets[1] {
		t.Errorf("want two ciphertexts for one value, got %q", sets)
	}
}

func TestClaims(t *testing.T) {
	s, ctx := startServer(t), t.Context()
	a, b := s.open(Options{}), s.open(Options{})
	at := time.Now().Truncate(time.Microsecond)
	later := at.Add(time.Microsecond)
	check := func(why string, want bool, before time.Time, keys ...string) {
		t.Helper()
		if got := must(b.IsClaimed(ctx, keys, before)); got != want {
			t.Errorf("%s: got %v", why, got)
		}
	}
	first := translate.Claim{ID: "1", Keys: []string{"ida", "order"}, Arrived: at, TTL: 2 * time.Hour}
	twin := translate.Claim{ID: "2", Keys: []string{"ida"}, Arrived: at, TTL: time.Hour}
	must(0, a.Claim(ctx, first))
	must(0, a.Claim(ctx, twin))
	check("an earlier claim on one of the keys", true, later, "bo", "order")
	check("a leg's own claim", false, at, "ida")
	check("another client", false, later, "bo")
	expect(t, b, []string{"ida"}, "")

	must(0, a.Release(ctx, twin))
	for i := range 2 * firstClaims {
		must(0, a.Claim(ctx, translate.Claim{ID: fmt.Sprint("next ", i), Keys: []string{"ida"}, Arrived: later, TTL: time.Hour}))
	}
	check("an earlier claim behind many that end sooner", true, later, "ida")
	must(0, a.Release(ctx, first))
	check("released claims", false, later, "ida", "order")

	must(0, a.Claim(ctx, translate.Claim{ID: "killed", Keys: []string{"ida"}, Arrived: at, TTL: time.Millisecond}))
	for must(b.IsClaimed(ctx, []string{"ida"}, later)) {
		if time.Since(at) > time.Minute {
			t.Fatal("a claim that is never released does not end")
		}
	}
}

func TestASetOfClaimsIsBounded(t *testing.T) {
	s, ctx := startServer(t), t.Context()
	store := s.open(Options{})
	name := store.keys.name(claimKey, "ida")
	for _, c := range []struct {
		end  time.Duration
		want int64
	}{{-time.Second, 1}, {time.Hour, maxClaims}} {
		old := []any{name}
		for i := range maxClaims + 10 {
			old = append(old, micros(time.Now().Add(c.end)), i)
		}
		must(s.admin.Do("ZADD", old...))
		must(0, store.Claim(ctx, translate.Claim{ID: "1", Keys: []string{"ida"}, Arrived: time.Now(), TTL: 2 * time.Hour}))
		if n := must(redis.Int64(s.admin.Do("ZCARD", name))); n != c.want {
			t.Errorf("with claims that end in %v, the set has %d", c.end, n)
		}
	}
}

func TestAnErrorAfterAnAbsentKeyIsNotLost(t *testing.T) {
	s, ctx := startServer(t), t.Context()
	must(s.admin.Do("ACL", "SETUSER", "default", "-pexpire"))
	_, err := s.open(Options{Logger: slog.New(slog.DiscardHandler)}).Get(ctx, []string{"absent"})
	if err == nil || !strings.Contains(err.Error(), "NOPERM") {
		t.Errorf("got %v", err)
	}
}

func TestAUserWithTheDocumentedCommandsOverTLS(t *testing.T) {
	s, ctx := startServer(t), t.Context()
	user := []any{"SETUSER", "qa", "on", ">" + dummyPassword, "~orders:*"}
	for command := range strings.FieldsSeq("get set del pexpire zadd zrem zrangebyscore zremrangebyscore zremrangebyrank select") {
		user = append(user, "+"+command)
	}
	must(s.admin.Do("ACL", user...))

	certified := httptest.NewTLSServer(nil) // for its certificate
	certified.Close()
	ca := filepath.Join(t.TempDir(), "ca.pem")
	must(0, os.WriteFile(ca, pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: certified.Certificate().Raw}), 0o600))
	front := must(tls.Listen("tcp", "127.0.0.1:0", &tls.Config{Certificates: certified.TLS.Certificates}))
	defer front.Close()
	go func() {
		for in, err := front.Accept(); err == nil; in, err = front.Accept() {
			out := must(s.dial(ctx, ""))
			go func() { _, _ = io.Copy(in, out); _ = in.Close() }()
			go func() { _, _ = io.Copy(out, in); _ = out.Close() }()
		}
	}()
	connect := func(password, ca string) *Store {
		return open(t, Options{URL: fmt.Sprintf("rediss://qa:%s@%s/2?prefix=orders&ca=%s", password, front.Addr(), ca), Logger: slog.New(slog.DiscardHandler)})
	}

	store, claim := connect(dummyPassword, ca), translate.Claim{ID: "1", Keys: []string{"key"}, Arrived: time.Now(), TTL: time.Hour}
	put(t, store, "key", "value")
	expect(t, store, []string{"key"}, "value")
	must(0, store.Claim(ctx, claim))
	must(store.IsClaimed(ctx, claim.Keys, time.Now()))
	must(0, store.Release(ctx, claim))

	for cause, refused := range map[string]*Store{"WRONGPASS": connect("hunter", ca), "certificate": connect(dummyPassword, "")} {
		if _, err := refused.Get(ctx, []string{"key"}); err == nil || !strings.Contains(err.Error(), cause) {
			t.Errorf("want %s, got %v", cause, err)
		}
	}
}
