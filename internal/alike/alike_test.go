package alike

import (
	"fmt"
	"slices"
	"testing"
)

func TestIDsAreFoundWithinTexts(t *testing.T) {
	const uuid, other = "3f0e2a52-8d8a-4b0c-9d55-0d3c5e1f7a11", "3b7c9d10-1111-4b0c-8e21-77aa00c1de41"
	minted := []string{}
	for _, id := range [][2]string{{"121", "9001"}, {"55", "f1be"}, {uuid, other}, {"ord_1Mx9", "ord_7_Qz"}} {
		minted = append(minted, fmt.Sprintf("%016x", Hash(id[0], id[1])))
	}
	hasNoID := func(part []string) bool {
		return !slices.ContainsFunc(part, func(hash string) bool { return slices.Contains(minted, hash) })
	}
	for _, c := range []struct {
		prod, test string
		same       bool
	}{
		{"Order #121", "Order #9001", true},
		{"https://shop.example/orders/121/items/55?paid=1", "https://shop.example/orders/9001/items/f1be?paid=1", true},
		{"order-121-item-55", "order-9001-item-f1be", true},
		{"INV121", "INV9001", true},
		{"refund_" + uuid + "_full", "refund_" + other + "_full", true},
		{"for ord_1Mx9.", "for ord_7_Qz.", true},
		{"Order #121", "Order #9002", false},
		{"Order #7121", "Order #79001", false},
		{"Order #121 paid", "Order #9001 refunded", false},
		{"Order #121", "Order: 9001", false},
		{"Order #121 ", "Order #9001 again", false},
		{"order-121-full", "order-9001-half", false},
	} {
		ways := IDs(c.prod, c.test, func(id string) string { return id })
		if same := slices.ContainsFunc(ways, func(v Values) bool { return !slices.ContainsFunc(v.Parts, hasNoID) }); same != c.same {
			t.Errorf("%q and %q differ only in minted ids: %t", c.prod, c.test, same)
		}
	}
}
