package parity

import (
	"fmt"
	"strings"
	"testing"

	"github.com/darkfork/darkfork/capture"
)

func BenchmarkDetail(b *testing.B) {
	cfg, err := Options{}.validate()
	if err != nil {
		b.Fatal(err)
	}
	list := func(n int, element string) string { return "[" + strings.Repeat(element+",", n-1) + element + "]" }
	const holding, changed = `{"symbol":"AAPL","shares":10,"price":12.50,"total":125.00}`, `{"symbol":"AAPL","shares":10,"price":12.50,"total":999.00}`
	nested := func(leaf string) string { return strings.Repeat("[", 900) + leaf + strings.Repeat("]", 900) }
	for _, c := range []struct{ name, prod, test string }{
		{"usual", list(20, holding), list(20, changed)},
		{"4 MiB, one difference", list(70_000, holding), strings.TrimSuffix(list(69_999, holding), "]") + "," + changed + "]"},
		{"4 MiB, all differ", list(70_000, holding), list(70_000, changed)},
		{"deep", list(20, nested("1")), list(20, nested("2"))},
	} {
		r, err := capture.ParseRecord(fmt.Sprintf(`{"v":1,"kind":"pair","id":"p","time":"2026-12-25T10:00:00Z","client":"a","route":"GET /x",`+
			`"prod":{"status":200,"json":%s},"test":{"status":200,"json":%s}}`, c.prod, c.test))
		if err != nil {
			b.Fatal(err)
		}
		b.Run(c.name, func(b *testing.B) {
			b.ReportAllocs()
			for b.Loop() {
				b.ReportMetric(float64(len(newComparer(cfg.scorer.comparison).detail(&r).Lines)), "rows")
			}
		})
	}
}
