package s3test

import (
	"crypto/rand"
	"net/http"
	"os"
	"strings"
	"testing"
)

// MotoBucket points the AWS settings of this process at the moto_server at MOTO_URL until the
// test ends, and returns the name of a new bucket there.
func MotoBucket(t testing.TB) string {
	t.Helper()
	endpoint, name := os.Getenv("MOTO_URL"), "test-"+strings.ToLower(rand.Text())
	if endpoint == "" {
		t.Fatal("set MOTO_URL to the address of moto_server")
	}
	Use(t, endpoint)
	create, err := http.NewRequestWithContext(t.Context(), http.MethodPut, endpoint+"/"+name, nil)
	if err != nil {
		t.Fatal(err)
	}
	created, err := http.DefaultClient.Do(create)
	if err != nil || created.Body.Close() != nil || created.StatusCode != http.StatusOK {
		t.Fatalf("moto made no bucket: %v, %v", created, err)
	}
	return name
}
