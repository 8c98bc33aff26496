package demo

import (
	"context"
	"encoding/json"
	"net/http"
	"net/url"
	"slices"
)

type quotes struct {
	Prices map[string]float64 `json:"prices"`
}

// pricing returns the dependency that the services call. Each leg has its own instance.
func (v version) pricing() http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		q, asked := quotes{map[string]float64{}}, r.URL.Query()["symbol"]
		for _, f := range append([]fund{splitFund}, funds...) {
			if !slices.Contains(asked, f.symbol) {
				continue
			}
			q.Prices[f.symbol] = f.price
			if v.isNew && v.week == BrokenWeek && f.symbol == brokenFund {
				q.Prices[f.symbol] = round(100*f.price, 0)
			}
		}
		w.Header().Set("Content-Type", "application/json")
		_ = json.NewEncoder(w).Encode(q) // the caller reports a failed write
	})
}

type pricingClient struct {
	*http.Client
	url string
}

func (c pricingClient) prices(ctx context.Context, positions []position) (map[string]float64, error) {
	query := url.Values{}
	for _, p := range positions {
		query.Add("symbol", p.fund.symbol)
	}
	r, err := http.NewRequestWithContext(ctx, http.MethodGet, c.url+"/prices?"+query.Encode(), nil)
	if err != nil {
		return nil, err
	}
	res, err := c.Do(r)
	if err != nil {
		return nil, err
	}
	defer res.Body.Close()
	var q quotes
	err = json.NewDecoder(res.Body).Decode(&q)
	return q.Prices, err
}
