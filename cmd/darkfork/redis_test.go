//go:build unix && redis

package main

import (
	"crypto/rand"
	"fmt"
	"io"
	"net"
	"net/http"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/gomodule/redigo/redis"
	"github.com/tidwall/gjson"
)

const redisPassword = "dummy/pass@word"

// startRedis starts a server. It cannot choose a free port, so another test may take the one that it is given first.
func startRedis(t *testing.T) *process {
	var server *process
	for range 5 {
		free := must(net.Listen("tcp", "127.0.0.1:0"))
		must(0, free.Close())
		server = &process{t: t, listen: free.Addr().String(), cmd: exec.CommandContext(t.Context(), "redis-server", "--bind", "127.0.0.1",
			"--port", fmt.Sprint(free.Addr().(*net.TCPAddr).Port), "--save", "", "--dir", t.TempDir(), "--requirepass", redisPassword, "--logfile", "/dev/stderr")}
		server.launch()
		if server.awaitLog("Ready to accept|Address already in use") == "Ready to accept" {
			return server
		}
	}
	t.Fatalf("redis-server found no free port:\n%s", &server.log)
	return nil
}

// A shop knows only the sessions and the orders that it has made.
type shop struct {
	url  string
	made sync.Map // by a session or an order's id, the order's total
}

// startShop returns a shop whose writes take so long.
func startShop(t *testing.T, delay time.Duration) *shop {
	s := new(shop)
	mint := func(total string) string {
		time.Sleep(delay)
		value := rand.Text()
		s.made.Store(value, total)
		return value
	}
	s.url = startServer(t, func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Content-Type", "application/json")
		if r.URL.Path == "/login" {
			http.SetCookie(w, &http.Cookie{Name: "sid", Value: mint("")})
			return
		}
		if _, known := s.made.Load(strings.TrimPrefix(r.Header.Get("Cookie"), "sid=")); !known {
			w.WriteHeader(http.StatusUnauthorized)
			return
		}
		id, sent := strings.TrimPrefix(r.URL.Path, "/orders/"), gjson.GetBytes(must(io.ReadAll(r.Body)), "total").Raw
		total, known := s.made.Load(id)
		switch {
		case r.Method == http.MethodPost:
			id, total = mint(sent), sent
			w.WriteHeader(http.StatusCreated)
		case !known:
			w.WriteHeader(http.StatusNotFound)
			return
		case r.Method == http.MethodPut:
			time.Sleep(delay)
			total = sent
			s.made.Store(id, total)
		}
		fmt.Fprintf(w, `{"id":%q,"total":%s}`, id, total)
	})
	return s
}

func (s *shop) secrets() (all []string) {
	for value := range s.made.Range {
		all = append(all, value.(string))
	}
	return all
}

// shopAs logs in, and then places, reads, changes and reads an order, twice. With two sidecars, each
// of those goes to another than the one before.
func shopAs(v *visitor) {
	v.ask("POST", "/login", "")
	for range 2 {
		order := "/orders/" + gjson.Get(v.ask("POST", "/orders", `{"total":5.5}`), "id").Str
		v.ask("GET", order, "")
		v.ask("PUT", order, `{"total":70.5}`)
		v.ask("GET", order, "")
	}
}

func startSharingSidecar(t *testing.T, prod, test *shop, store *process, lake string) *process {
	config := legsConfig(prod.url, test.url) + forkWrites + "lake: " + lake + "\nminted_store: redis://" + store.listen + "\n"
	s := startSidecar(t, t.TempDir(), config, "DARKFORK_MINTED_STORE_PASSWORD="+redisPassword)
	s.lake = lake
	return s
}

func TestRedisLetsAClientAlternateBetweenSidecars(t *testing.T) {
	t.Parallel()
	for name, delay := range map[string]time.Duration{"a quick test path": 0, "a slow test path": 100 * time.Millisecond} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			prod, test, store, lake := startShop(t, 0), startShop(t, delay), startRedis(t), filepath.Join(t.TempDir(), "lake")
			a, b := startSharingSidecar(t, prod, test, store, lake), startSharingSidecar(t, prod, test, store, lake)
			var sent int64
			for _, v := range []*visitor{newVisitor(t, "shopper-1", a, b), newVisitor(t, "shopper-2", b, a)} {
				shopAs(v)
				sent += v.sent
			}
			a.stop()
			b.stop()
			expectFinding(a, finding{Verdict: "pass", Compared: sent})

			client := must(redis.Dial("tcp", store.listen, redis.DialPassword(redisPassword)))
			defer client.Close()
			var stored string
			for _, name := range must(redis.Strings(client.Do("KEYS", "*"))) {
				stored += name + must(redis.String(client.Do("GET", name))) // a claim that was left behind is no string
			}
			if stored == "" {
				t.Error("Redis is empty")
			}
			secrets := append(append(prod.secrets(), test.secrets()...), "shopper", "orders", redisPassword)
			expectUnreadable(t, "Redis", stored, secrets...)
			expectUnreadable(t, "a log", a.log.String()+b.log.String(), secrets...)
		})
	}
}

func TestRedisThatIsDownCostsOnlyPairs(t *testing.T) {
	t.Parallel()
	for cause, disable := range map[string]func(*process){
		"connection refused":     (*process).kill,
		"did not answer in time": func(store *process) { must(0, store.cmd.Process.Signal(syscall.SIGSTOP)) },
	} {
		t.Run(cause, func(t *testing.T) {
			t.Parallel()
			store := startRedis(t)
			disable(store)
			s := startSharingSidecar(t, startShop(t, 0), startShop(t, 0), store, filepath.Join(t.TempDir(), "lake"))
			shopAs(newVisitor(t, "shopper-1", s))
			s.awaitLog("minted_store is failing.*" + cause)
			s.stop()
			expectFinding(s, finding{Verdict: "inconclusive", Uncompared: []string{"test store_down"}})
			expectUnreadable(t, "the log", s.log.String(), "dummy")
		})
	}
}

func TestRedisIsPassedOverByAReplay(t *testing.T) {
	t.Parallel()
	dir, prod, test := t.TempDir(), startShop(t, 0), startShop(t, 0)
	store := startRedis(t)
	store.kill()
	writeFile(t, filepath.Join(dir, "clients.csv"), "id\nshopper-1\n")
	writeFile(t, filepath.Join(dir, "darkfork.yaml"), legsConfig(prod.url, test.url)+"minted_ttl: 1d\nmax_minted: 1MiB\nminted_store: redis://"+store.listen)
	replay := command(t, "replay", "--config", "darkfork.yaml", "--clients", "clients.csv", "--writes", "--request", "POST /login")
	replay.Dir = dir
	if out, err := replay.CombinedOutput(); err != nil || strings.Contains(string(out), "minted_store") {
		t.Fatalf("%v\n%s", err, out)
	}
	expectFinding(&process{t: t, lake: filepath.Join(dir, "lake")}, finding{Verdict: "pass", Compared: 1})
}
