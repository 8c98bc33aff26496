package demo

import (
	"encoding/json"
	"math"
	"net/http"
)

const eurosPerDollar = 0.92

// A version is how one of the two services builds a portfolio.
type version struct {
	ignoresSplits bool // a bug: shares stay as they were bought
	cashInDollars bool // a bug: cash is not converted to the account's currency
	pageSize      int  // a bug, if set: only the first page of holdings is read
	needsHoldings bool // a bug: an account with nothing but cash is a 500
	weightPlaces  int  // harmless: weights move by far less than the threshold
}

var (
	oldVersion = version{weightPlaces: 4}
	newVersion = version{ignoresSplits: true, cashInDollars: true, pageSize: 10, needsHoldings: true, weightPlaces: 3}
)

type portfolio struct {
	Client   map[string]string `json:"client"`
	Currency string            `json:"currency"`
	Total    float64           `json:"total"`
	Cash     float64           `json:"cash"`
	Holdings []holding         `json:"holdings"`
}

type holding struct {
	Symbol      string  `json:"symbol"`
	Description string  `json:"description"`
	Shares      float64 `json:"shares"`
	Value       float64 `json:"value"`
	Weight      float64 `json:"weight"`
}

func (v version) portfolio(a account) portfolio {
	rate := 1.0
	if a.currency == "EUR" {
		rate = eurosPerDollar
	}
	p := portfolio{
		Client:   map[string]string{"id": a.id, "name": a.name, "email": a.email, "phone": a.phone},
		Currency: a.currency, Cash: round(a.cash*rate, 2), Holdings: []holding{},
	}
	p.Total = p.Cash
	if v.cashInDollars {
		p.Cash = a.cash
	}
	for _, held := range a.positions {
		h := holding{Symbol: held.fund.symbol, Description: held.fund.description, Shares: held.shares * held.fund.split}
		h.Value = round(h.Shares*held.fund.price*rate, 2)
		if v.ignoresSplits {
			h.Shares = held.shares
		}
		p.Total, p.Holdings = round(p.Total+h.Value, 2), append(p.Holdings, h)
	}
	for i := range p.Holdings {
		p.Holdings[i].Weight = round(p.Holdings[i].Value/p.Total, v.weightPlaces)
	}
	if v.pageSize > 0 {
		p.Holdings = p.Holdings[:min(v.pageSize, len(p.Holdings))]
	}
	return p
}

func (v version) service(book []account) http.Handler {
	accounts := map[string]account{}
	for _, a := range book {
		accounts[a.id] = a
	}
	mux := http.NewServeMux()
	mux.HandleFunc("GET /clients/{client}/portfolio", func(w http.ResponseWriter, r *http.Request) {
		switch a, found := accounts[r.PathValue("client")]; {
		case !found:
			http.NotFound(w, r)
		case v.needsHoldings && len(a.positions) == 0:
			http.Error(w, "cannot weigh an empty list of holdings", http.StatusInternalServerError)
		default:
			w.Header().Set("Content-Type", "application/json")
			_ = json.NewEncoder(w).Encode(v.portfolio(a)) // the proxy reports a failed write
		}
	})
	return mux
}

func round(x float64, places int) float64 {
	scale := math.Pow10(places)
	return math.Round(x*scale) / scale
}
