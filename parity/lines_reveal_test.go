package parity_test

import (
	"fmt"
	"net/http"
	"strings"
	"testing"

	"github.com/darkfork/darkfork/parity"
	"github.com/darkfork/darkfork/redact"
)

func TestARevealedPairHasRealValuesThroughout(t *testing.T) {
	originals := new(redact.Originals)
	redactor, err := redact.New(redact.Options{Key: []byte("0123456789abcdef"), Originals: originals})
	if err != nil {
		t.Fatal(err)
	}
	var x redact.Exchange
	for _, name := range []string{"Request Sender", "First Tester", "Second Tester", "Third Tester"} {
		x.Messages = append(x.Messages, redact.Message{
			Header: http.Header{"Content-Type": {"application/json"}, "X-Owner": {name}},
			Body:   fmt.Appendf(nil, `{"name":%q,"accountId":12345678}`, name),
		})
	}
	redactor.Redact(&x)
	leg := func(status, i int) string {
		return fmt.Sprintf(`"status":%d,"headers":{"x-owner":[%q]},"json":%s`, status, x.Messages[i].Header.Get("X-Owner"), x.Messages[i].Body)
	}
	if strings.Contains(leg(200, 1), "Tester") {
		t.Fatal("nothing was hidden")
	}
	r := run(t, parity.Options{Client: "a", Originals: originals},
		lines(pair{prod: leg(200, 1), test: leg(500, 2)}, pair{prod: leg(200, 1), test: leg(200, 2), more: `,"control":{` + leg(200, 3) + "}"}))

	failed, noisy := r.Client.Pairs[0], r.Client.Pairs[1]
	checkEqual(t, `{"name":"Second Tester","accountId":12345678}`, failed.Test.Body)
	checkEqual(t, []parity.Header{{Name: "x-owner", Value: "Third Tester"}}, noisy.Control.Headers)
	checkEqual(t, `"Third Tester"`, string(noisy.Differences[0].Control))
	checkEqual(t, `
   {
~0   "name": "First Tester" | "name": "Second Tester"
     "accountId": 12345678
   }`, sideBySide(noisy))
}
