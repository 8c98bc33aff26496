package firehose_test

import (
	"context"
	"fmt"
	"log"
	"os"

	"github.com/darkfork/darkfork/capture/firehose"
	"github.com/darkfork/darkfork/internal/firehosetest"
)

func Example() {
	spool, _ := os.MkdirTemp("", "spool")
	defer os.RemoveAll(spool)
	stream := firehosetest.New("")

	// Leave AWS out for the standard settings. The Sink is for capture.Options.
	ctx := context.Background()
	sink, err := firehose.Open(ctx, firehose.Options{Stream: "pairs", Spool: spool, AWS: stream.Config})
	if err != nil {
		log.Print(err)
		return
	}
	fmt.Println(sink.Write(ctx, []byte("{\"id\":\"a\"}\n{\"id\":\"b\"}\n")), sink.Close(ctx))
	fmt.Println("Firehose records:", stream.Stats().Records)
	// Output:
	// <nil> <nil>
	// Firehose records: 1
}
