package memo

import (
	"strconv"
	"sync"
	"testing"
)

func TestAFloodStaysWithinTheBudgetAndLocksNothingOut(t *testing.T) {
	var table Table[int]
	const size, count = 1000, 3 * Budget / 1000
	for i := range count {
		table.Put(0, strconv.Itoa(i), i, size)
		if got := table.Get(0, strconv.Itoa(i)); got == nil || *got != i {
			t.Fatalf("entry %d was not remembered", i)
		}
	}
	kept := 0
	for i := range count {
		if table.Get(0, strconv.Itoa(i)) != nil {
			kept++
		}
	}
	if kept*size > Budget {
		t.Errorf("kept %d bytes", kept*size)
	}
}

func TestAHugeAnswerIsGivenButNotKept(t *testing.T) {
	var table Table[int]
	table.Put(0, "small", 1, 0)
	if *table.Put(0, "huge", 2, Budget) != 2 || table.Get(0, "huge") != nil || table.Get(0, "small") == nil {
		t.Error("the huge answer was lost, kept, or displaced the small one")
	}
}

func TestConcurrentUseThroughGrowthAndResets(t *testing.T) {
	var table Table[int]
	var users sync.WaitGroup
	for user := range 4 {
		users.Add(1)
		go func() {
			defer users.Done()
			for i := range 20_000 {
				kind, path := uint64(user%2), strconv.Itoa(i)
				got := table.Get(kind, path)
				if got == nil {
					got = table.Put(kind, path, 2*i+int(kind), 1000)
				}
				if *got != 2*i+int(kind) {
					t.Errorf("kind %d of %s gave %d", kind, path, *got)
				}
			}
		}()
	}
	users.Wait()
}
