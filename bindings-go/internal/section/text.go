package section

import (
	"encoding"
	"errors"
	"net/url"
	"reflect"
	"time"
)

// AsText gives what reads and writes the text of the value that pointer points to, which is pointer
// itself unless its type is one of the standard library's that lack those methods.
func AsText(pointer any) any {
	switch pointer := pointer.(type) {
	case *url.URL:
		return urlText{pointer}
	case *time.Location:
		return locationText{pointer}
	default:
		return pointer
	}
}

func takesText(t reflect.Type) bool {
	_, takes := AsText(reflect.Zero(reflect.PointerTo(t)).Interface()).(encoding.TextUnmarshaler)
	return takes
}

type urlText struct{ target *url.URL }

func (u urlText) MarshalText() ([]byte, error) { return []byte(u.target.String()), nil }

func (u urlText) UnmarshalText(text []byte) error {
	if u.target.UnmarshalBinary(text) != nil {
		// The parser's own error quotes parts of the URL, which may be a password's.
		return errors.New("expected a URL, found a malformed one; write it as in https://host:443/path, with %XX for a special character")
	}
	return nil
}

type locationText struct{ target *time.Location }

func (l locationText) MarshalText() ([]byte, error) { return []byte(l.target.String()), nil }

func (l locationText) UnmarshalText(text []byte) error {
	loaded, err := time.LoadLocation(string(text))
	if err != nil {
		return errors.New("expected the name of a time zone that this system has, such as Europe/Oslo")
	}
	_ = loaded.String() // time.Local is filled when it is first used
	*l.target = *loaded
	return nil
}
