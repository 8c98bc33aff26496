package trait

import (
	"math"
	"math/big"
	"testing"

	"pgregory.net/rapid"

	"github.com/darkfork/darkfork/internal/seeded"
)

func TestTheTailIsThatOfExactArithmetic(t *testing.T) {
	seeded.Check(t, func(t *rapid.T) {
		clients := rapid.SampledFrom([]int{2, 10, 60, 1200}).Draw(t, "clients")
		having, failing := rapid.IntRange(0, clients).Draw(t, "having"), rapid.IntRange(0, clients).Draw(t, "failing")
		low, high := max(0, having+failing-clients), min(having, failing)
		both, odds := rapid.IntRange(low, high).Draw(t, "both"), rapid.SampledFrom([]int64{1, 3, 1e9}).Draw(t, "odds")

		var tail, all big.Int
		with, without := new(big.Int).Binomial(int64(having), int64(low)), new(big.Int).Binomial(int64(clients-having), int64(failing-low))
		for k := low; k <= high; k++ {
			ways := new(big.Int).Mul(with, without)
			all.Add(&all, ways)
			if k >= both {
				tail.Add(&tail, ways)
			}
			with.Mul(with, big.NewInt(odds*int64(having-k))).Quo(with, big.NewInt(int64(k+1)))
			without.Mul(without, big.NewInt(int64(failing-k))).Quo(without, big.NewInt(int64(clients-having-failing+k+1)))
		}
		var mantissa big.Float
		exponent := new(big.Float).Quo(new(big.Float).SetInt(&tail), new(big.Float).SetInt(&all)).MantExp(&mantissa)
		m, _ := mantissa.Float64()
		want := math.Log(m) + float64(exponent)*math.Ln2
		if got := logTail(both, having, failing, clients, float64(odds)); !(math.Abs(got-want) < 1e-6) {
			t.Fatalf("got %g, want %g", got, want)
		}
	})
}

func TestABoundIsTheRoundestInItsGap(t *testing.T) {
	for _, c := range [][3]float64{
		{987, 1013, 1000}, {1000, 1001, 1000}, {999, 1000, 999}, {0, 5, 0}, {3, -2, 0}, {0, -2, 0},
		{0.28, 0.31, 0.3}, {-1200, -900, -1000}, {130, 170, 150}, {12, 3, 10}, {-1e308, 1e308, 0}, {5e-324, 1e-323, 5e-324},
	} {
		if got := roundest(c[0], c[1]); got != c[2] || math.Signbit(got) != math.Signbit(c[2]) {
			t.Errorf("from %g to %g: got %g, want %g", c[0], c[1], got, c[2])
		}
	}
}
