package cluster

// This file binds a credential to its server, so that a client never sends the token to another listener.
//
// The server gives a proof of possession of the token. It derives a signing key from the token, signs its own
// TLS key with it, and presents the result, the proof, as a certificate in the TLS handshake. A client or peer
// checks the proof before it sends the token, and sends the token only over that TLS session. Another listener
// can copy the proof, but cannot complete a handshake without the TLS key. If it relays the bytes to the real
// server, it sees only ciphertext.

import (
	"crypto"
	"crypto/ed25519"
	"crypto/pbkdf2"
	"crypto/rand"
	"crypto/sha256"
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"errors"
	"fmt"
	"slices"
	"time"
)

const proofName = "Tarai credential proof"

// chosenTokenRounds is the cost of deriving a key from a token that a person may have chosen. Anybody who can
// connect receives the proof, and can test guesses at the token against it, so each guess must be slow. Clients
// and servers must agree on the number. It is a variable only so that tests can lower it.
var chosenTokenRounds = 600_000

var errUnproven = errors.New("it has not proved that the credential was made for it, so the credential was not sent")

// A proofKey makes and checks the proofs for one token.
type proofKey struct{ ed25519.PrivateKey }

func newProofKey(token string) (proofKey, error) {
	rounds := chosenTokenRounds
	if isGenerated(token) {
		rounds = 1
	}
	seed, err := pbkdf2.Key(sha256.New, token, []byte(proofName), rounds, ed25519.SeedSize)
	if err != nil {
		return proofKey{}, fmt.Errorf("deriving a key from the credential: %w", err)
	}
	return proofKey{ed25519.NewKeyFromSeed(seed)}, nil
}

func (k proofKey) public() ed25519.PublicKey { return k.Public().(ed25519.PublicKey) }

// presentProof returns a copy of a server's configuration with the proof at the end of its certificate chain.
// If config is nil, presentProof generates a TLS key, and the proof is the only certificate.
func (k proofKey) presentProof(config *tls.Config) (*tls.Config, error) {
	if config == nil {
		_, key, err := ed25519.GenerateKey(nil)
		if err != nil {
			return nil, err
		}
		config = &tls.Config{Certificates: []tls.Certificate{{PrivateKey: key}}, MinVersion: tls.VersionTLS13}
	}
	chain := config.Certificates[0]
	// The dates are not checked, so clocks need not agree.
	template := &x509.Certificate{Subject: pkix.Name{CommonName: proofName}, NotBefore: time.Unix(0, 0), NotAfter: time.Now().AddDate(100, 0, 0)}
	proof, err := x509.CreateCertificate(rand.Reader, template, template, chain.PrivateKey.(crypto.Signer).Public(), k.PrivateKey)
	if err != nil {
		return nil, fmt.Errorf("signing the TLS key with the credential: %w", err)
	}
	chain.Certificate = append(slices.Clip(chain.Certificate), proof)
	config = config.Clone()
	config.Certificates = []tls.Certificate{chain}
	return config, nil
}

// requireProof returns a copy of a client's configuration, which may be nil, under which a handshake
// fails without the proof. With proofAlone, the server's certificate need not be trusted or match its name.
func (k proofKey) requireProof(config *tls.Config, proofAlone bool) *tls.Config {
	if config = config.Clone(); config == nil {
		config = &tls.Config{MinVersion: tls.VersionTLS12}
	}
	config.InsecureSkipVerify = config.InsecureSkipVerify || proofAlone
	userCheck := config.VerifyConnection
	config.VerifyConnection = func(state tls.ConnectionState) error {
		if !k.proves(state.PeerCertificates) {
			return errUnproven
		}
		if userCheck != nil {
			return userCheck(state)
		}
		return nil
	}
	return config
}

// proves reports whether a certificate chain holds a proof for the key of its first certificate. The
// handshake has shown that the server owns that key.
func (k proofKey) proves(chain []*x509.Certificate) bool {
	return slices.ContainsFunc(chain, func(cert *x509.Certificate) bool {
		key, ok := cert.PublicKey.(interface{ Equal(crypto.PublicKey) bool })
		return ok && key.Equal(chain[0].PublicKey) && ed25519.Verify(k.public(), cert.RawTBSCertificate, cert.Signature)
	})
}

// hasOnlyProof reports whether a handshake failed because the server has no certificate but its proof.
func hasOnlyProof(err error) bool {
	failed, ok := errors.AsType[*tls.CertificateVerificationError](err)
	return ok && len(failed.UnverifiedCertificates) == 1 && failed.UnverifiedCertificates[0].Subject.CommonName == proofName
}
