// Package memo remembers answers, within a memory budget. A look-up takes no lock, writes to no
// shared memory and allocates nothing, so reads scale with the cores.
package memo

import (
	"hash/maphash"
	"strings"
	"sync"
	"sync/atomic"
	"unsafe"
)

// Budget is roughly the most bytes that one table keeps.
const Budget = 8 << 20

var seed = maphash.MakeSeed()

// Table maps a kind of question and a path to an answer. The zero value is empty and ready.
type Table[A any] struct {
	// Open addressing, at most half full. A slot is written once; growth swaps in a new array.
	slots atomic.Pointer[[]atomic.Pointer[entry[A]]]

	writing sync.Mutex
	count   int
	weight  int
}

type entry[A any] struct {
	hash   uint32
	kind   uint64
	path   string
	answer A
}

func hashOf(kind uint64, path string) uint32 {
	const goldenRatio = 0x9e3779b97f4a7c15
	return uint32((maphash.String(seed, path) + kind*goldenRatio) >> 32)
}

// Get gives the remembered answer, which must not be changed, or nil.
func (t *Table[A]) Get(kind uint64, path string) *A {
	current := t.slots.Load()
	if current == nil {
		return nil
	}
	slots, hash := *current, hashOf(kind, path)
	for i := hash; ; i++ {
		e := slots[i&uint32(len(slots)-1)].Load()
		if e == nil {
			return nil
		}
		if e.hash == hash && e.kind == kind && e.path == path {
			return &e.answer
		}
	}
}

// Put remembers an answer that holds on to size bytes, and gives the copy to use.
//
// A full table starts afresh, so a flood of one-off paths cannot lock out those in steady use.
func (t *Table[A]) Put(kind uint64, path string, answer A, size int) *A {
	e := &entry[A]{hashOf(kind, path), kind, strings.Clone(path), answer}
	const slotBytes = 4 * 8 // just after growth, there are four slots to an entry
	weight := int(unsafe.Sizeof(*e)) + slotBytes + len(path) + size
	if weight > Budget/2 {
		return &e.answer
	}

	t.writing.Lock()
	defer t.writing.Unlock()
	if known := t.Get(kind, path); known != nil {
		return known
	}
	if t.count == 0 || t.weight+weight > Budget {
		t.count, t.weight = 0, 0
		t.rebuild(16, nil)
	} else if slots := *t.slots.Load(); 2*t.count >= len(slots) {
		t.rebuild(2*len(slots), slots)
	}
	place(*t.slots.Load(), e)
	t.count++
	t.weight += weight
	return &e.answer
}

func (t *Table[A]) rebuild(size int, old []atomic.Pointer[entry[A]]) {
	slots := make([]atomic.Pointer[entry[A]], size)
	for i := range old {
		if e := old[i].Load(); e != nil {
			place(slots, e)
		}
	}
	t.slots.Store(&slots)
}

func place[A any](slots []atomic.Pointer[entry[A]], e *entry[A]) {
	for i := e.hash; ; i++ {
		if slot := &slots[i&uint32(len(slots)-1)]; slot.Load() == nil {
			slot.Store(e)
			return
		}
	}
}
