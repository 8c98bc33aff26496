package demo

import (
	"crypto/rand"
	"encoding/json"
	"encoding/xml"
	"math"
	"net/http"
	"slices"
	"time"

	"github.com/darkfork/darkfork/capture"
)

const eurosPerDollar = 0.92

type portfolio struct {
	Meta     map[string]string `json:"meta"`
	Client   map[string]string `json:"client"`
	Currency string            `json:"currency"`
	Total    float64           `json:"total"`
	Cash     float64           `json:"cash"`
	Pending  float64           `json:"pending,omitempty"`
	FeeRate  float64           `json:"feeRate"`
	Risk     any               `json:"risk"`
	Holdings []holding         `json:"holdings"`
}

type holding struct {
	Symbol      string  `json:"symbol"`
	Description string  `json:"description"`
	Shares      float64 `json:"shares"`
	Value       float64 `json:"value"`
}

func (v version) portfolio(a account, prices map[string]float64) portfolio {
	rate := 1.0
	if a.currency == "EUR" {
		rate = eurosPerDollar
	}
	p := portfolio{
		Meta:     map[string]string{"requestId": rand.Text(), "servedAt": time.Now().UTC().Format(time.RFC3339Nano)},
		Client:   map[string]string{"id": a.id, "name": a.name, "email": a.email, "phone": a.phone},
		Currency: a.currency, Cash: round(a.cash*rate, 2), FeeRate: 0.003, Risk: 3, Holdings: []holding{},
	}
	p.Total = p.Cash
	if v.has(keepsDollars) {
		p.Cash = a.cash
	}
	if a.premium && !v.has(forgetsDiscount) {
		p.FeeRate = 0.0025
	}
	if a.advised && v.has(quotesRisk) {
		p.Risk = "3"
	}
	if a.transferring && v.week%2 == 0 && !v.has(ignoresTransfer) {
		p.Pending = 250
	}
	positions := a.positions
	if v.has(sortsHoldings) {
		positions = slices.SortedFunc(slices.Values(positions), bySymbol)
	}
	for _, held := range positions {
		h := holding{Symbol: held.fund.symbol, Description: held.fund.description, Shares: held.shares * held.fund.split}
		h.Value = h.Shares * prices[h.Symbol] * rate
		if v.has(ignoresSplits) {
			h.Shares = held.shares
		}
		// Harmless: the new service rounds the sum, and the old one each of its terms.
		if v.isNew {
			p.Total += h.Value
		} else {
			p.Total += round(h.Value, 2)
		}
		h.Value = round(h.Value, 2)
		p.Holdings = append(p.Holdings, h)
	}
	p.Total = round(p.Total, 2)
	if v.has(readsOnePage) {
		p.Holdings = p.Holdings[:min(10, len(p.Holdings))]
	}
	return p
}

type statement struct {
	XMLName   xml.Name `xml:"statement"`
	Dividends float64  `xml:"dividends"`
	CostBasis float64  `xml:"costBasis,omitempty"`
}

func (v version) statement(a account) statement {
	s := statement{Dividends: round(a.cash/20, 2), CostBasis: round(a.cash*30, 2)}
	if a.reinvests && v.has(halvesDividends) {
		s.Dividends = round(s.Dividends/2, 2)
	}
	if a.transferredIn && v.has(losesCostBasis) {
		s.CostBasis = 0
	}
	return s
}

// service returns the portfolio service. It ignores write errors, which the fork reports.
func (v version) service(accounts []account, pricing pricingClient) http.Handler {
	byID := map[string]account{}
	for _, a := range accounts {
		byID[a.id] = a
	}
	mux := http.NewServeMux()
	mux.HandleFunc("GET /clients/{client}/portfolio", func(w http.ResponseWriter, r *http.Request) {
		a := byID[r.PathValue("client")]
		switch prices, err := pricing.prices(r.Context(), a.positions); {
		case err != nil:
			http.Error(w, "no prices", http.StatusBadGateway)
		case v.has(needsHoldings) && len(a.positions) == 0:
			http.Error(w, "the list of holdings is empty", http.StatusInternalServerError)
		default:
			w.Header().Set("Content-Type", "application/json")
			_ = json.NewEncoder(w).Encode(v.portfolio(a, prices))
		}
	})
	mux.HandleFunc("GET /clients/{client}/statement", func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Content-Type", "application/xml")
		_ = xml.NewEncoder(w).Encode(v.statement(byID[r.PathValue("client")]))
	})
	return capture.Follow(mux)
}

func round(x float64, places int) float64 {
	scale := math.Pow10(places)
	return math.Round(x*scale) / scale
}
