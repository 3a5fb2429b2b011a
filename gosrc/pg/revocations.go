package pg

import (
	"crypto/tls"
	"crypto/x509"
	"encoding/pem"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"time"
)

// checkRevocations is libpq's sslcrl and sslcrldir. As there, they count only beside a root certificate, and each login
// reads them afresh. Unlike libpq, it does not pass over a file that it was told of and cannot read.
func checkRevocations(config *tls.Config, file, dir string) error {
	if home, err := os.UserHomeDir(); err == nil && file+dir == "" {
		usual := filepath.Join(home, ".postgresql", "root.crl")
		if _, err := os.Stat(usual); err == nil {
			file = usual
		}
	}
	if config.RootCAs == nil || file+dir == "" {
		return nil
	}
	config.VerifyConnection = func(state tls.ConnectionState) error {
		lists, err := readRevocations(file, dir)
		if err != nil {
			return err
		}
		options := x509.VerifyOptions{Roots: config.RootCAs, Intermediates: x509.NewCertPool()}
		for _, certificate := range state.PeerCertificates[1:] {
			options.Intermediates.AddCert(certificate)
		}
		chains, err := state.PeerCertificates[0].Verify(options)
		if err != nil {
			return err
		}
		for i, certificate := range chains[0] {
			if err := checkNotRevoked(certificate, chains[0][min(i+1, len(chains[0])-1)], lists); err != nil {
				return err
			}
		}
		return nil
	}
	_, err := readRevocations(file, dir)
	return err
}

func checkNotRevoked(certificate, issuer *x509.Certificate, lists []*x509.RevocationList) error {
	covered := false
	for _, list := range lists {
		if list.CheckSignatureFrom(issuer) != nil {
			continue
		}
		if slices.ContainsFunc(list.RevokedCertificateEntries, func(entry x509.RevocationListEntry) bool {
			return entry.SerialNumber.Cmp(certificate.SerialNumber) == 0
		}) {
			return fmt.Errorf("sslcrl: the certificate of %q is revoked", certificate.Subject)
		}
		covered = covered || list.NextUpdate.IsZero() || time.Now().Before(list.NextUpdate)
	}
	if !covered {
		return fmt.Errorf("sslcrl: there is no current revocation list from %q", issuer.Subject)
	}
	return nil
}

func readRevocations(file, dir string) (lists []*x509.RevocationList, err error) {
	var paths []string
	if dir != "" {
		paths, _ = filepath.Glob(filepath.Join(dir, "*.r[0-9]*")) // The names that "openssl rehash" gives.
	}
	if file != "" {
		paths = append(paths, file)
	}
	for _, path := range paths {
		rest, err := os.ReadFile(path)
		if err != nil {
			return nil, fmt.Errorf("sslcrl: %w", err)
		}
		for block, rest := pem.Decode(rest); block != nil; block, rest = pem.Decode(rest) {
			if block.Type != "X509 CRL" {
				continue
			}
			list, err := x509.ParseRevocationList(block.Bytes)
			if err != nil {
				return nil, fmt.Errorf("sslcrl: %s: %w (a list must be of version 2)", path, err)
			}
			lists = append(lists, list)
		}
	}
	if lists == nil {
		return nil, fmt.Errorf("sslcrl: there is no revocation list in PEM form at %s", file+dir)
	}
	return lists, nil
}
