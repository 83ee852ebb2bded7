// Package fingerprint sums up commands and files, so that a later run can tell whether a
// finished task's result still stands.
package fingerprint

import (
	"crypto/sha256"
	"encoding/binary"
)

// A Sum is a truncated SHA-256. The zero Sum is that of nothing.
type Sum [16]byte

// With returns the sum of s followed by some fields.
func (s Sum) With(fields ...string) Sum {
	text := append(make([]byte, 0, 256), s[:]...)
	for _, field := range fields {
		text = append(binary.AppendUvarint(text, uint64(len(field))), field...)
	}
	full := sha256.Sum256(text)
	return Sum(full[:len(s)])
}

// Plus returns the sum of s followed by o. That of two nothings is nothing.
func (s Sum) Plus(o Sum) Sum {
	if s == (Sum{}) && o == (Sum{}) {
		return s
	}
	return s.With(string(o[:]))
}
