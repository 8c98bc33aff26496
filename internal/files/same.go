package files

import "os"

// Same reports whether a and b are the same file, so that writing one would replace the other.
func Same(a, b string) bool {
	if InS3(a) || InS3(b) {
		return a == b
	}
	infoA, errA := os.Stat(a)
	infoB, errB := os.Stat(b)
	return errA == nil && errB == nil && infoA.Mode().IsRegular() && os.SameFile(infoA, infoB)
}
