package files

import "path/filepath"

// Absolute returns a location that means the same in any working directory.
func Absolute(location string) string {
	if location == "" || location == "-" || InS3(location) {
		return location
	}
	if path, err := filepath.Abs(location); err == nil {
		return path
	}
	return location // there is no working directory
}
