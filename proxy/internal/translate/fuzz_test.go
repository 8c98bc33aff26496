package translate

import (
	"strings"
	"testing"
)

// Whatever a request and its answers hold, those that have no minted value stay as they are.
func FuzzWhatIsNotMintedIsLeftAlone(f *testing.F) {
	f.Add("/orders/7?next=%2Fa%2F1+%zz#x", "a=b; ;=; sid", `{"orders":{"7":[{"id":1,"note":"order #3: /x?y=z."}]}}`)
	f.Add("/a;b=(1)", "order_id=5", `<select name="order"><option value=5>Order 5</select>`)
	f.Fuzz(func(t *testing.T, target, cookie, body string) {
		if all := target + cookie + body; strings.Contains(all, "|") || strings.Contains(all, "7319") || strings.Contains(all, "4826") {
			t.Skip()
		}
		play(t, newTranslator(),
			exchange{request: "POST /orders", prod: `201 | {"id":7319}`, test: `201 | {"id":4826}`, stored: asProd},
			exchange{
				request: "PUT /" + target + " | Cookie: " + cookie + " | Referer: " + target + " | " + body,
				prod:    "200 | Set-Cookie: " + cookie, test: "200 | Set-Cookie: " + cookie + " | Location: " + target + " | " + body,
			})
	})
}
