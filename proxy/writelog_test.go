package proxy

import (
	"fmt"
	"regexp"
	"slices"
	"testing"
	"testing/synctest"
)

func TestWritesAreNotForkedByDefaultAndTheLogSaysSo(t *testing.T) {
	t.Parallel()
	synctest.Test(t, func(t *testing.T) {
		f := newFixture(t, inMemory, func(f *fixture) {
			f.options = Options{Prod: f.options.Prod, Test: f.options.Test, Logger: f.options.Logger, ClientFrom: "body:user"}
			f.options.Routes = []Route{{Match: "PUT /carts/{cart}"}, {Match: "/health", Fork: new(false)}}
		})
		synctest.Wait()
		equal(t, "the start's log", f.log.has("writes are not forked") && f.log.has("--reads-only=false"), true)
		for _, line := range []string{
			"POST /orders/1", "POST /orders/2?a=b", "DELETE /orders/1", "PUT /carts/mine", "PUT /carts/yours", "POST /health", "POST /invite/mara@example.com",
		} {
			equal(t, line, f.ask(line, "x").body, "prod")
		}
		f.ask("PUT /profiles/Lindqvist", `{"lastName":"Lindqvist"}`)
		f.ask("POST /wallets/mara/debit", `{"user":"mara"}`)
		f.ask("POST /wallets/olle/debit", `{"user":"olle"}`)
		f.prod.writes("")
		f.ask("DELETE /notes/Wexlerby.txt", "")
		synctest.Wait()
		equal(t, "requests at the test path", len(f.test.arrivals), 0)
		var routes []string
		for _, m := range regexp.MustCompile(`--reads-only=false.* route="(.*)"`).FindAllStringSubmatch(f.log.String(), -1) {
			routes = append(routes, m[1])
		}
		slices.Sort(routes)
		equal(t, "the routes in the log", fmt.Sprint(routes),
			"[DELETE /notes/{id} DELETE /orders/{id} POST /invite/{id} POST /orders/{id} POST /wallets/{id}/debit PUT /carts/{cart} PUT /profiles/{id}]")
	})
}
