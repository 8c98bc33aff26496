package demo

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
)

// An account is one made-up client's data, which both services share.
type account struct {
	id, name, email, phone string
	currency               string
	cash                   float64
	positions              []position

	premium, customOrder, transferredIn, advised, reinvests bool
	transferring                                            bool // it has a pending transfer in even weeks
}

type position struct {
	fund   fund
	shares float64
}

func bySymbol(a, b position) int { return strings.Compare(a.fund.symbol, b.fund.symbol) }

func (a account) segment() string {
	switch {
	case a.currency != "USD":
		return "international"
	case a.premium:
		return "premium"
	}
	return "retail"
}

type fund struct {
	symbol, description string
	price               float64
	split               float64 // shares held for each one bought
}

var funds = []fund{
	{"TOTL", "Total Stock Market Fund", 141.27, 1},
	{"INTL", "International Stock Fund", 35.81, 1},
	{"BOND", "Total Bond Market Fund", 9.74, 1},
	{"IBND", "International Bond Fund", 19.92, 1},
	{"REIT", "Real Estate Fund", 128.44, 1},
	{"SMAL", "Small-Cap Fund", 118.06, 1},
	{"MIDC", "Mid-Cap Fund", 339.5, 1},
	{"EMRG", "Emerging Markets Fund", 39.12, 1},
	{"TIPS", "Inflation-Protected Fund", 24.61, 1},
	{"MUNI", "Tax-Exempt Fund", 13.7, 1},
	{"DIVD", "Dividend Fund", 52.3, 1},
}

var splitFund = fund{"GROW", "Growth Fund", 88.15, 2}

// newAccounts returns the same accounts every time. A few are edge cases of the kind that
// migrations miss.
func newAccounts() []account {
	random := rand.New(rand.NewPCG(1, 2))
	accounts := make([]account, clients)
	for i := range accounts {
		a := account{
			id: fmt.Sprintf("C%05d", 10001+i), name: fmt.Sprintf("Sample Client %d", i+1),
			email: fmt.Sprintf("client%d@example.com", i+1), phone: fmt.Sprintf("+1 202-555-01%02d", i%100),
			currency: "USD", cash: round(500+4000*random.Float64(), 2),
		}
		addPosition := func(f fund) {
			a.positions = append(a.positions, position{f, round((10000+20000*random.Float64())/f.price/f.split, 3)})
		}
		chance := func(percent int) bool { return random.IntN(100) < percent }
		a.premium = chance(22)
		a.customOrder = chance(14)
		a.transferredIn = chance(10)
		a.advised = chance(7)
		a.reinvests = chance(5)
		count := 3 + random.IntN(6)
		switch roll := random.IntN(100); {
		case roll < 5:
			addPosition(splitFund)
		case roll < 8:
			a.currency = "EUR"
		case roll < 10:
			count = len(funds)
		case roll < 11:
			a.transferring = true
		case i%200 == 199:
			count = 0
		}
		for _, f := range random.Perm(len(funds))[:count] {
			addPosition(funds[f])
		}
		slices.SortFunc(a.positions, bySymbol)
		if a.customOrder {
			slices.Reverse(a.positions)
		}
		accounts[i] = a
	}
	return accounts
}
