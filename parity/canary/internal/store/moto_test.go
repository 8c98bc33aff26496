//go:build moto

package store

import (
	"bytes"
	"context"
	"errors"
	"io"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/darkfork/darkfork/internal/awstest"
)

func useEndpoint(t *testing.T, endpoint string) {
	for _, setting := range awstest.Env(endpoint) {
		name, value, _ := strings.Cut(setting, "=")
		t.Setenv(name, value)
	}
}

func TestMotoTable(t *testing.T) {
	useEndpoint(t, os.Getenv("MOTO_URL"))
	testContract(t, awstest.MotoTable(t))
}

func TestMotoAMissingTableIsNamed(t *testing.T) {
	awstest.MotoTable(t)
	useEndpoint(t, os.Getenv("MOTO_URL"))
	if _, err := Open(t.Context(), "dynamodb://absent", testLease); err == nil || !strings.Contains(err.Error(), "partition key tenant") {
		t.Errorf("got %v", err)
	}
}

func TestMotoAWriteThatWasGivenUpCannotLandAfterTheNextLoad(t *testing.T) {
	location, moto := awstest.MotoTable(t), os.Getenv("MOTO_URL")
	delayed := make(chan *http.Request, 10)
	toMoto := httputil.NewSingleHostReverseProxy(must(url.Parse(moto)))
	relay := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if !strings.HasSuffix(r.Header.Get("X-Amz-Target"), ".TransactWriteItems") {
			toMoto.ServeHTTP(w, r)
			return
		}
		late := must(http.NewRequest(r.Method, moto, bytes.NewReader(must(io.ReadAll(r.Body)))))
		late.Header = r.Header
		delayed <- late
		w.WriteHeader(http.StatusBadRequest)
	}))
	defer relay.Close()
	useEndpoint(t, relay.URL)
	lead(t, location, func(ctx context.Context, s Documents) error {
		if s.Save(ctx, "a", Document{"01", []byte("late")}) == nil {
			t.Fatal("the write did not fail")
		}
		must(s.Load(ctx, "a", 1))
		response := httptest.NewRecorder()
		toMoto.ServeHTTP(response, <-delayed)
		if got := must(s.Load(ctx, "a", 1)); len(got) > 0 || !strings.Contains(response.Body.String(), "ConditionalCheckFailed") {
			t.Errorf("it holds %s, after %s", got, response.Body)
		}
		return nil
	})
}

func TestMotoALeaderThatIsCutOffStopsBeforeTheNextBeginsAndCannotWrite(t *testing.T) {
	location := awstest.MotoTable(t)
	var cut atomic.Bool
	toMoto := httputil.NewSingleHostReverseProxy(must(url.Parse(os.Getenv("MOTO_URL"))))
	relay := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if cut.Load() {
			panic(http.ErrAbortHandler)
		}
		toMoto.ServeHTTP(w, r)
	}))
	defer relay.Close()

	useEndpoint(t, relay.URL)
	lead(t, location, func(firstTerm context.Context, first Documents) error {
		cut.Store(true)
		useEndpoint(t, os.Getenv("MOTO_URL"))
		lead(t, location, func(ctx context.Context, second Documents) error {
			if why := context.Cause(firstTerm); why == nil || !strings.Contains(why.Error(), "no renewal") {
				t.Errorf("the first term has ended with %v", why)
			}
			cut.Store(false)
			if first.Save(t.Context(), "a", Document{"01", []byte("stale")}) == nil || len(must(second.Load(ctx, "a", 1))) > 0 {
				t.Error("the first leader could still write")
			}
			if err := first.(*term).writeLease(ctx, "", ""); !errors.Is(err, errLeaseLost) {
				t.Errorf("the first leader's resignation came to %v", err)
			}
			return second.Save(ctx, "a", Document{"01", []byte("fresh")})
		})
		return nil
	})
}
