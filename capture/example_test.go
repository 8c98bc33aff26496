package capture_test

import (
	"context"
	"fmt"
	"log"
	"os"
	"time"

	"github.com/darkfork/darkfork/capture"
	"github.com/darkfork/darkfork/redact"
)

func ExampleRecorder() {
	lake, err := os.MkdirTemp("", "lake")
	if err != nil {
		log.Fatal(err)
	}
	defer os.RemoveAll(lake)
	redactor, _ := redact.New(redact.Options{Key: []byte("a key of 16 bytes or more")})
	recorder, _ := capture.NewRecorder(capture.Options{Sink: capture.Folder(lake), Redactor: redactor})

	recorder.Record(&capture.Pair{
		ID: "1", Time: time.Now(), Client: "42",
		Request: capture.Request{Method: "GET", URL: "/total"},
		Prod:    capture.Leg{Status: 200, Body: []byte(`{"total":100}`)},
		Test:    capture.Leg{Failure: capture.Timeout},
	})
	fmt.Println(recorder.Close(context.Background()))
	fmt.Printf("%+v\n", recorder.Tally())
	// Output:
	// <nil>
	// {Seen:1 NotForked:0 Recorded:1 Dropped:0}
}
