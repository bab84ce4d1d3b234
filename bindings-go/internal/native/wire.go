package native

import (
	"encoding/binary"
	"math"
	"time"
)

// Args is the encoded arguments of a call. Its methods append, as the built-in does.
type Args []byte

// Tag appends a tag.
func (a Args) Tag(tag Tag) Args { return append(a, byte(tag)) }

// Word appends eight bytes.
func (a Args) Word(word uint64) Args { return binary.LittleEndian.AppendUint64(a, word) }

// Text appends a string with its length.
func (a Args) Text(text string) Args {
	return append(binary.AppendUvarint(a, uint64(len(text))), text...)
}

// Results is what remains to be read of a reply. The strings read from it share its memory.
type Results string

func (r *Results) take(n int) string {
	taken := (*r)[:n]
	*r = (*r)[n:]
	return string(taken)
}

// Tag reads a tag.
func (r *Results) Tag() Tag { return Tag(r.take(1)[0]) }

// Word reads eight bytes.
func (r *Results) Word() uint64 { return binary.LittleEndian.Uint64([]byte(r.take(8))) }

// Count reads a length.
func (r *Results) Count() int {
	for count, shift := 0, 0; ; shift += 7 {
		b := r.take(1)[0]
		count |= int(b&0x7f) << shift
		if b < 0x80 {
			return count
		}
	}
}

// Text reads a string that has no tag, such as a key.
func (r *Results) Text() string { return r.take(r.Count()) }

// SkipNull reports whether the next value is null, and if so passes over it.
func (r *Results) SkipNull() bool {
	isNull := Tag((*r)[0]) == Null
	if isNull {
		r.Tag()
	}
	return isNull
}

// Bool reads a boolean.
func (r *Results) Bool() bool { return r.Tag() == True }

// Int reads an integer, or zero for null.
func (r *Results) Int() int { return int(r.Uint64()) }

// Uint64 reads a version or a revision, or zero for null.
func (r *Results) Uint64() uint64 {
	if r.Tag() == Null {
		return 0
	}
	return r.Word()
}

// Str reads a string, or "" for null.
func (r *Results) Str() string {
	if r.Tag() == Null {
		return ""
	}
	return r.Text()
}

// Time reads a time, or the zero one for null.
func (r *Results) Time() time.Time {
	if r.Tag() == Null {
		return time.Time{}
	}
	return time.Unix(0, int64(r.Word()))
}

// Len reads the start of a list or a map, and gives its length.
func (r *Results) Len() int {
	r.Tag()
	return r.Count()
}

// Record reads a record, and gives its name and its fields.
func (r *Results) Record() (name string, fields Results) {
	return r.Str(), Results(r.take(int(r.Word())))
}

// DecodeSecretRef reads the only record that a value can hold. Package config sets it.
var DecodeSecretRef func(Results) any

// Value reads a value into new lists and maps. Each map passes through name, to be given its type.
func (r *Results) Value(name func(map[string]any) any) any {
	start := *r
	switch tag := r.Tag(); tag {
	case False, True:
		return tag == True
	case Int:
		return int(r.Word())
	case Float:
		return math.Float64frombits(r.Word())
	case Duration:
		return time.Duration(r.Word())
	case String:
		return r.Text()
	case Literal:
		return newLiteral(r.Text())
	case Record:
		*r = start
		return DecodeSecretRef(r.Skip())
	case List:
		list := make([]any, r.Count())
		for i := range list {
			list[i] = r.Value(name)
		}
		return list
	case Map:
		count := r.Count()
		entries := make(map[string]any, count)
		for range count {
			key := r.Text()
			entries[key] = r.Value(name)
		}
		return name(entries)
	default:
		return nil
	}
}

// Skip passes over a value and gives its encoding.
func (r *Results) Skip() Results {
	start := *r
	switch r.Tag() {
	case Int, Float, Duration:
		r.Word()
	case String, BigInt:
		r.Text()
	case Record:
		r.Text()
		r.take(int(r.Word()))
	case List:
		for range r.Count() {
			r.Skip()
		}
	case Map:
		for range r.Count() {
			r.Text()
			r.Skip()
		}
	}
	return start[:len(start)-len(*r)]
}
