package table_test

import (
	"context"
	"fmt"
	"log"
	"os"

	"github.com/darkfork/darkfork/parity/table"
)

func Example() {
	orders := table.Table{Name: "orders", Prod: "testdata/old.csv", Test: "testdata/new.jsonl", Key: []string{"id"}}
	result, err := table.Diff(context.Background(), orders, table.Options{})
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(result.Verdict, result.Reason)
	// Output: fail orders: 2 of 3 keys (66.67%) do not match; the threshold is 0%
}

func ExampleAsOf() {
	join := table.AsOf{
		Events: table.Events{Source: table.Source{From: "testdata/events.csv", Time: "at"}},
		Histories: []table.History{{
			Name: "credit", Source: table.Source{From: "testdata/credit.csv", Time: "at"}, Key: []string{"id"},
			Schedule: "1d", Delay: "2h", // so the change of the 14th is known on the 15th at 02:00
		}},
	}
	if err := join.Explain(context.Background(), os.Stdout, table.View{Subtree: 1}, table.Options{}); err != nil {
		log.Fatal(err)
	}
	// Output:
	// <1> temporary table: the events with their values
	// id  at                      credit_limit
	// 1   "2026-12-14T23:00:00Z"  500
	// 1   "2026-12-15T03:00:00Z"  900
	// 2 rows
}
