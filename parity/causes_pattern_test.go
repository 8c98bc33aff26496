package parity_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/darkfork/darkfork/parity"
)

// changed returns a client for each "prod>test" of the field $.total.
func changed(changes ...string) (all []string) {
	for _, change := range changes {
		prod, test, _ := strings.Cut(change, ">")
		all = append(all, bodies(`{"total":`+prod+`}`, `{"total":`+test+`}`).clients(1)...)
	}
	return all
}

func TestACauseNamesItsPattern(t *testing.T) {
	for _, c := range []struct{ why, changes, want string }{
		{"one client shows cents", "25.50>2550", "×100"},
		{"with the error of floats", "19.99>1998.9999999999998 0.07>7.000000000000001 3>300", "×100"},
		{"in strings", `"25.50">"2550.00"`, "×100"},
		{"with an exponent", "1.5>1.5e3", "×1,000"},
		{"a quotient is rounded", "12345.67>123.46 5.12>0.05 250>2.5", "÷100"},
		{"each path rounds its own", "10078.04>1007804.46 23298.76>2329875.91 0.31>31.27", "×100"},
		{"by no more than half a cent", "10078.04>1007804.56", ""},
		{"nearly is not", "100.00>10001", ""},
		{"nor is a coarse rounding", "251>3", ""},
		{"past what floats hold", "90071992547409931>9007199254740993101", ""},
		{"a sign", "179.91>-179.91 -2>2", "sign flipped"},
		{"nearly a sign", "179.91>-179.92", ""},
		{"a rate", "100.00>108.37 2500.10>2709.36 19.99>21.66", "×1.0837"},
		{"a divisor", "100.00>8.33 2500.10>208.34 19.99>1.67", "÷12"},
		{"an inverse rate", "920.00>1000 2500.10>2717.5 81234.56>88298.43", "÷0.92"},
		{"double", "5>10 12.5>25 1.5>3", "×2"},
		{"half", "10>5 25>12.5 3>1.5", "÷2"},
		{"two clients show no factor", "10>30 11>33", ""},
		{"nor does one value", "10>30 10>30 10>30", ""},
		{"a fee", "10.10>7.6 20>17.5 0.3>-2.2", "off by -2.5"},
		{"off by one", "1>2 2>3 9>10", "off by +1"},
		{"by ten", "1>11 2>12 9>19", "off by +10"},
		{"whole shares", "2.5>3 1.4>1 0.3>0", "rounded to a whole number"},
		{"places", "0.014>0.01 0.026>0.03 0.0949>0.09 0.004>0", "rounded to 2 places"},
		{"a cast", "2.9>2 1.4>1 -3.7>-3", "cut to a whole number"},
		{"a ceiling", "2.1>3 1.4>2 3.6>4", "rounded up to a whole number"},
		{"tens", "14>10 26>30 44>40", "rounded to the nearest 10"},
		{"an hour", `"2026-12-25T10:07:00Z">"2026-12-25T11:07:00Z"`, "shifted by an hour (later)"},
		{"a wrong zone", `"2026-12-25T10:07:00Z">"2026-12-25T10:07:00+05:30"`, "shifted by 5.5 hours (earlier)"},
		{"each leg reads its clock", `"2026-12-25T10:07:00.120Z">"2026-12-25T09:07:00.134Z"`, "shifted by an hour (earlier)"},
		{"a minute more is no shift", `"2026-12-25T10:07:00Z">"2026-12-25T11:08:00Z"`, ""},
		{"a date", `"2026-12-31">"2027-01-01"`, "shifted by a day (later)"},
		{"day first", `"31/12/2026">"01/01/2027" "05/03/2026">"06/03/2026"`, "shifted by a day (later)"},
		{"over midnight", `"23:30:00">"00:30:00"`, "shifted by an hour (later)"},
		{"each client's zone", `"2026-01-25T10:07:00Z">"2026-01-25T11:07:00Z" "2026-07-25T10:09:00Z">"2026-07-25T12:09:00Z" "2026-07-26T10:01:00Z">"2026-07-26T05:01:00Z"`, "shifted by whole or half hours"},
		{"one instant", `"2026-12-25T10:07:00Z">"2026-12-25T11:07:00+01:00"`, "the same time in another spelling"},
		{"no text", `"a">"" "b">"" "c">""`, "always empty"},
		{"no elements", `[1,2]>[] [3]>[] [4,5]>[]`, "always empty"},
		{"only the first is lost", `[1,2]>[2] [3,4]>[4] [4,5]>[5]`, ""},
		{"two clients are not always", `"a">"" "b">""`, ""},
		{"null", "1>null 2>null 3>null", "always null"},
		{"zero", "1>0 2>0.0 3>0", "always 0"},
		{"a default", `"EUR">"USD" "GBP">"USD" "JPY">"USD" "EUR">"USD"`, `always "USD"`},
		{"a flag needs more clients", strings.Repeat("true>false ", 9), ""},
		{"as many as these", strings.Repeat("true>false ", 10), "always false"},
		{"quoted", `12.5>"12.50"`, "a number as a string"},
		{"unquoted", `"12">12`, "a string as a number"},
		{"capitals", `"open">"OPEN" "paid">"Paid"`, "another case"},
		{"an exception among few", "1>100 2>200 3>300 4>401", ""},
	} {
		var got string
		r := run(t, parity.Options{}, changed(strings.Fields(c.changes)...))
		if p := r.Causes[0].Pattern; p != nil {
			got = p.Text
		}
		if got != c.want || len(r.Causes) != 1 {
			t.Errorf("%s: got %q of %d causes, want %q", c.why, got, len(r.Causes), c.want)
		}
	}
}

func TestEpochTimesAreShiftedInAnyUnit(t *testing.T) {
	for _, zeros := range []string{"", "000", "000000000"} {
		r := run(t, parity.Options{}, lines(bodies(`{"createdAt":1798193220`+zeros+`}`, `{"createdAt":1798196820`+zeros+`}`)))
		checkEqual(t, &parity.Pattern{Kind: "shift", Text: "shifted by an hour (later)", Clients: 1}, r.Causes[0].Pattern)
	}
}

func TestAPatternCountsItsExceptions(t *testing.T) {
	for exceptions, want := range map[int]*parity.Pattern{6: {Kind: "factor", Text: "×100", Clients: 54}, 7: nil} {
		var changes []string
		for i := range 60 - exceptions {
			changes = append(changes, fmt.Sprintf("%d.25>%[1]d25", i+1))
		}
		r := run(t, parity.Options{}, changed(slices.Concat(changes, slices.Repeat([]string{"10>17.123"}, exceptions))...))
		checkEqual(t, want, r.Causes[0].Pattern)
	}
}

func TestOnlyAmountsHaveASize(t *testing.T) {
	for _, c := range []struct {
		prod, test string
		want       float64
	}{
		{`{"total":25.50}`, `{"total":2550}`, 99}, {`{"total":"1.5"}`, `{"total":"-1.5"}`, 2}, {`{"total":4}`, `{"total":0}`, 1},
		{`{"total":0}`, `{"total":4}`, 0}, {`{"page":1}`, `{"page":2}`, 0}, {`{"total":1}`, `{}`, 0}, {`{"total":1}`, `{"total":"100"}`, 0},
	} {
		r := run(t, parity.Options{}, lines(bodies(c.prod, c.test)))
		if d := r.Results[0].Worst; d.Delta != 1 || d.Size != c.want || (r.Causes[0].Size == nil) != (c.want == 0) {
			t.Errorf("%s to %s: got a delta of %v and sizes of %v and %v, want %v", c.prod, c.test, d.Delta, d.Size, r.Causes[0].Size, c.want)
		}
	}
	r := run(t, parity.Options{}, changed("10>11", "10>30", "10>1000"))
	checkEqual(t, &parity.Spread{Min: .1, Median: 2, Max: 99}, r.Causes[0].Size)
	checkEqual(t, "1000", string(r.Causes[0].Examples[0].Test)) // the worst, though two have a delta of 1
}
