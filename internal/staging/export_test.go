package staging

import "testing"

// SetPartSize lets a test see files in several parts without making large ones.
func SetPartSize(t *testing.T, size int64) {
	t.Helper()
	was := partSize
	partSize = size
	t.Cleanup(func() { partSize = was })
}
