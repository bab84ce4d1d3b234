package vault

import (
	"fmt"
	"reflect"

	"go.dagstack.dev/config"
)

// hashicorpTLS has the fields of HashiCorp's api.TLSConfig, which is read by reflection so that this
// module need not depend on it.
type hashicorpTLS struct {
	CACert, CAPath, ClientCert, ClientKey, TLSServerName string
	CACertBytes                                          []byte
	Insecure                                             bool
}

func convertTLS(given any) (config.TLS, error) {
	value := reflect.Indirect(reflect.ValueOf(given))
	if !value.IsValid() {
		return config.TLS{}, nil
	}
	if own, ok := value.Interface().(config.TLS); ok {
		return own, nil
	}
	if value.Kind() != reflect.Struct || !value.FieldByName("CACert").IsValid() {
		return config.TLS{}, invalid(fmt.Sprintf("WithTLSConfig takes a config.TLS or HashiCorp's *api.TLSConfig, not %T", given))
	}
	var theirs hashicorpTLS
	for i := range value.NumField() {
		field, name := value.Field(i), value.Type().Field(i).Name
		if known := reflect.ValueOf(&theirs).Elem().FieldByName(name); known.IsValid() && known.Type() == field.Type() {
			known.Set(field)
		} else if !field.IsZero() {
			return config.TLS{}, invalid("the TLS option " + name + " is not supported")
		}
	}
	return theirs.convert()
}

func (t hashicorpTLS) convert() (config.TLS, error) {
	if (t.ClientCert == "") != (t.ClientKey == "") {
		return config.TLS{}, invalid("the TLS options ClientCert and ClientKey go together")
	}
	tls := config.TLS{CertFile: t.ClientCert, KeyFile: t.ClientKey, Insecure: t.Insecure, ServerName: t.TLSServerName}
	// HashiCorp's client trusts only the first of these that is set.
	switch {
	case t.CACert != "":
		tls.CAFile = t.CACert
	case len(t.CACertBytes) > 0:
		tls.CAPEM = string(t.CACertBytes)
	default:
		tls.CAFile = t.CAPath
	}
	return tls, nil
}
