package table_test

import (
	"context"
	"errors"
	"fmt"
	"log"
	"os"

	"github.com/darkfork/darkfork/parity/table"
)

// tempFile writes content to a new file, and returns its name.
func tempFile(pattern, content string) string {
	f, err := os.CreateTemp("", pattern)
	if err != nil {
		log.Fatal(err)
	}
	_, err = f.WriteString(content)
	if err := errors.Join(err, f.Close()); err != nil {
		log.Fatal(err)
	}
	return f.Name()
}

func Example() {
	prod := tempFile("old-*.csv", `id,total
1,10.50
2,20.00
3,30.00
`)
	test := tempFile("new-*.jsonl", `{"id":1,"total":10.5}
{"id":2,"total":21}
`)
	defer os.Remove(prod)
	defer os.Remove(test)

	orders := table.Table{Name: "orders", Prod: prod, Test: test, Key: []string{"id"}}
	result, err := table.Diff(context.Background(), orders, table.Options{})
	if err != nil {
		fmt.Println(err)
		return
	}
	fmt.Println(result.Verdict, result.Reason)
	// Output: fail orders: 2 of 3 keys (66.67%) do not match; the threshold is 0%
}

func ExampleAsOf() {
	events := tempFile("events-*.csv", `id,at
1,2026-12-14T23:00:00Z
1,2026-12-15T03:00:00Z
`)
	credit := tempFile("credit-*.csv", `id,at,limit
1,2026-12-01T09:00:00Z,500
1,2026-12-14T16:20:00Z,900
`)
	defer os.Remove(events)
	defer os.Remove(credit)

	join := table.AsOf{
		Events: table.Events{Source: table.Source{From: events, Time: "at"}},
		Histories: []table.History{{
			Name: "credit", Source: table.Source{From: credit, Time: "at"}, Key: []string{"id"},
			Schedule: "1d", Delay: "2h", // so the change of the 14th is known on the 15th at 02:00
		}},
	}
	if err := join.Explain(context.Background(), os.Stdout, table.View{Subtree: 1}, table.Options{Reveal: true}); err != nil {
		fmt.Println(err)
	}
	// Output:
	// <1> temporary table: the events with their values
	// id  at                      credit_limit
	// 1   "2026-12-14T23:00:00Z"  500
	// 1   "2026-12-15T03:00:00Z"  900
	// 2 rows
}
