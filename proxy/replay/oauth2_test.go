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

// An issuer is a token endpoint with no socket. Each token is the time of its issue.
type issuer struct {
	r        *rig
	lifetime int // seconds; zero for a token that does not say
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
		fmt.Fprintf(w, `{"access_token":"%s/%d","expires_in":%d}`, time.Since(i.r.start), i.issued, i.lifetime)
	}
	return w.Result(), nil
}

func (i *issuer) run(ctx context.Context) (*Summary, error) {
	i.r.t.Setenv("SECRET", "hunter2")
	i.r.OAuth2 = &OAuth2{
		TokenURL: "http://127.0.0.1/token", ClientID: "batch", ClientSecret: "{{env.SECRET}}", Scopes: []string{"read"}, Params: map[string]string{"audience": "api"},
	}
	return runWith(ctx, i.r.Options, func(to *replay) error { to.fork, to.tokens.client.Transport = i.r, i; return nil })
}

// expiring refuses a token once it is this old.
func expiring(age time.Duration) func(sent) capture.Leg {
	return when(func(s sent) bool {
		issued, _, _ := strings.Cut(strings.TrimPrefix(s.Header.Get("Authorization"), "Bearer "), "/")
		return s.at-must(time.ParseDuration(issued)) >= age
	}, status(http.StatusUnauthorized))
}

func TestATokenIsRenewedBeforeItExpires(t *testing.T) {
	inRig(t, 300, func(t *testing.T, r *rig) {
		r.Rate, r.prod = 1, expiring(time.Minute)
		i := &issuer{r: r, lifetime: 60}
		equal(t, "retries", must(i.run(t.Context())).Retries, 0)
		equal(t, "pairs", r.outcomes(), map[string]int{"200 200": 300})
		equal(t, "tokens", i.issued, 7)
		equal(t, "the secrets", r.sent[0].note.Secrets, []string{"0s/1"})
	})
}

func TestATokenIsRenewedOnceAfterA401(t *testing.T) {
	inRig(t, 4000, func(t *testing.T, r *rig) {
		r.prod = expiring(time.Second)
		i := &issuer{r: r}
		must(i.run(t.Context()))
		equal(t, "pairs", r.outcomes(), map[string]int{"200 200": 4000})
		equal(t, "tokens", i.issued, 5) // in its second, each serves 100 clients of each of the 8 workers
	})
}

func TestTokensThatProductionNeverTakesAreNotFetchedForEachClient(t *testing.T) {
	inRig(t, 1000, func(t *testing.T, r *rig) {
		r.prod = expiring(0)
		i := &issuer{r: r}
		equal(t, "refused", must(i.run(t.Context())).Refused, 1000)
		equal(t, "tokens", i.issued, freshTokens)
	})
}

func TestATokenThatCannotBeHadStopsTheRun(t *testing.T) {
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
		inRig(t, 300, func(t *testing.T, r *rig) {
			r.Rate, r.prod = 1, expiring(time.Minute)
			i := &issuer{r: r, lifetime: 60, status: func() int {
				return when(during(c.from, c.until), status(c.status))(sent{at: time.Since(r.start)}).Status
			}}
			_, err := i.run(t.Context())
			if said := fmt.Sprint(err); !strings.Contains(said, c.want) || strings.Contains(said+r.log.String(), "hunter2") {
				t.Errorf("%s: got %v, want %s", name, err, c.want)
			}
			equal(t, name+": pairs that were refused", len(r.pairs)-r.outcomes()["200 200"], 0)
			within(t, name+": the run's time", time.Since(r.start), 0, 12*time.Minute)
			for n := 1; n < len(r.sent); n++ {
				within(t, name+": the gap between two requests", r.sent[n].at-r.sent[n-1].at, 999*time.Millisecond, forever)
			}
		})
	}
}
