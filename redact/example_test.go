package redact_test

import (
	"fmt"
	"log"

	"github.com/darkfork/darkfork/redact"
)

func Example() {
	r, err := redact.New(redact.Options{Key: []byte("0123456789abcdef")})
	if err != nil {
		log.Fatal(err)
	}
	x := redact.Exchange{
		Client: "42",
		Messages: []redact.Message{
			{URL: "/clients/42/portfolio"},
			{Body: []byte(`{"owner":{"name":"Mara Lindqvist"},"total":100.00}`)},
			{Body: []byte(`{"greeting":"Dear Mara Lindqvist","total":106.00}`)},
		},
	}
	r.Redact(&x)
	fmt.Printf("%s\n%s\n%s\n", x.Messages[0].URL, x.Messages[1].Body, x.Messages[2].Body)
	// Output:
	// /clients/[client:564d6393f38055e3]/portfolio
	// {"owner":{"name":"[name:70940dcc913868e1]"},"total":100.00}
	// {"greeting":"[text:e803a3ce2d35d976]","total":106.00}
}
