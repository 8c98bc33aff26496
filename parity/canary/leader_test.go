package canary

import (
	"context"
	"crypto/hmac"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/oklog/ulid/v2"

	"github.com/darkfork/darkfork/parity"
	"github.com/darkfork/darkfork/parity/canary/internal/store"
)

func TestANewLeaderResumesALiveExperiment(t *testing.T) {
	t.Parallel()
	synctest.Test(t, func(t *testing.T) {
		f := newFixture(t, modeLive)
		id := f.startAndPause()
		before := f.get(id)
		first := f.client
		stopFirst := f.stop
		f.start()
		for url, want := range map[string]int{first.URLs[0]: http.StatusOK, f.client.URLs[0]: http.StatusServiceUnavailable} {
			equal(t, "/readyz", must(f.network.client.Send(t.Context(), http.MethodGet, url+"/readyz", nil, nil, 0)).Status, want)
		}
		f.client.URLs = append(f.client.URLs, first.URLs...)
		equal(t, "announced again, to whichever leads", f.announce("v2"), id)

		stopFirst()
		after := f.waitFor(id, "it is back where it was", func(e Experiment) bool { return e.Resumed == 1 && e.Seconds == 30 })
		if diff := cmp.Diff(before.Live, after.Live); diff != "" {
			t.Error(diff)
		}
		equal(t, "announced to the new leader", f.announce("v2"), id)
		f.advanceTo(600)
		equal(t, "the verdict that was waited for", must(f.client.Wait(t.Context(), id, nil)).Verdict, parity.Pass)
		equal(t, "experiments begun", f.proxies[0].begun.Load(), 1)
	})
}

func TestANewLeaderAbortsWhatItCannotResume(t *testing.T) {
	t.Parallel()
	for reason, trigger := range map[string]func(*fixture){
		"the lease has lapsed": func(f *fixture) {
			eventually(f.t, "all traffic is back on production", func() bool { return f.proxies[0].active.Load()+f.proxies[1].active.Load() == 0 })
		},
		"with other settings": func(f *fixture) { f.tenant.Live.Margin = "50%" },
		"its leader changed 4 times": func(f *fixture) {
			for resumed := 1; resumed <= maxResumes; resumed++ {
				f.start().waitFor(f.announce("v2"), "it is resumed", func(e Experiment) bool { return e.Resumed == resumed })
				f.stop()
			}
		},
	} {
		runInBubble(t, reason, func(t *testing.T) {
			f := newFixture(t, modeLive)
			id := f.startAndPause()
			f.stop()
			trigger(f)
			f.start().expectVerdict(id, parity.Inconclusive, reason)
		})
	}
}

func TestANewLeaderRestartsADarkWindow(t *testing.T) {
	t.Parallel()
	synctest.Test(t, func(t *testing.T) {
		f := newFixture(t, modeDark)
		id := f.start().announce("v2")
		f.proxies[0].recordPairs(t, 7, same)
		old := f.proxies[0].scorer.current.Load()
		f.stop()
		f.start()
		eventually(t, "the old window has ended", func() bool { return f.proxies[0].scorer.current.Load() != old })
		f.proxies[0].recordPairs(t, 100, same)
		e := f.expectVerdict(id, parity.Pass, "")
		equal(t, "resumed, and its pairs", fmt.Sprint(e.Resumed, e.Dark.Pairs.Total), "1 100")
	})
}

func TestACallbackIsSignedAndRetriedUntilTakenByAnyLeader(t *testing.T) {
	t.Parallel()
	synctest.Test(t, func(t *testing.T) {
		f := newFixture(t, modeLive)
		f.tenant.Token = "the tenant's"
		f.callbackStatus.Store(http.StatusTemporaryRedirect)
		id := f.start().announce("v2")
		first := f.nextCallback()
		contains(t, f.waitFor(id, "the problem shows", func(e Experiment) bool { return e.Callback.Problem != "" }).Callback.Problem, "it answered 307")
		f.callbackStatus.Store(http.StatusBadRequest)
		f.nextCallback()
		f.stop()

		f.callbackStatus.Store(http.StatusOK)
		f.start().waitFor(id, "it is taken", func(e Experiment) bool { return !e.awaitsCallback() })
		last := f.nextCallback()
		equal(t, "the body", string(last.body), string(first.body))
		var e Experiment
		must(0, json.Unmarshal(last.body, &e))
		equal(t, "what it says", fmt.Sprint(e.ID, e.Announcement, e.Verdict), fmt.Sprint(id, Announcement{"shop", "v2", 1, "v1"}, parity.Pass))

		sent, signature, _ := strings.Cut(strings.TrimPrefix(last.header.Get("X-Darkfork-Signature"), "t="), ",v1=")
		mac := hmac.New(sha256.New, []byte("the tenant's"))
		mac.Write([]byte(sent + "." + string(last.body)))
		equal(t, "the signature", signature, fmt.Sprintf("%x", mac.Sum(nil)))

		f.stop()
		equal(t, "the next leader would send it again", new(f.start().get(id)).awaitsCallback(), false)
	})
}

func TestAVerdictThatCannotBeStoredIsNotDelivered(t *testing.T) {
	t.Parallel()
	synctest.Test(t, func(t *testing.T) {
		f := newFixture(t, modeLive)
		id := f.startAndPause()
		folder := filepath.Join(f.options.Store, "shop")
		must(0, os.Rename(folder, folder+"-away"))
		must(0, os.WriteFile(folder, nil, 0o600))
		f.advanceTo(600)
		eventually(t, "the tenant is on hold", func() bool {
			return must(f.network.client.Send(t.Context(), http.MethodGet, f.client.URLs[0]+"/v1/experiments", nil, nil, 0)).Status == http.StatusServiceUnavailable
		})
		equal(t, "callbacks", len(f.callbacks), 0)
		f.stop()
		must(0, os.Remove(folder))
		must(0, os.Rename(folder+"-away", folder))
		f.start().expectVerdict(id, parity.Inconclusive, "a new leader took over")
	})
}

// A fullStore fails the writes of the tenant shop while full is set.
type fullStore struct {
	store.Store
	store.Documents
	full *atomic.Bool
}

func (s fullStore) Lead(ctx context.Context, lead func(context.Context, store.Documents) error) error {
	return s.Store.Lead(ctx, func(ctx context.Context, documents store.Documents) error {
		return lead(ctx, fullStore{Documents: documents, full: s.full})
	})
}

func (s fullStore) Save(ctx context.Context, tenant string, d store.Document) error {
	if tenant == "shop" && s.full.Load() {
		return errors.New("no space left")
	}
	return s.Documents.Save(ctx, tenant, d)
}

func TestFailingWritesEndOnlyThatTenantsExperiment(t *testing.T) {
	t.Parallel()
	synctest.Test(t, func(t *testing.T) {
		f := newFixture(t, modeLive)
		films := f.network.newFixture(modeLive)
		f.advanceTo(30)
		films.advanceTo(30)
		f.options.Tenants = map[string]Tenant{"shop": f.tenant, "films": films.tenant}
		o := must(newOrchestrator(t.Context(), f.options))
		full := new(atomic.Bool)
		o.store = fullStore{Store: o.store, full: full}
		f.serve(o)
		id := f.announce("v2")
		other := must(f.client.Announce(t.Context(), Announcement{Tenant: "films", Version: "v2"})).ID
		f.waitFor(id, "it is midway", func(e Experiment) bool { return e.Seconds == 30 })

		full.Store(true)
		f.expectResponse(announce, adminToken, `{"tenant":"shop","version":"v3"}`, http.StatusServiceUnavailable, "no space left")
		eventually(t, "all traffic is back on production", func() bool { return f.proxies[0].active.Load()+f.proxies[1].active.Load() == 0 })
		e := f.get(other)
		equal(t, "the other tenant's", fmt.Sprint(e.State, " ", e.Resumed), "running 0")
		full.Store(false)
		f.expectVerdict(id, parity.Inconclusive, "the lease has lapsed")
	})
}

func TestANewLeaderWaitsForABrieflyUnreachableProxy(t *testing.T) {
	t.Parallel()
	synctest.Test(t, func(t *testing.T) {
		f := newFixture(t, modeLive)
		f.options.Lease = 8 * time.Second
		id := f.startAndPause()
		f.stop()
		f.proxies[0].unreachable.Store(true)
		f.start()
		eventually(t, "it has been asked in vain", func() bool { return f.proxies[0].refusedCalls.Load() > 0 })
		f.proxies[0].unreachable.Store(false)
		f.advanceTo(600)
		f.expectVerdict(id, parity.Pass, "")
	})
}

func TestStoredVersion1OpensWhole(t *testing.T) {
	t.Parallel()
	synctest.Test(t, func(t *testing.T) {
		f := newFixture(t, modeLive)
		f.tenant.Callback = ""
		must(0, os.CopyFS(f.options.Store, os.DirFS("testdata/v1")))
		all := must(f.start().client.List(t.Context(), "", 100))
		equal(t, "experiments", len(all), 4)
		for _, e := range all {
			stored := must(os.ReadFile(filepath.Join("testdata/v1/shop", e.ID+".json")))
			if diff := cmp.Diff(string(stored), string(must(e.document()).JSON)); diff != "" {
				t.Error(diff)
			}
			equal(t, "announced again", must(f.client.Announce(t.Context(), e.Announcement)).ID, e.ID)
		}
	})
}

func TestAStoreThatCannotBeReadIsAnError(t *testing.T) {
	t.Parallel()
	synctest.Test(t, func(t *testing.T) {
		for text, want := range map[string]string{`{"v":2,"state":{}}`: "it is version 2", `{"v":1,`: "restore or remove it", `{"v":1,"id":"02"}`: "not that experiment"} {
			f := newFixture(t, modeDark)
			f.options.Tenants["shop"] = f.tenant
			must(0, os.Mkdir(filepath.Join(f.options.Store, "shop"), 0o700))
			must(0, os.WriteFile(filepath.Join(f.options.Store, "shop", "01.json"), []byte(text), 0o600))
			ctx, cancel := context.WithTimeout(t.Context(), watchdog)
			err := Serve(ctx, f.network.listen(), f.options)
			cancel()
			contains(t, err, "shop/01 cannot be read")
			contains(t, err, want)
		}
	})
}

func TestIDsKeepTheirOrderUnderAClockThatIsBehind(t *testing.T) {
	t.Parallel()
	synctest.Test(t, func(t *testing.T) {
		f := newFixture(t, modeLive)
		future := Experiment{V: 1, ID: ulid.MustNewDefault(time.Now().Add(time.Hour)).String(), Announcement: Announcement{Tenant: "shop"}, State: Ended}
		must(0, os.Mkdir(filepath.Join(f.options.Store, "shop"), 0o700))
		must(0, os.WriteFile(filepath.Join(f.options.Store, "shop", future.ID+".json"), must(future.document()).JSON, 0o600))
		equal(t, "it sorts last", f.start().announce("v2") > future.ID, true)
	})
}
