package translate

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"
)

// A fakeShared is a SharedStore in memory.
type fakeShared struct {
	*memory
	mu     sync.Mutex
	claims []Claim
	err    error
}

func newFakeShared() *fakeShared { return &fakeShared{memory: newTranslator().memory} }

func (f *fakeShared) fail(err error) {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.err = err
}

func (f *fakeShared) Put(ctx context.Context, entries []Entry) error {
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.err != nil {
		return f.err
	}
	return f.memory.Put(ctx, entries)
}

func (f *fakeShared) Claim(_ context.Context, c Claim) error {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.claims = append(f.claims, c)
	return f.err
}

func (f *fakeShared) Release(_ context.Context, c Claim) error {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.claims = slices.DeleteFunc(f.claims, func(other Claim) bool { return other.ID == c.ID })
	return f.err
}

func (f *fakeShared) IsClaimed(_ context.Context, keys []string, before time.Time) (bool, error) {
	f.mu.Lock()
	defer f.mu.Unlock()
	return slices.ContainsFunc(f.claims, func(c Claim) bool {
		return c.Arrived.Before(before) && slices.ContainsFunc(c.Keys, func(key string) bool { return slices.Contains(keys, key) })
	}), f.err
}

// sendLater returns a function that says what became of the test leg, or "" while it waits.
func sendLater(r *running) func() string {
	result := make(chan string, 1)
	go func() { result <- r.send() }()
	return func() string {
		time.Sleep(time.Second)
		select {
		case sent := <-result:
			return sent
		default:
			return ""
		}
	}
}

func TestALegWaitsOnlyForThoseThatItDependsOn(t *testing.T) {
	write, read := exchange{client: "a", request: "PUT /a"}, exchange{client: "a", request: "GET /a"}
	anonymous := func(request string) exchange { return exchange{request: request} }
	login := exchange{request: "POST /login", prod: "200 | Set-Cookie: sid=" + random("p"), test: "200 | Set-Cookie: sid=" + random("t")}
	for why, c := range map[string]struct {
		first, second exchange
		waits         bool
		has           string
	}{
		"a read after a write":                 {write, read, true, ""},
		"a write after a read":                 {read, write, true, ""},
		"a write after a write":                {write, write, true, ""},
		"a read after a read":                  {read, read, false, ""},
		"another client's read":                {write, exchange{client: "b", request: "GET /a"}, false, ""},
		"another client's read of what is new": {placeOrder, exchange{client: "b", request: "GET /orders/121"}, true, "/orders/9001"},
		"and of something else":                {placeOrder, exchange{client: "b", request: "GET /products/121"}, false, ""},
		"a session that names its client":      {login, exchange{client: "b", request: "GET /a | Cookie: sid=" + random("p")}, true, random("t")},
		"no id, and one credential":            {anonymous("PUT /a | Cookie: sid=1"), anonymous("GET /a | Cookie: flash=saved; sid=1"), true, ""},
		"no id, and two credentials":           {anonymous("PUT /a | Authorization: Bearer 1"), anonymous("GET /a | Authorization: Bearer 2"), false, ""},
		"no credential, and one address":       {anonymous("PUT /a"), anonymous("GET /a"), true, ""},
		"no credential, and two addresses":     {anonymous("PUT /a | X-Forwarded-For: 192.0.2.1"), anonymous("GET /a | X-Forwarded-For: 192.0.2.2"), false, ""},
	} {
		for _, sidecars := range []string{"one sidecar", "two"} {
			t.Run(why+"/"+sidecars, func(t *testing.T) {
				synctest.Test(t, func(t *testing.T) {
					one := newTranslator()
					other := one
					if shared := newFakeShared(); sidecars == "two" {
						share := func(o *Options) { o.Shared = shared }
						one, other = newTranslator(share), newTranslator(share)
					}
					first := begin(t, one, c.first)
					first.send()
					first.answerProd()
					time.Sleep(time.Millisecond)
					result := sendLater(begin(t, other, c.second))
					sent := result()
					if waits := sent == ""; waits != c.waits {
						t.Errorf("it waits: %v", waits)
					}
					if first.finish(); sent == "" {
						sent = result()
					}
					if !strings.Contains(sent, " /") || !strings.Contains(sent, c.has) {
						t.Errorf("afterwards its leg is %q", sent)
					}
				})
			})
		}
	}
}

func TestRequestsThatOverlapAtProductionDoNotWaitForEachOther(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		translator := newTranslator()
		a, b := begin(t, translator, exchange{client: "a", request: "PUT /a"}), begin(t, translator, exchange{client: "a", request: "PUT /b"})
		a.answerProd()
		b.answerProd()
		if sentA, sentB := sendLater(a)(), sendLater(b)(); sentA == "" || sentB == "" {
			t.Errorf("their legs are %q and %q", sentA, sentB)
		}
	})
}

// Both paths take as long on average, but each request is slow on another one.
func TestABusyClientDoesNotFallBehind(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		translator := newTranslator()
		var mu sync.Mutex
		var all sync.WaitGroup
		for connection := range 20 {
			all.Go(func() {
				random := rand.New(rand.NewPCG(1, uint64(connection)))
				var before chan struct{}
				for i := range 200 {
					prodTakes, testTakes := time.Duration(random.IntN(100))*time.Millisecond, time.Duration(random.IntN(100))*time.Millisecond
					mu.Lock()
					r := begin(t, translator, exchange{client: "a", peer: fmt.Sprint("127.0.0.1:", connection), request: fmt.Sprintf("PUT /orders/%d-%d", connection, i)})
					mu.Unlock()
					answered, done, previous := make(chan struct{}), make(chan struct{}), before
					all.Go(func() {
						if sent := r.send(); sent == "behind" || time.Since(r.Arrived) > timeout/2 {
							t.Errorf("%s is behind", r.request)
						}
						select {
						case <-previous:
						default:
							if previous != nil {
								t.Errorf("%s has overtaken the one before it on its connection", r.request)
							}
						}
						time.Sleep(testTakes)
						close(done)
						<-answered
						r.finish()
					})
					time.Sleep(prodTakes)
					r.answerProd()
					close(answered)
					before = done
				}
			})
		}
		all.Wait()
	})
}

func TestTheWaitIsBounded(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		translator := newTranslator()
		begin(t, translator, exchange{client: "a", request: "PUT /a"}).answerProd().send()
		start := time.Now()
		if sent := begin(t, translator, exchange{client: "a", request: "GET /a"}).send(); sent != "behind" || time.Since(start) != timeout {
			t.Errorf("after %v its leg is %q", time.Since(start), sent)
		}
	})
}

func TestADownloadHoldsUpNoWrite(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		translator := newTranslator()
		download := begin(t, translator, exchange{client: "a", request: "GET /a"})
		download.send()
		download.ProdAnswers(200, nil)
		download.TestEnded()
		if sendLater(begin(t, translator, exchange{client: "a", request: "PUT /a"}))() == "" {
			t.Error("the write waits")
		}
	})
}

func TestACookieOfAPageThatStillStreamsIsWaitedFor(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		translator := newTranslator()
		page := begin(t, translator, exchange{request: "GET /", prod: "200 | Set-Cookie: sid=" + random("p"), test: "200 | Set-Cookie: sid=" + random("t")})
		page.send()
		page.pair.Prod = parseLeg(page.prod)
		page.ProdAnswers(200, page.pair.Prod.Header)
		result := sendLater(begin(t, translator, exchange{request: "GET /cart | Cookie: sid=" + random("p")}))
		early := result()
		page.ProdEnded()
		page.finish()
		if sent := result(); early != "" || !strings.Contains(sent, random("t")) {
			t.Errorf("its leg is %q, and after the page %q", early, sent)
		}
	})
}

func TestAStoreThatIsDownCostsPairs(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		shared := newFakeShared()
		translator := newTranslator(func(o *Options) { o.Shared = shared })
		first := begin(t, translator, placeOrder)
		first.send()
		first.answerProd()
		shared.fail(errors.New("down"))
		play(t, translator, exchange{client: "b", request: "GET /a", sent: "store_down"})

		// What a pair has minted meanwhile is not lost.
		time.AfterFunc(time.Second, func() { shared.fail(nil) })
		first.finish()
		play(t, translator, exchange{request: "GET /orders/121", sent: "GET /orders/9001"})
	})
}
