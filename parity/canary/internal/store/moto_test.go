//go:build moto

package store

import (
	"context"
	"errors"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/darkfork/darkfork/internal/cloud/cloudtest"
)

func use(t *testing.T, endpoint string) {
	for _, setting := range cloudtest.Env(endpoint) {
		name, value, _ := strings.Cut(setting, "=")
		t.Setenv(name, value)
	}
}

func TestMotoTable(t *testing.T) {
	use(t, os.Getenv("MOTO_URL"))
	holdsToTheContract(t, cloudtest.MotoTable(t))
}

func TestMotoAMissingTableIsNamed(t *testing.T) {
	cloudtest.MotoTable(t)
	use(t, os.Getenv("MOTO_URL"))
	if _, err := Open(t.Context(), "dynamodb://absent", testLease); err == nil || !strings.Contains(err.Error(), "partition key tenant") {
		t.Errorf("got %v", err)
	}
}

func TestMotoALeaderThatIsCutOffStopsBeforeTheNextBeginsAndCannotWrite(t *testing.T) {
	location := cloudtest.MotoTable(t)
	var cut atomic.Bool
	toMoto := httputil.NewSingleHostReverseProxy(must(url.Parse(os.Getenv("MOTO_URL"))))
	link := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if cut.Load() {
			panic(http.ErrAbortHandler)
		}
		toMoto.ServeHTTP(w, r)
	}))
	defer link.Close()

	use(t, link.URL)
	lead(t, location, func(firstTerm context.Context, first Shelf) error {
		cut.Store(true)
		use(t, os.Getenv("MOTO_URL"))
		lead(t, location, func(ctx context.Context, second Shelf) error {
			if why := context.Cause(firstTerm); why == nil || !strings.Contains(why.Error(), "no renewal") {
				t.Errorf("the first term has ended with %v", why)
			}
			cut.Store(false)
			if first.Save(t.Context(), "a", Document{"01", []byte("stale")}) == nil || len(must(second.Load(ctx, "a", 1))) > 0 {
				t.Error("the first leader could still write")
			}
			if err := first.(*term).write(ctx, "", ""); !errors.Is(err, errDeposed) {
				t.Errorf("the first leader's resignation came to %v", err)
			}
			return second.Save(ctx, "a", Document{"01", []byte("fresh")})
		})
		return nil
	})
}
