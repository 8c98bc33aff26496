package report

import (
	"fmt"
	"strings"
	"testing"

	"github.com/darkfork/darkfork/capture/lake"
	"github.com/darkfork/darkfork/parity"
)

func TestATicketFromAWholeResultIsThatOfItsOwnCommand(t *testing.T) {
	var lines string
	for i, client := range []string{"ada", "bob"} {
		lines += fmt.Sprintf(`{"v":1,"kind":"pair","id":"p%d","time":"2026-12-25T10:00:00Z","client":%q,"route":"GET /a","request":{"method":"GET","url":"/a"},`+
			`"prod":{"status":200,"json":{"far":1,"a":1,"b":1,"c":1,"near":1,"total":100},"to":"http://10.0.0.5"},`+
			`"test":{"status":200,"json":{"far":1,"a":1,"b":1,"c":1,"near":1,"total":15%[1]d},"to":"h2c://10.0.0.6/v2"}}`+"\n", i, client)
	}
	judge := func(o parity.Options) *parity.Result {
		r, err := parity.Run(t.Context(), lake.FromReader("stdin", strings.NewReader(lines)), o)
		if err != nil {
			t.Fatal(err)
		}
		return r
	}
	whole := judge(parity.Options{KeepPairs: true})
	for _, c := range []struct {
		about subject
		asked parity.Options
	}{
		{subject{Client: &whole.Results[0]}, parity.Options{Client: "bob"}},
		{subject{Cause: &whole.Causes[0]}, parity.Options{Cause: whole.Causes[0].ID}},
		{subject{Pair: whole.Kept["p1"]}, parity.Options{Pair: "p1"}},
	} {
		got, want := ticket(whole, c.about), ticket(judge(c.asked), subject{})
		if got != want {
			t.Errorf("got\n%s\nwant\n%s", got, want)
		}
		for _, part := range []string{"--http2-prior-knowledge 'http://10.0.0.6/v2/a'", `"near": 1`, `+   "total": 151`} {
			if !strings.Contains(got, part) || strings.Contains(got, `"far"`) {
				t.Errorf("%s is not in, or a far field is:\n%s", part, got)
			}
		}
	}

	whole.Kept = nil
	if got := ticket(whole, subject{Client: &whole.Results[0]}); !strings.Contains(got, "`151`") || !strings.Contains(got, "--client bob") || strings.Contains(got, "curl") {
		t.Errorf("with no pair kept:\n%s", got)
	}
}

func TestCommandsForBodiesThatAreNotStoredAsSent(t *testing.T) {
	request := func(media, body string, inexact parity.Inexact) parity.LegRequest {
		return parity.LegRequest{Leg: "test", Base: "http://shop", Inexact: inexact, Request: parity.Request{
			Method: "POST", URL: "http://shop/shop.Orders/Get", Body: body,
			Headers: []parity.Header{{Name: "content-type", Value: media}, {Name: "te", Value: "trailers"}, {Name: "x-a", Value: "1"}},
		}}
	}
	for want, q := range map[string]parity.LegRequest{
		"grpcurl -plaintext \\\n  -H 'x-a: 1' \\\n  -d '{\"n\":1} {\"n\":2}' \\\n  -- shop:80 shop.Orders/Get": request("application/grpc", `[{"n":1},{"n":2}]`, parity.BodyProtobuf),

		`--data-binary @"${BODY_FILE:?`:              request("application/grpc-web", `{"n":1}`, parity.BodyProtobuf),
		"'content-type: text/plain; charset=utf-8'":  request("text/plain; charset=latin1", "é", ""),
		"'content-type: text/plain; charset=latin1'": request("text/plain; charset=latin1", "e", ""),
	} {
		if got := curl(q); !strings.Contains(got, want) {
			t.Errorf("%s\nis not in\n%s", want, got)
		}
	}
}

func TestAPairThatPassesIsNoFailureThoughItsClientFails(t *testing.T) {
	const pair = `{"v":1,"kind":"pair","id":"p%d","time":"2026-12-25T10:00:00Z","client":"ada","route":"GET /a","prod":{"status":200,"json":100.0},"test":{"status":200,"json":%[1]d.0}}` + "\n"
	r, err := parity.Run(t.Context(), lake.FromReader("stdin", strings.NewReader(fmt.Sprintf(pair, 101)+fmt.Sprintf(pair, 200))), parity.Options{Pair: "p101"})
	if err != nil {
		t.Fatal(err)
	}
	for format, want := range map[string]string{"junit": `failures="0"`, "csv": "\nada,,pass,0.01,1,1,0,", "markdown": "# Pair `p101`: pass", "text": "PASS"} {
		var out strings.Builder
		if err := Write(&out, format, r); err != nil || !strings.Contains(out.String(), want) || strings.Contains(out.String(), "p200") {
			t.Errorf("%s: %v\n%s", format, err, &out)
		}
	}
}
