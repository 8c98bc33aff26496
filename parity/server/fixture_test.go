package server_test

import (
	"context"
	"fmt"
	"io"
	"log/slog"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/tidwall/gjson"

	"github.com/darkfork/darkfork/capture/lake"
	"github.com/darkfork/darkfork/parity/server"
)

var testNow = time.Date(2026, 12, 25, 12, 0, 0, 0, time.UTC)

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

// pairLine returns the record of a live pair of the run "now", whose id is its client's with a p before it.
func pairLine(client, prod, test string) string {
	return fmt.Sprintf(`{"v":1,"kind":"pair","id":"p%s","time":"2026-12-25T10:00:00Z","run":"now","source":"live","client":%[1]q,"route":"GET /a",`+
		`"request":{"method":"GET","url":"/a"},"prod":{"status":200,"json":%s},"test":{"status":200,"json":%s}}`+"\n", client, prod, test)
}

// threeClients has a client that passes, one that is within the threshold, and one that fails.
var threeClients = pairLine("a", `{"total":10.0}`, `{"total":10.0}`) + pairLine("b", `{"total":10.0}`, `{"total":10.1}`) + pairLine("c", `{"total":10.0}`, `{"total":12.0}`)

// A site is a running server with a lake of its own.
type site struct {
	t         *testing.T
	url, lake string
}

func startSite(t *testing.T, records string, o server.Options) site {
	return startSiteOn(t, must(server.Listen("127.0.0.1:0", "")), records, o)
}

func startSiteOn(t *testing.T, listener net.Listener, records string, o server.Options) site {
	s := site{t, "http://" + listener.Addr().String(), t.TempDir()}
	s.add(records)
	o.Logger, o.Parity.Now = slog.New(slog.DiscardHandler), testNow
	ctx, stop := context.WithCancel(context.Background())
	served := make(chan error)
	go func() { served <- server.Serve(ctx, listener, must(lake.Open(s.lake)), o) }()
	t.Cleanup(func() {
		http.DefaultClient.CloseIdleConnections()
		stop()
		if err := <-served; err != nil {
			t.Error(err)
		}
	})
	return s
}

// add appends records to the lake.
func (s site) add(records string) {
	file := must(os.OpenFile(filepath.Join(s.lake, "pairs.ndjson"), os.O_APPEND|os.O_CREATE|os.O_WRONLY, 0o600))
	defer file.Close()
	must(file.WriteString(records))
}

type reply struct {
	status int
	header http.Header
	body   string
}

func (r reply) field(path string) gjson.Result { return gjson.Get(r.body, path) }

// send makes a request with header lines such as "Accept: */*".
func (s site) send(method, path string, header ...string) reply {
	r := must(http.NewRequestWithContext(s.t.Context(), method, s.url+path, nil))
	for _, line := range header {
		name, value, _ := strings.Cut(line, ": ")
		r.Header.Set(name, value)
	}
	r.Host = r.Header.Get("Host")
	res, err := http.DefaultClient.Do(r)
	if err != nil {
		panic(err)
	}
	defer res.Body.Close()
	return reply{res.StatusCode, res.Header, string(must(io.ReadAll(res.Body)))}
}

func (s site) get(path string, header ...string) reply {
	return s.send(http.MethodGet, path, header...)
}

// await asks for path until the reply is as wanted.
func (s site) await(path string, wanted func(reply) bool) reply {
	s.t.Helper()
	giveUp := time.After(time.Minute)
	for tick := time.Tick(10 * time.Millisecond); ; {
		r := s.get(path)
		if wanted(r) {
			return r
		}
		select {
		case <-tick:
		case <-giveUp:
			s.t.Fatalf("%s is still %d: %s", path, r.status, r.body)
		}
	}
}
