package redact_test

import (
	"net/http"
	"strings"
	"testing"

	"github.com/darkfork/darkfork/redact"
)

func redactAnswers(t *testing.T, o redact.Options, contentType string, bodies ...string) redact.Exchange {
	t.Helper()
	x := redact.Exchange{Client: "42", Messages: []redact.Message{{URL: "/"}}}
	for _, body := range bodies {
		x.Messages = append(x.Messages, redact.Message{Header: http.Header{"Content-Type": {contentType}}, Body: []byte(body)})
	}
	newRedactor(t, o).Redact(&x)
	return x
}

func TestTheLegsAgreeOnWhatTheyHide(t *testing.T) {
	for _, c := range []struct{ why, legs, want string }{
		{"a whole number beside a fraction is a quantity", `{"v":4000} {"v":4100.5}`, ""},
		{"and beside a small one", `{"v":999} {"v":1001}`, ""},
		{"in another order too", `[1.5,4000] [4100.5,1.5]`, ""},
		{"and under a wrapper", `{"v":4000} {"data":{"v":4100.5}}`, ""},
		{"and under another name, if it is very near", `{"nav":4000} {"worth":4000.01}`, ""},
		{"a short number that another name hides", `{"acct":12,"n":12} {"accountId":12,"n":12.1}`, `{"acct":"‹number›","n":12} {"accountId":"‹number›","n":12.1}`},
		{"an amount that equals a hidden number by chance", `{"a":[5000.00,1.5],"p":5000} {"a":[1.5,5000.01],"p":5000}`, `{"a":[5000.00,1.5],"p":"‹number›"} {"a":[1.5,5000.01],"p":"‹number›"}`},
		{"but not beside one that is far off", `{"v":77120455} {"v":12.5}`, `{"v":"‹number›"} {"v":12.5}`},
		{"nor beside an error", `[60000,67681.62] {"took":40001.5}`, `["‹number›",67681.62] {"took":40001.5}`},
		{"nor if only the order differs", `[10115,1.5,2.5,9000.5] [1.5,10115,9000.5,2.5]`, `["‹number›",1.5,2.5,9000.5] [1.5,"‹number›",9000.5,2.5]`},
		{"nor in another column", `[[10115,9000.5]] [[10116,9100.5]]`, `[["‹number›",9000.5]] [["‹number›",9100.5]]`},
		{"an id that went through a float", `{"v":77120455} {"v":77120455.0}`, `{"v":"‹number›"} {"v":"‹number›"}`},
		{"which hides no quantity that a delta needs", `{"v":4000,"w":4000.0} {"v":4000.0,"w":4010.0}`, `{"v":"‹number›","w":4000.0} {"v":"‹number›","w":4010.0}`},
		{"also if only control has it whole", `{"v":4000.0} {"v":4100} {"v":4000}`, ""},
		{"a value in another field", `{"nom":"Quill","lat":51.501364} {"status":"Quill","x":51.501364}`, `{"nom":"‹word›","lat":"‹address›"} {"status":"‹word›","x":"‹number›"}`},
		{"a copy in a new field", `{"nom":"Quill"} {"nom":"Quill","type":"Quill"}`, `{"nom":"‹word›"} {"nom":"‹word›","type":"‹word›"}`},
		{"but not one that both show", `{"unit":"USD","currency":"USD","n":1} {"unit":"USD","currency":"USD","n":2}`, `{"unit":"‹word›","currency":"USD","n":1} {"unit":"‹word›","currency":"USD","n":2}`},
		{"a date that gained a time", `{"d":"2015-04-17"} {"d":"2015-04-16T23:00:00Z"}`, `{"d":"‹date›"} {"d":"‹date›"}`},
		{"the start of a hidden text", `{"type":"Bo\u0020Quill"} {"type":"Bo"}`, `{"type":"‹text›"} {"type":"‹word›"}`},
		{"but not another word", `{"status":"not\u0020found"} {"status":"OPEN"}`, `{"status":"‹text›"} {"status":"OPEN"}`},
		{"a key that is data in one leg", `{"Quill":1} {"owedBy":{"Quill":1}}`, `{"‹word›":1} {"owedBy":{"‹word›":1}}`},
		{"a list that became a map", `["iquill"] {"iquill":1}`, `["‹word›"] {"‹word›":1}`},
		{"a quantity that happens to be the client's id", `<n>42</n> <n>43</n>`, ""},
	} {
		var got []string
		for _, m := range redactAnswers(t, redact.Options{}, "", strings.Fields(c.legs)...).Messages[1:] {
			got = append(got, string(m.Body))
		}
		t.Run(c.why, func(t *testing.T) { change{c.legs, c.want}.check(t, strings.Join(got, " ")) })
	}
}

func TestAReadableErrorDoesNotQuoteWhatTheOtherLegHides(t *testing.T) {
	x := redactAnswers(t, redact.Options{Readable: []string{"message"}}, "", `{"nom":"Ida Quill","ref":"K-7731"}`, `{"message":"no K-7731 for Quill"}`)
	change{want: `{"message":"no ‹word› for ‹name›"}`}.check(t, string(x.Messages[2].Body))
}

func TestAnAnswerDoesNotQuoteWhatTheRequestHides(t *testing.T) {
	x := redact.Exchange{Messages: []redact.Message{
		{URL: "/users/iquill", Body: []byte(`{"nom":"Dunmore","konto":80200112349876,"lat":37.983812}`)},
		{Body: []byte(`{"message":"iquill: no Dunmore at 80200112349876"}`)},
		{Body: []byte(`{"rejected":37.983812}`)},
	}}
	newRedactor(t, redact.Options{Readable: []string{"message"}}).Redact(&x)
	change{want: `{"message":"‹word›: no ‹name› at ‹number›"}{"rejected":"‹number›"}`}.check(t, string(x.Messages[1].Body)+string(x.Messages[2].Body))
}

func TestAHeaderDoesNotShowWhatTheOtherLegHides(t *testing.T) {
	x := redact.Exchange{Messages: []redact.Message{{Body: []byte(`["Quill"]`)}, {Header: http.Header{"X-Type": {"Quill"}}}}}
	newRedactor(t, redact.Options{}).Redact(&x)
	change{want: "‹word›"}.check(t, x.Messages[1].Header.Get("X-Type"))
}

func TestDenseLegsAgreeToo(t *testing.T) {
	dense := func(last string) string { return "[" + strings.Repeat("1.5,", 410_000) + last + "]" }
	x := redactAnswers(t, redact.Options{}, "", dense(`4000,"Ida"`), dense(`4100.5,"IDA"`))
	if prod := maskTokens(string(x.Messages[1].Body)); prod != dense(`4000,"‹word›"`) || len(x.Differences) != 1 {
		t.Errorf("production ends in %s, with %v", prod[len(prod)-30:], x.Differences)
	}
}

func TestHowDiffer(t *testing.T) {
	long := strings.Repeat("x", 10_000)
	for want, pairs := range map[redact.How][]string{
		redact.Case:     {"Quill|QUILL", "Straße|STRASSE", "Иван|иван", long + "a|" + long + "A"},
		redact.Spaces:   {"Ida Quill|Ida  Quill", "Ida|Ida ", "Ida\u00a0Quill|Ida Quill"},
		redact.Encoding: {"José|JosÃ©", "José|Jose\u0301", "José|Jos?", "José|Jose", "a b|a%20b", "A&B|A&amp;B", "100|100"},
		redact.Cut:      {"Quillfeather|Quill", "Quillfeather|Quill…", "a" + long + "|a"},
		redact.Other:    {"Ida|Bo", "Ida|Idb", "Quill|uill", "Ida|..."},
	} {
		for _, pair := range pairs {
			a, b, _ := strings.Cut(pair, "|")
			if got, back := redact.HowDiffer([]byte(a), []byte(b)), redact.HowDiffer([]byte(b), []byte(a)); got != want || back != want {
				t.Errorf("%.40s: %s and %s, want %s", pair, got, back, want)
			}
		}
	}
}

func TestDifferencesNameTheTokensThatAreStored(t *testing.T) {
	for _, c := range []struct {
		contentType, prod, test string
		want                    redact.How
	}{
		{"", `{"a":"Quill"}`, `{"a":"QUILL"}`, redact.Case},
		{"", `{"a":"Quill"}`, `{"n":1,"a":"Qui"}`, redact.Cut},
		{"", `["Quill"]`, `[null,"Ida"]`, redact.Other},
		{"", `["Quill",1]`, `[2.5,"Ida","QUILL"]`, redact.Case},
		{"", `{"lastName":"Quill"}`, `{"lastName":"Quill "}`, redact.Spaces},
		{"", `{"id":482113}`, `{"id":"482113"}`, redact.Encoding},
		{"text/csv", "a\nJosé", "a\nJosÃ©", redact.Encoding},
		{"text/html", "<p>Ida Quill", "<p>Ida <!-- -->QUILL", redact.Case},
	} {
		x := redactAnswers(t, redact.Options{}, c.contentType, c.prod, c.test)
		found := false
		for _, d := range x.Differences {
			found = found || d.How == c.want && strings.Contains(string(x.Messages[1].Body), d.Prod) && strings.Contains(string(x.Messages[2].Body), d.Test)
		}
		if !found {
			t.Errorf("%s and %s give %v, want %s", x.Messages[1].Body, x.Messages[2].Body, x.Differences, c.want)
		}
	}
}

func TestWordsAreNotedOnlyWhereTheControlLegVaries(t *testing.T) {
	if x := redactAnswers(t, redact.Options{}, "text/html", "<p>owes 100<b>x", "<p>owes 900<b>x", "<p>owes 100<b>y"); x.Words != nil {
		t.Errorf("got %v", x.Words)
	}
	x := redactAnswers(t, redact.Options{}, "text/plain", "at 10:01", "at 10:03", "at 10:02")
	for i, want := range []string{"1 2", "1 4", "1 3"} {
		if got := x.Words[string(x.Messages[1+i].Body[len("[text:"):][:16])]; got != want {
			t.Errorf("leg %d has %q, want %q", i, got, want)
		}
	}
}
