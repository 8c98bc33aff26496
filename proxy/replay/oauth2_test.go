package replay

import (
	"context"
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"github.com/darkfork/darkfork/capture"
)

// An issuer is a fake token endpoint with no socket. Each token starts with the time at
// which it was issued.
type issuer struct {
	fixture  *fixture
	lifetime int // in seconds; zero means no expiry is given
	status   func() int
	issued   int
}

func (i *issuer) RoundTrip(req *http.Request) (*http.Response, error) {
	w := httptest.NewRecorder()
	w.Header().Set("Content-Type", "application/json")
	id, secret, _ := req.BasicAuth()
	switch {
	case i.status != nil && i.status() != 200:
		w.WriteHeader(i.status())
		fmt.Fprint(w, `{"error":"invalid_client","error_description":"hunter2 is wrong"}`)
	case id != "batch" || secret != "hunter2" || req.FormValue("scope") != "read" || req.FormValue("audience") != "api":
		w.WriteHeader(http.StatusUnauthorized)
	default:
		i.issued++
		fmt.Fprintf(w, `{"access_token":"%s/%d","expires_in":%d}`, time.Since(i.fixture.start), i.issued, i.lifetime)
	}
	return w.Result(), nil
}

func (i *issuer) run(ctx context.Context) (*Summary, error) {
	i.fixture.t.Setenv("SECRET", "hunter2")
	i.fixture.State = "" // a state would be synced to disk in each fake second
	i.fixture.OAuth2 = &OAuth2{
		TokenURL: "http://127.0.0.1/token", ClientID: "batch", ClientSecret: "{{env.SECRET}}", Scopes: []string{"read"}, Params: map[string]string{"audience": "api"},
	}
	return runWith(ctx, i.fixture.Options, func(to *replay) error {
		to.fork = i.fixture
		to.tokens.client.Transport = i
		return nil
	})
}

// rejectTokensAfter answers 401 to a token that has reached this age.
func rejectTokensAfter(age time.Duration) func(sentRequest) capture.Leg {
	return when(func(s sentRequest) bool {
		issued, _, _ := strings.Cut(strings.TrimPrefix(s.Header.Get("Authorization"), "Bearer "), "/")
		return s.at-must(time.ParseDuration(issued)) >= age
	}, status(http.StatusUnauthorized))
}

func TestATokenIsRenewedBeforeItExpires(t *testing.T) {
	withFixture(t, 300, func(t *testing.T, f *fixture) {
		f.Rate = 1
		f.prod = rejectTokensAfter(time.Minute)
		i := &issuer{fixture: f, lifetime: 60}
		equal(t, "retries", must(i.run(t.Context())).Retries, 0)
		equal(t, "pairs", f.outcomes(), map[string]int{"200 200": 300})
		equal(t, "tokens", i.issued, 7)
		equal(t, "the secrets", f.sent[0].info.Secrets, []string{"0s/1"})
	})
}

func TestATokenIsRenewedOnceAfterA401(t *testing.T) {
	withFixture(t, 4000, func(t *testing.T, f *fixture) {
		f.prod = rejectTokensAfter(time.Second)
		i := &issuer{fixture: f}
		must(i.run(t.Context()))
		equal(t, "pairs", f.outcomes(), map[string]int{"200 200": 4000})
		equal(t, "tokens", i.issued, 5) // each lasts a second, in which 8 workers replay 800 clients
	})
}

func TestTokensThatProductionNeverTakesAreNotFetchedForEachClient(t *testing.T) {
	withFixture(t, 1000, func(t *testing.T, f *fixture) {
		f.prod = rejectTokensAfter(0)
		i := &issuer{fixture: f}
		equal(t, "refused", must(i.run(t.Context())).Refused, 1000)
		equal(t, "tokens", i.issued, maxUnacceptedTokens)
	})
}

func TestATokenThatCannotBeFetchedStopsTheRun(t *testing.T) {
	for name, c := range map[string]struct {
		from, until time.Duration
		status      int
		want        string
	}{
		"refused at the start": {0, forever, 400, `oauth2: cannot get a token: token_url answered 400 "invalid_client"`},
		"down at the start":    {0, forever, 503, "token_url answered 503"},
		"refused later":        {time.Second, forever, 401, "token_url answered 401"},
		"down for good":        {time.Second, forever, 503, "token_url answered 503"},
		"down for a while":     {time.Second, 3 * time.Minute, 503, "<nil>"},
	} {
		withFixture(t, 300, func(t *testing.T, f *fixture) {
			f.Rate = 1
			f.prod = rejectTokensAfter(time.Minute)
			i := &issuer{fixture: f, lifetime: 60, status: func() int {
				return when(during(c.from, c.until), status(c.status))(sentRequest{at: time.Since(f.start)}).Status
			}}
			_, err := i.run(t.Context())
			if said := fmt.Sprint(err); !strings.Contains(said, c.want) || strings.Contains(said+f.log.String(), "hunter2") {
				t.Errorf("%s: got %v, want %s", name, err, c.want)
			}
			equal(t, name+": pairs that were refused", len(f.pairs)-f.outcomes()["200 200"], 0)
			within(t, name+": the run's time", time.Since(f.start), 0, 12*time.Minute)
			for n := 1; n < len(f.sent); n++ {
				within(t, name+": the gap between two requests", f.sent[n].at-f.sent[n-1].at, 999*time.Millisecond, forever)
			}
		})
	}
}
