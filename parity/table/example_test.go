package table_test

import (
	"context"
	"fmt"
	"log"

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
