package shape

import (
	"bytes"
	"fmt"
	"testing"

	"github.com/darkfork/darkfork/internal/body/kind"
)

// BenchmarkWorstCase repeats texts that start a search and never finish it. The time is linear if
// both sizes have the same speed.
func BenchmarkWorstCase(b *testing.B) {
	for _, c := range []struct{ name, unit string }{
		{"prose", "The order was sent on Monday, 3 days late. "},
		{"dashes", "-"}, {"pem", "-----BEGIN A-----"}, {"pem headers", "-----BEGIN A-----a: "}, {"pem label", "-----BEGIN "},
		{"track 1", "4111111111111111^"}, {"track 2", "4111111111111111="}, {"carets", "1 ^"},
		{"signs", "@"}, {"logins", "a:b@1"}, {"urls", "a://b:1/@"}, {"quoted logins", `a"@`},
		{"settings", "pwd="}, {"braces", "pwd={"},
		{"iban", "GB82."}, {"card", "4111\u2007"},
	} {
		for _, size := range []int{64 << 10, 1 << 20} {
			text := bytes.Repeat([]byte(c.unit), size/len(c.unit))
			b.Run(fmt.Sprintf("%s/%dKiB", c.name, size>>10), func(b *testing.B) {
				b.SetBytes(int64(len(text)))
				var found []kind.Span
				for b.Loop() {
					found = Find(found[:0], text, Context{})
				}
			})
		}
	}
}
