package lake_test

import (
	"context"
	"fmt"
	"log"
	"strings"

	"github.com/darkfork/darkfork/capture/lake"
)

func Example() {
	stored := `{"v":1,"kind":"pair","id":"1","time":"2026-12-25T10:00:00Z","client":"a","prod":{"status":200},"test":{"error":"timeout"}}
{"v":1,"kind":"pair","id":"2","ti`

	// With a larger lake, the function is called concurrently and needs a lock.
	err := lake.FromReader("stdin", strings.NewReader(stored)).Read(context.Background(), func(b lake.Batch) {
		for _, r := range b.Records {
			fmt.Println(r.Run, r.Client, r.Prod.Status, r.Test.Error)
		}
		for _, d := range b.Damage {
			fmt.Printf("%s:%d: %s\n", d.File, d.Line, d.Problem)
		}
	})
	if err != nil {
		log.Fatal(err)
	}
	// Output:
	// 2026-W52 a 200 timeout
	// stdin:2: not whole JSON
}
