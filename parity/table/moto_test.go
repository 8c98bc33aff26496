//go:build moto

package table_test

import (
	"io"
	"testing"

	"github.com/darkfork/darkfork/internal/files"
	"github.com/darkfork/darkfork/internal/s3test"
)

func TestTablesInMoto(t *testing.T) {
	testFormatsInS3(t, s3test.MotoBucket(t), func(location, content string) {
		must(0, files.Write(t.Context(), location, func(w io.Writer) error {
			_, err := io.WriteString(w, content)
			return err
		}))
	})
}
