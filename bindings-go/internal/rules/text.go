package rules

import (
	"net/netip"
	"net/url"
	"os"
	"reflect"
	"strconv"
	"strings"
)

const (
	digits  = "0123456789"
	letters = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ"
)

func textRule(name, param string) (condition, error) {
	must := func(what string, holds func(string) bool) (condition, error) {
		return condition{func(v, _ reflect.Value) bool { return holds(v.String()) }, "must " + what}, nil
	}
	switch name {
	case "contains":
		return must("contain "+param, func(s string) bool { return strings.Contains(s, param) })
	case "excludes":
		return must("not contain "+param, func(s string) bool { return !strings.Contains(s, param) })
	case "startswith":
		return must("start with "+param, func(s string) bool { return strings.HasPrefix(s, param) })
	case "endswith":
		return must("end with "+param, func(s string) bool { return strings.HasSuffix(s, param) })
	case "alpha":
		return must("be ASCII letters", func(s string) bool { return madeOf(s, letters) })
	case "alphanum":
		return must("be ASCII letters and digits", func(s string) bool { return madeOf(s, letters+digits) })
	case "lowercase":
		return must("be in lower case", func(s string) bool { return s != "" && s == strings.ToLower(s) })
	case "uppercase":
		return must("be in upper case", func(s string) bool { return s != "" && s == strings.ToUpper(s) })
	case "uuid":
		return must("be a UUID", isUUID)
	case "email":
		return must("be an email address", isEmail)
	case "url":
		return must("be a URL", isURL)
	case "http_url":
		return must("be an HTTP or HTTPS URL", isHTTPURL)
	case "hostname":
		return must("be a host name that starts with a letter", isStrictHostname)
	case "hostname_rfc1123":
		return must("be a host name", isHostname)
	case "hostname_port":
		return must("be a host and a port", isHostAndPort)
	case "ip":
		return must("be an IP address", func(s string) bool { return parseIP(s).IsValid() })
	case "ipv4":
		return must("be an IPv4 address", func(s string) bool { return parseIP(s).Is4() })
	case "ipv6":
		return must("be an IPv6 address", func(s string) bool { return parseIP(s).Is6() })
	case "cidr":
		return must("be a network in CIDR notation", func(s string) bool {
			_, err := netip.ParsePrefix(s)
			return err == nil
		})
	case "file", "dir":
		return must("name an existing "+name, func(s string) bool {
			info, err := os.Stat(s)
			return err == nil && info.IsDir() == (name == "dir")
		})
	default:
		return condition{}, errNotBuiltIn
	}
}

func madeOf(s, alphabet string) bool { return s != "" && strings.Trim(s, alphabet) == "" }

func allParts(s, separator string, holds func(string) bool) bool {
	for more := true; more; {
		var part string
		if part, s, more = strings.Cut(s, separator); !holds(part) {
			return false
		}
	}
	return true
}

func isUUID(s string) bool {
	return len(s) == 36 && strings.Count(s, "-") == 4 && madeOf(s, digits+"abcdef-") &&
		s[8] == '-' && s[13] == '-' && s[18] == '-' && s[23] == '-'
}

// isEmail takes the unquoted form of an address, with a dotted domain.
func isEmail(s string) bool {
	ascii := strings.Map(func(r rune) rune {
		if r >= 0xA0 {
			return 'x' // an international letter goes wherever an ASCII one does
		}
		return r
	}, s)
	local, domain, _ := strings.Cut(ascii, "@")
	isAtom := func(atom string) bool { return madeOf(atom, letters+digits+"!#$%&'*+-/=?^_`{|}~") }
	dot := strings.LastIndexByte(domain, '.')
	return allParts(local, ".", isAtom) && isHostname(domain) && dot > 0 && madeOf(domain[dot+1:dot+2], letters)
}

func isURL(s string) bool {
	u, err := url.Parse(s)
	switch {
	case err != nil || u.Scheme == "":
		return false
	case u.Scheme == "file":
		return u.Path != "" && u.Path != "/"
	default:
		return u.Host != "" || u.Opaque != "" || u.Fragment != ""
	}
}

func isHTTPURL(s string) bool {
	u, err := url.Parse(s)
	return err == nil && u.Host != "" && (u.Scheme == "http" || u.Scheme == "https")
}

// isHostname follows RFC 1123.
func isHostname(s string) bool {
	return allParts(s, ".", func(label string) bool {
		return madeOf(label, letters+digits+"-") && len(label) <= 63 && label[0] != '-'
	})
}

// isStrictHostname follows RFC 952.
func isStrictHostname(s string) bool {
	return len(s) > 1 && isHostname(s) && madeOf(s[:1], letters) && s[len(s)-1] != '-'
}

func isHostAndPort(s string) bool {
	host, port, _ := strings.Cut(s, ":")
	number, err := strconv.ParseUint(port, 10, 16)
	return err == nil && number > 0 && (host == "" || isHostname(host))
}

// parseIP gives the zero Addr for anything but a plain address.
func parseIP(s string) netip.Addr {
	address, err := netip.ParseAddr(s)
	if err != nil || address.Zone() != "" {
		return netip.Addr{}
	}
	return address.Unmap()
}
