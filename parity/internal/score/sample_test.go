package score

import (
	"fmt"
	"math/rand/v2"
	"reflect"
	"testing"
)

func TestSamplesOverTheirBudgetMergeInAnyOrder(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	routes := []string{"a", "b", "c", "d", "rare"}
	pairs := make([]Pair, 20_000)
	for i := range pairs {
		pairs[i] = Pair{ID: fmt.Sprint(i), Client: fmt.Sprint(random.IntN(3000)), Route: &routes[random.IntN(401)/100]}
	}
	sample := func(parts int) (total Samples) {
		all := make([]Samples, parts)
		for _, i := range random.Perm(len(pairs)) {
			if part := &all[random.IntN(parts)]; part.Offer(&pairs[i], i) {
				part.Add(&pairs[i], func() string { return pairs[i].ID })
			}
		}
		for i := range all {
			all[i].ReadFacts()
			total.merge(&all[i])
		}
		return total
	}
	want := sample(1)
	if pool := want.Routes; pool.Cut == 0 || pool.Weight > routeSampleBudget || pool.Samples[SampleKey{Place: Place{Route: "rare"}}].More {
		t.Fatalf("the limit is %d and the weight %d, or the rare route lost clients", pool.limit(), pool.Weight)
	}
	for _, parts := range []int{1, 3, 500} {
		if !reflect.DeepEqual(want, sample(parts)) {
			t.Errorf("%d parts give other samples", parts)
		}
	}
}
