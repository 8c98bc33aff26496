// Serve runs the fake Firehose for a benchmark. GET /stats returns the bytes accepted, and the
// bytes that would be billed.
package main

import (
	"flag"
	"fmt"
	"log"
	"net/http"

	"github.com/darkfork/darkfork/internal/firehosetest"
)

func main() {
	listen := flag.String("listen", "127.0.0.1:4573", "the address to serve on")
	latency := flag.Duration("latency", 0, "how long each answer is held back")
	flag.Parse()

	fake := firehosetest.New("")
	fake.Set(firehosetest.Faults{Latency: *latency})
	http.Handle("POST /", fake)
	http.HandleFunc("GET /stats", func(w http.ResponseWriter, _ *http.Request) {
		stats := fake.Stats()
		fmt.Fprintln(w, stats.Bytes, stats.Billed)
	})
	log.Fatal(http.ListenAndServe(*listen, nil))
}
