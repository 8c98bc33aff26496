package demo

import (
	"bytes"
	"crypto/rand"
	"encoding/json"
	"fmt"
	"net/http"
	"strconv"
	"sync"

	"github.com/darkfork/darkfork/internal/propagation"
)

// bulkOrder is the amount from which the new shop charges ten times too much.
const bulkOrder = 1000

// A shop is one path's checkout service. It knows only the sessions and orders that it made itself.
type shop struct {
	isNew    bool
	payments string // the provider's URL
	client   *http.Client

	mu       sync.Mutex
	sessions map[string]bool
	orders   map[int]order
	lastID   int
}

type order struct {
	ID     int     `json:"id"`
	Amount float64 `json:"amount"`
	Status string  `json:"status"`
	Charge string  `json:"chargeId,omitempty"`
}

type charge struct {
	ID      string  `json:"id,omitempty"`
	OrderID int     `json:"orderId"`
	Amount  float64 `json:"amount"`
}

func (s *shop) handler() http.Handler {
	s.sessions, s.orders = map[string]bool{}, map[int]order{}
	mux := http.NewServeMux()
	mux.HandleFunc("POST /login", s.login)
	mux.HandleFunc("POST /orders", s.create)
	mux.HandleFunc("POST /orders/{order}/payment", s.pay)
	mux.HandleFunc("GET /orders/{order}", func(w http.ResponseWriter, r *http.Request) {
		if o, found := s.find(w, r); found {
			writeJSON(w, http.StatusOK, o)
		}
	})
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path != "/login" && !s.isLoggedIn(r) {
			http.Error(w, "log in first", http.StatusUnauthorized)
			return
		}
		mux.ServeHTTP(w, r)
	})
}

func (s *shop) login(w http.ResponseWriter, _ *http.Request) {
	s.mu.Lock()
	defer s.mu.Unlock()
	session := rand.Text()
	s.sessions[session] = true
	http.SetCookie(w, &http.Cookie{Name: "session", Value: session, HttpOnly: true})
	w.WriteHeader(http.StatusNoContent)
}

func (s *shop) isLoggedIn(r *http.Request) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	cookie, err := r.Cookie("session")
	return err == nil && s.sessions[cookie.Value]
}

func (s *shop) create(w http.ResponseWriter, r *http.Request) {
	o := order{Status: "open"}
	if err := json.NewDecoder(r.Body).Decode(&o); err != nil {
		http.Error(w, "not an order", http.StatusBadRequest)
		return
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.lastID++
	o.ID = s.lastID
	s.orders[o.ID] = o
	w.Header().Set("Location", fmt.Sprint("/orders/", o.ID))
	writeJSON(w, http.StatusCreated, o)
}

// find answers 404 if the request's order is unknown.
func (s *shop) find(w http.ResponseWriter, r *http.Request) (o order, found bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	id, _ := strconv.Atoi(r.PathValue("order")) // no order has the id 0
	o, found = s.orders[id]
	if !found {
		http.NotFound(w, r)
	}
	return o, found
}

func (s *shop) pay(w http.ResponseWriter, r *http.Request) {
	o, found := s.find(w, r)
	if !found {
		return
	}
	c := charge{OrderID: o.ID, Amount: o.Amount}
	if s.isNew && o.Amount >= bulkOrder {
		c.Amount = round(10*c.Amount, 2) // no answer of the shop shows this
	}
	if err := s.charge(r, &c); err != nil || c.OrderID != o.ID {
		http.Error(w, "the payment failed", http.StatusBadGateway)
		return
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	o.Status, o.Charge = "paid", c.ID
	s.orders[o.ID] = o
	writeJSON(w, http.StatusOK, o)
}

// charge sends c to the provider for the request in, and fills it in from the answer.
func (s *shop) charge(in *http.Request, c *charge) error {
	body, _ := json.Marshal(c) // its numbers came from JSON
	r, err := http.NewRequestWithContext(in.Context(), http.MethodPost, s.payments+"/charges", bytes.NewReader(body))
	if err != nil {
		return err
	}
	r.Header = http.Header{"Content-Type": {"application/json"}, "Idempotency-Key": {rand.Text()}}
	for _, name := range []string{propagation.PairHeader, propagation.LegHeader} {
		r.Header[name] = in.Header[name]
	}
	res, err := s.client.Do(r)
	if err != nil {
		return err
	}
	defer res.Body.Close()
	if res.StatusCode != http.StatusCreated {
		return fmt.Errorf("the provider answered %d", res.StatusCode)
	}
	return json.NewDecoder(res.Body).Decode(c)
}

// paid counts the orders that are paid.
func (s *shop) paid() (n int) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, o := range s.orders {
		if o.Charge != "" {
			n++
		}
	}
	return n
}

// writeJSON ignores a failed write, which the caller reports.
func writeJSON(w http.ResponseWriter, status int, v any) {
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(status)
	_ = json.NewEncoder(w).Encode(v)
}
