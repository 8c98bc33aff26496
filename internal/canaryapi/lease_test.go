package canaryapi

import (
	"bytes"
	"encoding/json"
	"errors"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"
)

type fakeExperiment struct{ begun, active atomic.Int32 }

func (e *fakeExperiment) Begin() { e.begun.Add(1); e.active.Add(1) }
func (e *fakeExperiment) End()   { e.active.Add(-1) }

func (e *fakeExperiment) Report(r RenewRequest) (Report, error) { return Report{Next: r.From + 1}, nil }

type fixture struct {
	t *testing.T
	fakeExperiment
	leases *LeaseManager
	token  string
}

func newFixture(t *testing.T, token string) *fixture {
	f := &fixture{t: t, token: token}
	f.leases = NewLeaseManager(Live, token, func(_ string, o StartRequest, _ Clock) (Experiment, error) {
		if string(o.Settings) == "false" {
			return nil, errors.New("no such settings")
		}
		return &f.fakeExperiment, nil
	}, slog.New(slog.DiscardHandler))
	return f
}

var start = StartRequest{V: Version, Lease: 8 * time.Second, Window: time.Hour}

func (f *fixture) expect(method, id string, body any, status int, wantBody string, active int32) {
	f.t.Helper()
	text, _ := json.Marshal(body)
	request, response := httptest.NewRequest(method, Path(Live, id), bytes.NewReader(text)), httptest.NewRecorder()
	request.Header.Set("Authorization", "Bearer "+f.token)
	f.leases.ServeHTTP(response, request)
	if response.Code != status || !strings.Contains(response.Body.String(), wantBody) || f.active.Load() != active {
		f.t.Errorf("%s %s: %d %s with %d active, want %d %s with %d", method, id, response.Code, response.Body, f.active.Load(), status, wantBody, active)
	}
}

func TestAnExperimentLastsOnlyWhileItsLeaseIsRenewed(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		f := newFixture(t, "secret")
		f.expect(http.MethodPut, "a", start, 200, "process", 1)
		for range 10 {
			time.Sleep(start.Lease - 1)
			f.expect(http.MethodPost, "a", RenewRequest{From: 4}, 200, `"next":5`, 1)
		}
		time.Sleep(start.Lease)
		synctest.Wait()
		f.expect(http.MethodPost, "a", RenewRequest{}, 410, "lapsed", 0)
		f.expect(http.MethodPut, "a", start, 410, "lapsed", 0)
		f.expect(http.MethodPut, "b", start, 200, "", 1)
		f.leases.Close()
		f.expect(http.MethodPut, "c", start, 503, "stopping", 0)
	})
}

func TestOneExperimentAtATimeAndEachOnce(t *testing.T) {
	f := newFixture(t, "secret")
	check := start
	check.Check = true
	f.expect(http.MethodPut, "a", check, 200, "", 0)
	f.expect(http.MethodPut, "a", start, 200, "", 1)
	f.expect(http.MethodPut, "a", start, 200, "", 1)
	f.expect(http.MethodPut, "b", check, 409, "busy with the experiment a", 1)
	f.expect(http.MethodPost, "b", RenewRequest{}, 410, "", 1)
	f.expect(http.MethodDelete, "b", nil, 200, "", 1)
	f.expect(http.MethodDelete, "a", nil, 200, "", 0)
	f.expect(http.MethodPut, "b", start, 410, "", 0) // the DELETE arrived before the PUT
	if f.begun.Load() != 1 {
		t.Errorf("experiments began %d times", f.begun.Load())
	}
}

func TestABadStartRequestStartsNothing(t *testing.T) {
	f := newFixture(t, "secret")
	f.expect(http.MethodPut, "a", StartRequest{V: 2}, 400, "speaks version 2", 0)
	f.expect(http.MethodPut, "a", StartRequest{V: Version, Lease: time.Hour, Window: time.Hour}, 400, "lease of up to 30s", 0)
	f.expect(http.MethodPut, "a", map[string]string{"canary": "http://127.0.0.1:1"}, 400, "unknown field", 0)
	f.expect(http.MethodPut, "a", StartRequest{V: Version, Lease: 1, Window: 1, Settings: []byte("false")}, 422, "no such settings", 0)
	f.expect(http.MethodPut, "a%0Ab", start, 404, "id", 0)
	f.expect(http.MethodGet, "a", nil, 405, "PUT", 0)
}

func TestEveryCallNeedsTheToken(t *testing.T) {
	off, on := newFixture(t, ""), newFixture(t, "secret")
	on.expect(http.MethodPut, "a", start, 200, "", 1)
	on.token = "secre"
	for _, method := range []string{http.MethodPut, http.MethodPost, http.MethodDelete} {
		off.expect(method, "a", start, 403, "are off", 0)
		on.expect(method, "a", start, 401, "missing or wrong", 1)
	}
	on.leases.Close()
}
