package proxy

import (
	"bytes"
	"context"
	"fmt"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/darkfork/darkfork/capture"
	"github.com/darkfork/darkfork/proxy/internal/route"
	"github.com/darkfork/darkfork/redact"
)

// A routeSink sums the routes of the tallies that it gets.
type routeSink struct {
	*fixture
	routes map[string]int64
}

func (s routeSink) WriteTally(_ context.Context, line []byte) error {
	for _, c := range must(capture.ParseRecord(string(bytes.TrimSpace(line)))).Unforked {
		s.routes[string(c.Reason)+" "+c.Route] += c.Requests
	}
	return nil
}

// unforkedRoutes sends requests, each written as "METHOD TARGET" and an optional JSON body, and returns what the tallies say.
func unforkedRoutes(t *testing.T, o Options, requests ...string) map[string]int64 {
	serve := func() string {
		s := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			if r.URL.Path == "/events" {
				w.Header().Set("Content-Type", "text/event-stream")
			} else if strings.HasSuffix(r.URL.Path, ".php") {
				w.WriteHeader(http.StatusNotFound)
			}
		}))
		t.Cleanup(s.Close)
		return s.URL
	}
	sink := routeSink{new(fixture), map[string]int64{}}
	o.Prod.URL, o.Test.URL, o.Logger = serve(), serve(), slog.New(slog.DiscardHandler)
	o.Recorder = must(capture.NewRecorder(capture.Options{Sink: sink, Redactor: must(redact.New(redact.Options{Key: []byte("0123456789abcdef")}))}))
	p := must(New(o))
	for _, request := range requests {
		parts := append(strings.SplitN(request, " ", 3), "")
		r := httptest.NewRequest(parts[0], parts[1], strings.NewReader(parts[2]))
		r.Header.Set("Content-Type", "application/json")
		r.Header.Set("X-Client-Id", "orchid")
		if parts[1] == "/ticks" {
			r.Header.Set("Accept", "text/event-stream")
		}
		p.ServeHTTP(httptest.NewRecorder(), r)
	}
	must(0, p.Close(t.Context()))
	must(0, o.Recorder.Close(t.Context()))
	return sink.routes
}

func TestTalliesNameTheRoutesThatAreNotForked(t *testing.T) {
	t.Parallel()
	for _, c := range []struct {
		why      string
		options  Options
		requests []string
		want     string
	}{
		{"writes, by route", Options{}, []string{"GET /orders/1", "PUT /orders/1 {}", "PUT /orders/22 {}", "POST /orders {}"}, "write POST /orders:1 write PUT /orders/{id}:2"},
		{"words with digits", Options{}, []string{"POST /oauth2/token", "POST /s3/token"}, "write POST /oauth2/token:1 write POST /s3/token:1"},
		{"no name from a path", Options{}, []string{"POST /users/eleni.papadakis/notes", "POST /users/orchid/notes"}, "write POST /users/{id}/notes:2"},
		{"no id that only the body shows to be one", Options{ClientFrom: "body:$.id"}, []string{`POST /users/garden/notes {"id":"garden"}`}, "write POST /users/{id}/notes:1"},
		{"no scanner's guess", Options{}, []string{"POST /xmlrpc.php"}, ""},
		{"streams, asked for or not", Options{}, []string{"GET /ticks", "GET /events"}, "stream GET /events:1 stream GET /ticks:1"},
		{"a mutation", Options{}, []string{`POST /graphql {"query":"mutation Pay { pay }"}`, `POST /graphql {"query":"query Me { me }"}`}, "write POST /graphql Pay:1"},
		{"a route that is kept back", Options{Routes: []Route{{Match: "GET /files/{name}", Fork: new(false)}}}, []string{"GET /files/a"}, "route GET /files/{name}:1"},
		{"a client outside the share", Options{Share: "0%"}, []string{"GET /orders/1"}, "share GET /orders/{id}:1"},
		{"one that the body names", Options{Share: "0.0001%", ClientFrom: "body:$.id", ForkWrites: true}, []string{`POST /users/garden {"id":"garden"}`}, "share POST /users/{id}:1"},
		{"forked writes", Options{ForkWrites: true}, []string{"POST /orders {}"}, ""},
	} {
		t.Run(c.why, func(t *testing.T) {
			equal(t, "the routes", fmt.Sprint(unforkedRoutes(t, c.options, c.requests...)), "map["+c.want+"]")
		})
	}
}

func TestWritesBeyondTheNamedShapesAreStillCounted(t *testing.T) {
	t.Parallel()
	var requests []string
	for i := range maxShapes + 7 {
		requests = append(requests, fmt.Sprintf("POST /x_%c%c%c", 'a'+i/676, 'a'+i/26%26, 'a'+i%26))
	}
	routes, total := unforkedRoutes(t, Options{}, requests...), int64(0)
	for _, n := range routes {
		total += n
	}
	equal(t, "requests", total, maxShapes+7)
	equal(t, "some have no name", routes["write "+capture.OtherRoutes] >= 7, true)
}

func TestAScannersGuessesUseUpNoShapes(t *testing.T) {
	t.Parallel()
	var requests []string
	for i := range maxShapes + 7 {
		requests = append(requests, fmt.Sprintf("POST /x_%c%c%c/setup.php", 'a'+i/676, 'a'+i/26%26, 'a'+i%26))
	}
	equal(t, "the routes", fmt.Sprint(unforkedRoutes(t, Options{}, append(requests, "POST /orders")...)), "map[write POST /orders:1]")
}

func TestAFullTableOfShapesMakesRoomAfterAWhile(t *testing.T) {
	t.Parallel()
	synctest.Test(t, func(t *testing.T) {
		var table shapeTable
		isNew := func(hash uint64) bool {
			_, isNew := table.add(hash, new(route.Decision), capture.SkipWrite)
			return isNew
		}
		for hash := range uint64(maxShapes) {
			isNew(hash)
		}
		equal(t, "room at once", isNew(maxShapes), false)
		time.Sleep(shapesLast)
		equal(t, "room later", isNew(maxShapes), true)
	})
}
