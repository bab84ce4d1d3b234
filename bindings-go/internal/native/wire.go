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

// Count appends a length.
func (a Args) Count(count int) Args { return binary.AppendUvarint(a, uint64(count)) }

// Text appends a string with its length.
func (a Args) Text(text string) Args { return append(a.Count(len(text)), text...) }

// Texts appends a count and that many strings.
func (a Args) Texts(texts []string) Args {
	a = a.Count(len(texts))
	for _, text := range texts {
		a = a.Text(text)
	}
	return a
}

// Flag appends a boolean.
func (a Args) Flag(flag bool) Args {
	if flag {
		return a.Tag(True)
	}
	return a.Tag(False)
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

// Flag reads a boolean.
func (r *Results) Flag() bool { return r.Tag() == True }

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

// Text reads a string.
func (r *Results) Text() string { return r.take(r.Count()) }

// Texts reads a count and that many strings.
func (r *Results) Texts() []string {
	texts := make([]string, r.Count())
	for i := range texts {
		texts[i] = r.Text()
	}
	return texts
}

// Steps reads a path: a string for each key, an int for each index, and nil for a whole list.
func (r *Results) Steps() []any {
	steps := make([]any, r.Count())
	for i := range steps {
		switch r.Tag() {
		case Key:
			steps[i] = r.Text()
		case Int:
			steps[i] = int(r.Word())
		}
	}
	return steps
}

// Value reads a value into new lists and maps. Each map passes through name, to be given its type.
func (r *Results) Value(name func(map[string]any) any) any {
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
