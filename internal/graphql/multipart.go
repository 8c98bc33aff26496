package graphql

import (
	"errors"
	"io"
	"mime/multipart"
	"regexp"
	"strings"

	"github.com/tidwall/gjson"
)

const maxParts = 1000

var (
	errMultipart = errors.New("servers can read its multipart body in different ways")

	variablePath = regexp.MustCompile(`^(?:\d+\.)?variables\.`)
	// plainDisposition leaves out the escaped and encoded names that servers read differently.
	plainDisposition = regexp.MustCompile(`^(?i:form-data); *name=(?:"[^"\\]+"|[\w.-]+)(?:; *filename\*?=(?:"[^"]*"|[^";]*))*$`)
)

// parseMultipart reads a form, or an upload: there, operations holds the JSON, and map says which
// of its values the files replace.
func parseMultipart(body, boundary string) (envelope, error) {
	fields, err := readFields(body, boundary)
	if err != nil {
		return envelope{}, err
	}
	var form request
	var operations []string
	for _, f := range fields {
		switch {
		case f.name == "operations":
			operations = append(operations, f.value)
		case fold(f.name) == "map":
			err = eachMember(f.value, checkFilePaths)
		default:
			err = form.set(f.name, textValue(f.value))
		}
		if err != nil {
			return envelope{}, err
		}
	}
	switch {
	case operations == nil:
		return envelope{requests: []request{form}}, nil
	case len(operations) > 1 || form.seen != nil || form.ids != nil:
		return envelope{}, errParameter
	}
	return parseJSON(operations[0])
}

// checkFilePaths refuses a file that would replace anything but a variable.
func checkFilePaths(_ string, paths gjson.Result) (err error) {
	paths.ForEach(func(_, path gjson.Result) bool {
		if !variablePath.MatchString(path.Str) {
			err = errMultipart
		}
		return err == nil
	})
	return err
}

type field struct{ name, value string }

// readFields returns the parts that matter.
func readFields(body, boundary string) (fields []field, err error) {
	reader := multipart.NewReader(strings.NewReader(body), boundary)
	for parts := range maxParts + 1 {
		part, err := reader.NextRawPart()
		// A laxer server may find a part at any other place where the boundary stands.
		if err == io.EOF && strings.Count(body, "--"+boundary) == parts+1 { // a wrapped EOF is a cut body
			return fields, nil
		}
		if err != nil {
			break
		}
		if d := part.Header["Content-Disposition"]; len(d) != 1 || !plainDisposition.MatchString(d[0]) || part.FormName() == "" {
			break
		}
		if name := part.FormName(); matters(name) || fold(name) == "map" {
			value, err := io.ReadAll(part)
			if err != nil || !isPlainText(part) {
				break
			}
			fields = append(fields, field{name, string(value)})
		}
	}
	return nil, errMultipart
}

func isPlainText(part *multipart.Part) bool {
	for _, encoding := range part.Header["Content-Transfer-Encoding"] {
		if encoding != "binary" && encoding != "8bit" && encoding != "7bit" {
			return false
		}
	}
	_, _, err := parseContentType(part.Header["Content-Type"])
	return err == nil
}
