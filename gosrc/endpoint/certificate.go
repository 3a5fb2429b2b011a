package endpoint

import (
	"crypto/tls"
	"errors"
	"os"

	"mcp_endpoint/gosrc/fault"
	"mcp_endpoint/gosrc/settings"
	"mcp_endpoint/gosrc/watch"
)

var errNoPair = fault.New("%s and %s", fault.Setting("tls_cert"), fault.Setting("tls_key"))

// tlsConfig serves the pair that is in the files at each handshake. While they are no pair, as when only one of them has
// been replaced yet, it keeps the last one.
func (e *endpoint) tlsConfig(listener settings.Listener) (*tls.Config, error) {
	if listener.TLSCert == "" && listener.TLSKey == "" {
		return nil, nil
	}
	keepOld := func(err error) { e.warn(fault.New("%w; the certificate that was being served stays", err)) }
	pairs, err := watch.Open(func() (*tls.Certificate, error) { return readPair(listener) }, keepOld, listener.TLSCert, listener.TLSKey)
	if errors.Is(err, errNoPair) && e.listener != nil && e.listener.tls.Load() != nil {
		keepOld(err)
		return e.listener.tls.Load(), nil
	}
	current := func(*tls.ClientHelloInfo) (*tls.Certificate, error) {
		pair, _ := pairs.Load()
		return pair, nil
	}
	return &tls.Config{GetCertificate: current, MinVersion: tls.VersionTLS12, NextProtos: []string{"h2", "http/1.1"}}, err
}

func readPair(listener settings.Listener) (*tls.Certificate, error) {
	certificate, err := readPEM("tls_cert", listener.TLSCert)
	if err != nil {
		return nil, err
	}
	key, err := readPEM("tls_key", listener.TLSKey)
	if err != nil {
		return nil, err
	}
	pair, err := tls.X509KeyPair(certificate, key)
	if err != nil {
		return nil, fault.New("%w: %s", errNoPair, err.Error())
	}
	return &pair, nil
}

func readPEM(setting, path string) ([]byte, error) {
	if path == "" {
		return nil, settings.Invalid(setting, errors.New("it is empty, and TLS needs both a certificate and a key"))
	}
	pem, err := os.ReadFile(path)
	if err != nil {
		return nil, settings.Invalid(setting, err)
	}
	return pem, nil
}
