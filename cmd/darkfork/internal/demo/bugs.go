package demo

// Weeks is how long the demo's migration runs, and BrokenWeek the one in which the
// test path's pricing service is wrong.
const (
	Weeks      = 8
	BrokenWeek = 5

	brokenFund = "REIT" // in BrokenWeek it is priced in cents
)

// A bug is a mistake planted in the new service.
type bug int

const (
	sortsHoldings   bug = iota // by symbol, where the client chose an order
	forgetsDiscount            // premium accounts pay the full fee
	losesCostBasis             // of accounts that were transferred in
	quotesRisk                 // a risk level that an adviser set is a string
	halvesDividends            // where they are reinvested
	ignoresSplits              // shares stay as they were bought
	keepsDollars               // cash is not converted to the account's currency
	readsOnePage               // of ten holdings
	ignoresTransfer            // a pending one, so the bug shows only in even weeks
	needsHoldings              // an account with nothing but cash is a 500
)

// fixedIn maps a bug to the first week without it. The other bugs are never fixed.
var fixedIn = map[bug]int{sortsHoldings: 2, forgetsDiscount: 3, losesCostBasis: 4, quotesRisk: 7, halvesDividends: 8}

// A version is one of the two services in one week.
type version struct {
	isNew bool
	week  int
}

func (v version) has(b bug) bool {
	fixed, ever := fixedIn[b]
	return v.isNew && (!ever || v.week < fixed)
}
