package redisstore

import (
	"crypto/cipher"
	"crypto/hkdf"
	"crypto/hmac"
	"crypto/rand"
	"crypto/sha256"
	"encoding/hex"
	"errors"

	"golang.org/x/crypto/chacha20poly1305"
)

// A domain is the first byte of a hash's input. It keeps an entry and a claim with one key apart.
type domain byte

const (
	entryKey domain = 'e'
	claimKey domain = 'c'
	claimID  domain = 'i'
)

const minKeyBytes, hashBytes = 16, 16

// A keyring turns keys into names, and values into ciphertext.
type keyring struct {
	prefix  string
	hashKey []byte
	aead    cipher.AEAD // XChaCha20-Poly1305, whose random nonces are long enough for a fleet never to repeat one
}

func newKeyring(secret []byte, prefix string) (*keyring, error) {
	if len(secret) < minKeyBytes {
		return nil, errors.New("the key is under 16 bytes")
	}
	// Stored entries depend on this text. With another, they all count as absent.
	keys, err := hkdf.Key(sha256.New, secret, nil, "darkfork redisstore 1 "+prefix, sha256.Size+chacha20poly1305.KeySize)
	if err != nil {
		return nil, err
	}
	aead, err := chacha20poly1305.NewX(keys[sha256.Size:])
	return &keyring{prefix: prefix, hashKey: keys[:sha256.Size], aead: aead}, err
}

func (k *keyring) hash(d domain, text string) string {
	mac := hmac.New(sha256.New, k.hashKey)
	mac.Write(append([]byte{byte(d)}, text...))
	return hex.EncodeToString(mac.Sum(nil)[:hashBytes])
}

// name returns what the server calls key.
func (k *keyring) name(d domain, key string) string { return k.prefix + ":" + k.hash(d, key) }

// encrypt binds value to name, so that it cannot be copied to another client's entry.
func (k *keyring) encrypt(name, value string) []byte {
	nonce := make([]byte, k.aead.NonceSize(), k.aead.NonceSize()+len(value)+k.aead.Overhead())
	_, _ = rand.Read(nonce) // it never fails
	return k.aead.Seal(nonce, nonce, []byte(value), []byte(name))
}

// decrypt returns "" unless stored is what encrypt gave for name.
func (k *keyring) decrypt(name string, stored []byte) string {
	n := k.aead.NonceSize()
	if len(stored) < n {
		return ""
	}
	value, _ := k.aead.Open(nil, stored[:n], stored[n:], []byte(name)) // nil after an error
	return string(value)
}
