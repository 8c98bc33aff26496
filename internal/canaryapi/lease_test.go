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

type countedWork struct{ begun, active atomic.Int32 }

func (w *countedWork) Begin() { w.begun.Add(1); w.active.Add(1) }
func (w *countedWork) End()   { w.active.Add(-1) }

func (w *countedWork) Report(r RenewRequest) (Report, error) { return Report{Next: r.From + 1}, nil }

type rig struct {
	t *testing.T
	countedWork
	holder *LeaseManager
	token  string
}

func newRig(t *testing.T, token string) *rig {
	r := &rig{t: t, token: token}
	r.holder = NewLeaseManager(Live, token, func(_ string, o StartRequest, _ Clock) (Experiment, error) {
		if string(o.Settings) == "false" {
			return nil, errors.New("no such settings")
		}
		return &r.countedWork, nil
	}, slog.New(slog.DiscardHandler))
	return r
}

var order = StartRequest{V: Version, Lease: 8 * time.Second, Window: time.Hour}

func (r *rig) expect(method, id string, body any, status int, says string, active int32) {
	r.t.Helper()
	text, _ := json.Marshal(body)
	request, answer := httptest.NewRequest(method, Path(Live, id), bytes.NewReader(text)), httptest.NewRecorder()
	request.Header.Set("Authorization", "Bearer "+r.token)
	r.holder.ServeHTTP(answer, request)
	if answer.Code != status || !strings.Contains(answer.Body.String(), says) || r.active.Load() != active {
		r.t.Errorf("%s %s: %d %s with %d active, want %d %s with %d", method, id, answer.Code, answer.Body, r.active.Load(), status, says, active)
	}
}

func TestWorkLastsOnlyWhileItsLeaseIsRenewed(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := newRig(t, "secret")
		r.expect(http.MethodPut, "a", order, 200, "process", 1)
		for range 10 {
			time.Sleep(order.Lease - 1)
			r.expect(http.MethodPost, "a", RenewRequest{From: 4}, 200, `"next":5`, 1)
		}
		time.Sleep(order.Lease)
		synctest.Wait()
		r.expect(http.MethodPost, "a", RenewRequest{}, 410, "lapsed", 0)
		r.expect(http.MethodPut, "a", order, 410, "lapsed", 0)
		r.expect(http.MethodPut, "b", order, 200, "", 1)
		r.holder.Close()
		r.expect(http.MethodPut, "c", order, 503, "stopping", 0)
	})
}

func TestOneExperimentAtATimeAndEachOnce(t *testing.T) {
	r, check := newRig(t, "secret"), order
	check.Check = true
	r.expect(http.MethodPut, "a", check, 200, "", 0)
	r.expect(http.MethodPut, "a", order, 200, "", 1)
	r.expect(http.MethodPut, "a", order, 200, "", 1)
	r.expect(http.MethodPut, "b", check, 409, "busy with the experiment a", 1)
	r.expect(http.MethodPost, "b", RenewRequest{}, 410, "", 1)
	r.expect(http.MethodDelete, "b", nil, 200, "", 1)
	r.expect(http.MethodDelete, "a", nil, 200, "", 0)
	r.expect(http.MethodPut, "b", order, 410, "", 0) // the order was overtaken by its end
	if r.begun.Load() != 1 {
		t.Errorf("work began %d times", r.begun.Load())
	}
}

func TestBadOrdersBeginNothing(t *testing.T) {
	r := newRig(t, "secret")
	r.expect(http.MethodPut, "a", StartRequest{V: 2}, 400, "speaks version 2", 0)
	r.expect(http.MethodPut, "a", StartRequest{V: Version, Lease: time.Hour, Window: time.Hour}, 400, "lease of up to 30s", 0)
	r.expect(http.MethodPut, "a", map[string]string{"canary": "http://127.0.0.1:1"}, 400, "unknown field", 0)
	r.expect(http.MethodPut, "a", StartRequest{V: Version, Lease: 1, Window: 1, Settings: []byte("false")}, 422, "no such settings", 0)
	r.expect(http.MethodPut, "a%0Ab", order, 404, "id", 0)
	r.expect(http.MethodGet, "a", nil, 405, "PUT", 0)
}

func TestEveryCallNeedsTheToken(t *testing.T) {
	off, on := newRig(t, ""), newRig(t, "secret")
	on.expect(http.MethodPut, "a", order, 200, "", 1)
	on.token = "secre"
	for _, method := range []string{http.MethodPut, http.MethodPost, http.MethodDelete} {
		off.expect(method, "a", order, 403, "are off", 0)
		on.expect(method, "a", order, 401, "missing or wrong", 1)
	}
	on.holder.Close()
}
