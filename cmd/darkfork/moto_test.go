//go:build unix && moto

package main

import (
	"crypto/rand"
	"fmt"
	"net/http"
	"os"
	"strings"
	"testing"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/firehose"
	"github.com/aws/aws-sdk-go-v2/service/firehose/types"
	"github.com/aws/aws-sdk-go-v2/service/s3"
	"github.com/tidwall/gjson"

	"github.com/darkfork/darkfork/internal/awstest"
	"github.com/darkfork/darkfork/internal/firehosetest"
)

// motoStream creates a bucket, and a stream of the same name that delivers to its prefix lake/. env
// points a process at moto.
func motoStream(t *testing.T) (name string, env []string) {
	url := os.Getenv("MOTO_URL")
	if url == "" {
		t.Fatal("set MOTO_URL to the address of moto_server")
	}
	name = "pairs-" + strings.ToLower(rand.Text())
	config := aws.Config{Region: "us-east-1", BaseEndpoint: &url, Credentials: firehosetest.Key("dummy")}
	must(s3.NewFromConfig(config, func(o *s3.Options) { o.UsePathStyle = true }).CreateBucket(t.Context(), &s3.CreateBucketInput{Bucket: &name}))
	must(firehose.NewFromConfig(config).CreateDeliveryStream(t.Context(), &firehose.CreateDeliveryStreamInput{
		DeliveryStreamName: &name,
		ExtendedS3DestinationConfiguration: &types.ExtendedS3DestinationConfiguration{
			BucketARN: new("arn:aws:s3:::" + name), Prefix: new("lake/"), RoleARN: new("arn:aws:iam::123456789012:role/firehose"),
		},
	}))
	return name, awstest.Env(url)
}

func TestMotoFromTheProxyThroughFirehoseAndS3ToAVerdict(t *testing.T) {
	t.Parallel()
	name, env := motoStream(t)
	service := func(hurt string) string {
		return startServer(t, func(w http.ResponseWriter, r *http.Request) {
			total, words := 100, 100
			if r.URL.Path == "/huge" {
				words = 300_000
			}
			if r.URL.Path == hurt {
				total = 106
			}
			fmt.Fprintf(w, `{"text":"%s","total":%d}`, strings.Repeat("word ", words), total)
		})
	}
	dir := t.TempDir()
	s := startSidecar(t, dir, legsConfig(service(""), service("/huge"))+fmt.Sprintf("firehose: %s\nlake: s3://%[1]s/lake\n", name), env...)
	for i := range 300 {
		s.get("/small", fmt.Sprint("X-Client-Id: C", 1000+i))
	}
	s.get("/huge", "X-Client-Id: C1007")
	s.stop()

	parity := command(t, "parity", "s3://"+name+"/lake", "--since", "1h", "--min-pass-rate", "100%", "--format", "json")
	parity.Env = append(parity.Env, env...)
	out, err := parity.Output()
	got := gjson.GetBytes(out, "[clients.pass,clients.fail,results.0.worst.path,pairs.total,pairs.unreadable,coverage.seen,coverage.unclosed]").Raw
	if want := `[299,1,"$.total",301,0,301,0]`; got != want || exitStatus(err) != 1 {
		t.Errorf("got %s (%v), want %s\n%s", got, err, want, s.log.String())
	}
}

func TestMotoNamesAMissingStreamAsTheFakeDoes(t *testing.T) {
	t.Parallel()
	name, env := motoStream(t)
	s := startSidecar(t, t.TempDir(), numberedLegs(t)+"firehose: not-"+name, env...)
	s.awaitLog("cannot write to Firehose.*ResourceNotFoundException")
	s.mustLoad("/fork", 1)
	s.stop()
}

func TestMotoKillingTheLeaderLeavesOneExperimentAndOneVerdict(t *testing.T) {
	t.Parallel()
	testLeaderKilledMidway(t, liveFor("6s"), append(awstest.Env(os.Getenv("MOTO_URL")), "DARKFORK_STORE="+awstest.MotoTable(t))...)
}
