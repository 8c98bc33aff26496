package translate

import (
	"fmt"
	"testing"
	"testing/synctest"
	"time"
)

func TestVisitorsDoNotPushOutSessionsOrIDs(t *testing.T) {
	translator := newTranslator(func(o *Options) { o.Size = 20 << 10 })
	visit := func(n int) exchange {
		return exchange{request: "GET /", prod: "200 | Set-Cookie: sid=" + random(fmt.Sprint("p", n)), test: "200 | Set-Cookie: sid=" + random(fmt.Sprint("t", n))}
	}
	again := func(n int) exchange {
		return exchange{request: "GET /a | Cookie: sid=" + random(fmt.Sprint("p", n)), sent: "GET /a | Cookie: sid=" + random(fmt.Sprint("t", n))}
	}
	play(t, translator, placeOrder, visit(0), again(0))
	for n := range 500 {
		play(t, translator, visit(1+n))
	}
	forgotten := exchange{request: again(1).request, test: "401", stored: "unknown_session"}
	play(t, translator, again(0), again(500), forgotten, exchange{request: "GET /orders/121", sent: "GET /orders/9001"})
	if s := translator.Stats(); s.Memory.Bytes > s.Memory.MaxBytes || s.Memory.Evicted == 0 || s.Learned != 502 {
		t.Errorf("%+v, %+v", s, s.Memory)
	}
}

func TestASessionThatHasExpiredIsUnknownEvenWhereItWasServed(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		translator := newTranslator()
		all := spelled(map[string][]exchange{"": {
			logIn, {request: "GET /a | Cookie: sid=P1", sent: "GET /a | Cookie: sid=T1"}, {request: "GET /a | Cookie: sid=P1", test: "401", stored: "unknown_session"},
		}})[""]
		play(t, translator, all[:2]...)
		time.Sleep(time.Hour)
		play(t, translator, all[2])
	})
}

func TestAnIDLastsForItsTimeToLiveAfterEachUse(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		translator := newTranslator()
		play(t, translator, placeOrder)
		for range 2 {
			time.Sleep(59 * time.Minute)
			play(t, translator, exchange{request: "GET /orders/121", sent: "GET /orders/9001", prod: `200 | {"id":121}`, test: `200 | {"id":9001}`, stored: asProd})
		}
		time.Sleep(time.Hour)
		play(t, translator,
			exchange{request: "DELETE /orders/121", sent: "forgotten_id"},
			exchange{request: "GET /orders", prod: `200 | [{"id":121}]`, test: `200 | [{"id":9001}]`, stored: "forgotten_id"},
			exchange{request: "GET /orders/120"})
		if m := translator.Stats().Memory; m.Entries != 0 || m.Bytes != 0 || m.Expired == 0 {
			t.Errorf("%+v", m)
		}
	})
}
