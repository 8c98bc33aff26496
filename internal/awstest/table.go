//go:build moto

package awstest

import (
	"crypto/rand"
	"os"
	"testing"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/dynamodb"
	"github.com/aws/aws-sdk-go-v2/service/dynamodb/types"

	"github.com/darkfork/darkfork/internal/firehosetest"
)

// MotoTable makes a table for the canary's store at MOTO_URL, and returns its location.
func MotoTable(t *testing.T) string {
	t.Helper()
	url, name := os.Getenv("MOTO_URL"), "canary-"+rand.Text()
	if url == "" {
		t.Fatal("set MOTO_URL to the address of moto_server")
	}
	client := dynamodb.NewFromConfig(aws.Config{Region: "us-east-1", BaseEndpoint: &url, Credentials: firehosetest.Key("dummy")})
	if _, err := client.CreateTable(t.Context(), &dynamodb.CreateTableInput{
		TableName: &name, BillingMode: types.BillingModePayPerRequest,
		AttributeDefinitions: []types.AttributeDefinition{{AttributeName: new("tenant"), AttributeType: "S"}, {AttributeName: new("id"), AttributeType: "S"}},
		KeySchema:            []types.KeySchemaElement{{AttributeName: new("tenant"), KeyType: "HASH"}, {AttributeName: new("id"), KeyType: "RANGE"}},
	}); err != nil {
		t.Fatal(err)
	}
	return "dynamodb://" + name
}
