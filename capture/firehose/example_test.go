package firehose_test

import (
	"context"
	"encoding/json"
	"fmt"
	"log"
	"net/http"
	"net/http/httptest"
	"os"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"

	"github.com/darkfork/darkfork/capture"
	"github.com/darkfork/darkfork/capture/firehose"
	"github.com/darkfork/darkfork/redact"
)

func Example() {
	spool, err := os.MkdirTemp("", "spool")
	if err != nil {
		log.Fatal(err)
	}
	defer os.RemoveAll(spool)
	server := httptest.NewServer(http.HandlerFunc(acceptRecords))
	defer server.Close()

	ctx := context.Background()
	sink, err := firehose.Open(ctx, firehose.Options{
		Stream: "pairs",
		Spool:  spool,
		// Leave AWS unset to use the standard variables, files and roles.
		AWS: func(context.Context) (aws.Config, error) {
			return aws.Config{Region: "us-east-1", BaseEndpoint: &server.URL, Credentials: aws.CredentialsProviderFunc(dummyCredentials)}, nil
		},
	})
	if err != nil {
		log.Print(err)
		return
	}
	redactor, _ := redact.New(redact.Options{Key: []byte("a key of 16 bytes or more")})
	recorder, _ := capture.NewRecorder(capture.Options{Sink: sink, Redactor: redactor})

	// In a service, give the Recorder to a proxy, which records the pairs.
	recorder.Record(&capture.Pair{
		ID: "1", Time: time.Now(), Client: "42",
		Request: capture.Request{Method: "GET", URL: "/total"},
		Prod:    capture.Leg{Status: 200, Body: []byte(`{"total":100}`)},
		Test:    capture.Leg{Status: 200, Body: []byte(`{"total":106}`)},
	})

	// Close returns nil once Firehose has accepted everything in the spool.
	fmt.Println(recorder.Close(ctx))
	fmt.Println(recorder.Tally().Recorded, "pair")
	// Output:
	// <nil>
	// 1 pair
}

func dummyCredentials(context.Context) (aws.Credentials, error) {
	return aws.Credentials{AccessKeyID: "dummy", SecretAccessKey: "dummy"}, nil
}

// acceptRecords stands in for Firehose's PutRecordBatch, and accepts every record.
func acceptRecords(w http.ResponseWriter, r *http.Request) {
	var request struct{ Records []json.RawMessage }
	if err := json.NewDecoder(r.Body).Decode(&request); err != nil {
		http.Error(w, err.Error(), http.StatusBadRequest)
		return
	}
	var accepted []map[string]string
	for i := range request.Records {
		accepted = append(accepted, map[string]string{"RecordId": fmt.Sprint(i)})
	}
	_ = json.NewEncoder(w).Encode(map[string]any{"FailedPutCount": 0, "RequestResponses": accepted})
}
