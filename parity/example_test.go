package parity_test

import (
	"context"
	"fmt"
	"log"
	"strings"

	"github.com/darkfork/darkfork/capture/lake"
	"github.com/darkfork/darkfork/parity"
)

func Example() {
	stored := `{"v":1,"kind":"pair","id":"1","time":"2026-12-25T10:00:00Z","client":"a","route":"GET /portfolio",` +
		`"prod":{"status":200,"json":{"total":100.00,"requestId":"x"}},` +
		`"test":{"status":200,"json":{"total":106.00,"requestId":"y"}}}`

	result, err := parity.Run(context.Background(), lake.FromReader("stdin", strings.NewReader(stored)), parity.Options{
		Rules: []parity.Rule{{Path: "$.requestId", Ignore: true}},
	})
	if err != nil {
		log.Fatal(err)
	}
	client := result.Results[0]
	fmt.Printf("%s: %s\n", result.Verdict, result.Reason)
	fmt.Printf("%s: %v at %s, %s → %s\n", client.Client, client.Delta, client.Worst.Path, client.Worst.Prod, client.Worst.Test)
	// Output:
	// fail: 0% of clients pass; 99% must
	// a: 0.06 at $.total, 100.00 → 106.00
}
