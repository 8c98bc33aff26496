package main

import (
	"runtime/metrics"
	"testing"
)

func TestGOGCAndGOMEMLIMITOverrideTheTuning(t *testing.T) {
	percent := func() uint64 {
		sample := []metrics.Sample{{Name: "/gc/gogc:percent"}}
		metrics.Read(sample)
		return sample[0].Value.Uint64()
	}
	before := percent()
	for _, c := range []struct {
		gogc, limit string
		want        uint64
	}{{"", "", 77}, {"200", "", before}, {"", "1GiB", before}} {
		t.Setenv("GOGC", c.gogc)
		t.Setenv("GOMEMLIMIT", c.limit)
		restore := gcTuning{ballast: 1, percent: 77}.apply()
		during := percent()
		restore()
		if during != c.want || percent() != before {
			t.Errorf("%+v: the percent is %d, and then %d", c, during, percent())
		}
	}
}
