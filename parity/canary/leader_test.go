package canary

import (
	"context"
	"crypto/hmac"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/oklog/ulid/v2"

	"github.com/darkfork/darkfork/internal/rest"
	"github.com/darkfork/darkfork/parity"
	"github.com/darkfork/darkfork/parity/canary/internal/store"
)

func TestANewLeaderGoesOnWithALiveExperiment(t *testing.T) {
	t.Parallel()
	r := newRig(t, modeLive)
	id := r.midway()
	before, first, stopFirst := r.get(id), r.client, r.stop
	r.start()
	for url, want := range map[string]int{first.URLs[0]: http.StatusOK, r.client.URLs[0]: http.StatusServiceUnavailable} {
		equal(t, "/readyz", must(rest.Send(t.Context(), http.MethodGet, url+"/readyz", nil, nil, 0)).Status, want)
	}
	r.client.URLs = append(r.client.URLs, first.URLs...)
	equal(t, "announced again, to whichever leads", r.announce("v2"), id)

	stopFirst()
	after := r.until(id, "it is back where it was", func(e Experiment) bool { return e.Resumed == 1 && e.Seconds == 30 })
	if diff := cmp.Diff(before.Live, after.Live); diff != "" {
		t.Error(diff)
	}
	equal(t, "announced to the new leader", r.announce("v2"), id)
	r.reach(600)
	equal(t, "the verdict that was waited for", must(r.client.Wait(t.Context(), id, nil)).Verdict, parity.Pass)
	equal(t, "splits begun", r.proxies[0].begun.Load(), 1)
}

func TestANewLeaderAbortsWhatItCannotGoOnWith(t *testing.T) {
	t.Parallel()
	for reason, happen := range map[string]func(*rig){
		"the lease has lapsed": func(r *rig) {
			eventually(r.t, "all traffic is back on production", func() bool { return r.proxies[0].active.Load()+r.proxies[1].active.Load() == 0 })
		},
		"with other settings": func(r *rig) { r.tenant.Live.Margin = "50%" },
		"its leader changed 4 times": func(r *rig) {
			for resumed := 1; resumed <= maxResumes; resumed++ {
				r.start().until(r.announce("v2"), "it is resumed", func(e Experiment) bool { return e.Resumed == resumed })
				r.stop()
			}
		},
	} {
		t.Run(reason, func(t *testing.T) {
			t.Parallel()
			r := newRig(t, modeLive)
			id := r.midway()
			r.stop()
			happen(r)
			r.start().ends(id, parity.Inconclusive, reason)
		})
	}
}

func TestANewLeaderBeginsADarkWindowAgain(t *testing.T) {
	t.Parallel()
	r := newRig(t, modeDark)
	id := r.start().announce("v2")
	r.proxies[0].forks(t, 7, same)
	old := r.proxies[0].scorer.session.Load()
	r.stop()
	r.start()
	eventually(t, "the old window has ended", func() bool { return r.proxies[0].scorer.session.Load() != old })
	r.proxies[0].forks(t, 100, same)
	e := r.ends(id, parity.Pass, "")
	equal(t, "resumed, and its pairs", fmt.Sprint(e.Resumed, e.Dark.Pairs.Total), "1 100")
}

func TestACallbackIsSignedAndRetriedUntilTakenByAnyLeader(t *testing.T) {
	t.Parallel()
	r := newRig(t, modeLive)
	r.tenant.Token = "the tenant's"
	r.callbackStatus.Store(http.StatusTemporaryRedirect)
	id := r.start().announce("v2")
	first := r.callback()
	says(t, r.until(id, "the problem shows", func(e Experiment) bool { return e.Callback.Problem != "" }).Callback.Problem, "it answered 307")
	r.callbackStatus.Store(http.StatusBadRequest)
	r.callback()
	r.stop()

	r.callbackStatus.Store(http.StatusOK)
	r.start().until(id, "it is taken", func(e Experiment) bool { return !e.awaitsCallback() })
	last := r.callback()
	equal(t, "the body", string(last.body), string(first.body))
	var e Experiment
	must(0, json.Unmarshal(last.body, &e))
	equal(t, "what it says", fmt.Sprint(e.ID, e.Announcement, e.Verdict), fmt.Sprint(id, Announcement{"shop", "v2", 1, "v1"}, parity.Pass))

	sent, signature, _ := strings.Cut(strings.TrimPrefix(last.header.Get("X-Darkfork-Signature"), "t="), ",v1=")
	mac := hmac.New(sha256.New, []byte("the tenant's"))
	mac.Write([]byte(sent + "." + string(last.body)))
	equal(t, "the signature", signature, fmt.Sprintf("%x", mac.Sum(nil)))

	r.stop()
	equal(t, "the next leader would send it again", new(r.start().get(id)).awaitsCallback(), false)
}

func TestAVerdictThatCannotBeStoredIsToldToNobody(t *testing.T) {
	t.Parallel()
	r := newRig(t, modeLive)
	id := r.midway()
	folder := filepath.Join(r.options.Store, "shop")
	must(0, os.Rename(folder, folder+"-away"))
	must(0, os.WriteFile(folder, nil, 0o600))
	r.reach(600)
	eventually(t, "the tenant is on hold", func() bool {
		return must(rest.Send(t.Context(), http.MethodGet, r.client.URLs[0]+"/v1/experiments", nil, nil, 0)).Status == http.StatusServiceUnavailable
	})
	equal(t, "callbacks", len(r.callbacks), 0)
	r.stop()
	must(0, os.Remove(folder))
	must(0, os.Rename(folder+"-away", folder))
	r.start().ends(id, parity.Inconclusive, "a new leader took over")
}

// A shelf refuses one tenant's writes, once it is full.
type shelf struct {
	store.Store
	store.Shelf
	full *atomic.Bool
}

func (s shelf) Lead(ctx context.Context, lead func(context.Context, store.Shelf) error) error {
	return s.Store.Lead(ctx, func(ctx context.Context, own store.Shelf) error { return lead(ctx, shelf{Shelf: own, full: s.full}) })
}

func (s shelf) Save(ctx context.Context, tenant string, d store.Document) error {
	if tenant == "shop" && s.full.Load() {
		return errors.New("no space left")
	}
	return s.Shelf.Save(ctx, tenant, d)
}

func TestAStoreThatTakesNoWritesEndsThatTenantsSplitAndNoOthers(t *testing.T) {
	t.Parallel()
	r, films := newRig(t, modeLive), newRig(t, modeLive)
	r.reach(30)
	films.reach(30)
	r.options.Tenants = map[string]Tenant{"shop": r.tenant, "films": films.tenant}
	o, full := must(newOrchestrator(t.Context(), r.options)), new(atomic.Bool)
	o.store = shelf{Store: o.store, full: full}
	var standing sync.WaitGroup
	standing.Go(func() { equal(t, "its error", o.stand(t.Context()), nil) })
	t.Cleanup(standing.Wait)
	r.client = Client{URLs: []string{serve(t, o.api().ServeHTTP)}, Token: adminToken}
	id, other := r.announce("v2"), must(r.client.Announce(t.Context(), Announcement{Tenant: "films", Version: "v2"})).ID
	r.until(id, "it is midway", func(e Experiment) bool { return e.Seconds == 30 })

	full.Store(true)
	r.answers(announce, adminToken, `{"tenant":"shop","version":"v3"}`, http.StatusServiceUnavailable, "no space left")
	eventually(t, "all traffic is back on production", func() bool { return r.proxies[0].active.Load()+r.proxies[1].active.Load() == 0 })
	e := r.get(other)
	equal(t, "the other tenant's", fmt.Sprint(e.State, " ", e.Resumed), "running 0")
	full.Store(false)
	r.ends(id, parity.Inconclusive, "the lease has lapsed")
}

func TestANewLeaderWaitsForAProxyThatIsSilentForAMoment(t *testing.T) {
	t.Parallel()
	r := newRig(t, modeLive)
	r.options.Lease = 8 * time.Second
	id := r.midway()
	r.stop()
	r.proxies[0].silent.Store(true)
	r.start()
	eventually(t, "it has been asked in vain", func() bool { return r.proxies[0].ignored.Load() > 0 })
	r.proxies[0].silent.Store(false)
	r.reach(600)
	r.ends(id, parity.Pass, "")
}

func TestStoredVersion1OpensWhole(t *testing.T) {
	t.Parallel()
	r := newRig(t, modeLive)
	r.tenant.Callback = ""
	must(0, os.CopyFS(r.options.Store, os.DirFS("testdata/v1")))
	all := must(r.start().client.List(t.Context(), "", 100))
	equal(t, "experiments", len(all), 4)
	for _, e := range all {
		stored := must(os.ReadFile(filepath.Join("testdata/v1/shop", e.ID+".json")))
		if diff := cmp.Diff(string(stored), string(must(e.document()).JSON)); diff != "" {
			t.Error(diff)
		}
		equal(t, "announced again", must(r.client.Announce(t.Context(), e.Announcement)).ID, e.ID)
	}
	var text strings.Builder
	must(0, WriteText(&text, all...))
	if diff := cmp.Diff(string(must(os.ReadFile("testdata/status.txt"))), text.String()); diff != "" {
		t.Error(diff)
	}
}

func TestAStoreThatCannotBeReadIsAnError(t *testing.T) {
	for text, want := range map[string]string{`{"v":2,"state":{}}`: "it is version 2", `{"v":1,`: "restore or remove it", `{"v":1,"id":"02"}`: "not that experiment"} {
		r := newRig(t, modeDark)
		r.options.Tenants["shop"] = r.tenant
		must(0, os.Mkdir(filepath.Join(r.options.Store, "shop"), 0o700))
		must(0, os.WriteFile(filepath.Join(r.options.Store, "shop", "01.json"), []byte(text), 0o600))
		ctx, cancel := context.WithTimeout(t.Context(), patience)
		err := Serve(ctx, must(net.Listen("tcp", "127.0.0.1:0")), r.options)
		cancel()
		says(t, err, "shop/01 cannot be read")
		says(t, err, want)
	}
}

func TestIDsKeepTheirOrderUnderAClockThatIsBehind(t *testing.T) {
	t.Parallel()
	r := newRig(t, modeLive)
	future := Experiment{V: 1, ID: ulid.MustNewDefault(time.Now().Add(time.Hour)).String(), Announcement: Announcement{Tenant: "shop"}, State: Ended}
	must(0, os.Mkdir(filepath.Join(r.options.Store, "shop"), 0o700))
	must(0, os.WriteFile(filepath.Join(r.options.Store, "shop", future.ID+".json"), must(future.document()).JSON, 0o600))
	equal(t, "it sorts last", r.start().announce("v2") > future.ID, true)
}
